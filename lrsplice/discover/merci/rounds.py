"""MErCI's rounds: each takes the rows of the best isoform and recycles the rest."""

from collections import deque
from collections.abc import Sequence

from lrsplice.discover.merci._search import Search
from lrsplice.discover.merci.problem import RECYCLING_COST, Choice, Cluster, Row
from lrsplice.discover.merci.programme import build_programme, solve_with_cbc, solve_with_cpsat
from lrsplice.discover.options import Solver

MAX_ROUNDS = 1000  # that any one row takes part in
MAX_ROUNDS_OVERDRAWN = 200  # the same, once the locus has spent its overdraft too

# Effort is counted, never timed, so that every machine gives the same clusters.
SEARCH_WORK_PER_ROUND = 30_000_000  # segments of rows visited
SEARCH_WORK_PER_LOCUS = 200_000_000
SEARCH_WORK_PER_ROW = 2000  # granted to each round even when the locus has spent its share
SEARCH_OVERDRAFT = 400_000_000  # the total of those grants
SMALL_ROUND = 300  # rows; beyond this, CP-SAT spends its allowance before it starts to search
HUGE_ROUND = 6000  # rows; bounding every seed is quadratic, so beyond this the heaviest rows choose the isoform
HUGE_ROUND_SAMPLE = 1500
HANDOVER_EFFORT_PER_LOCUS = 0.1  # CP-SAT's deterministic time
CPSAT_EFFORT_PER_ROUND = 2.0
CBC_NODES_PER_ROUND = 2000


def cluster_rows(rows: Sequence[Row], lengths: Sequence[int], solver: Solver = "auto") -> list[Cluster]:
    """Cluster the rows of one locus into isoforms; `lengths` are those of its segments.

    A row is in at most one cluster. It is in none if no remaining rows can fill its gaps at a profit,
    or if several hundred rounds have passed it over.
    """
    search = Search(rows, lengths, RECYCLING_COST)
    chooser = _Chooser(rows, lengths, search, solver)
    pending = deque((members, 1) for members in search.components(list(range(len(rows)))))
    clusters: list[Cluster] = []
    rounds = 0
    while pending:
        members, depth = pending.popleft()
        choice = chooser.choose(members)
        if not choice.rows:
            continue
        groups = _split(search, sorted(choice.rows))
        for group in groups:
            segments = 0
            for member in group:
                segments |= rows[member].present
            clusters.append(Cluster(tuple(group), segments, choice.optimal, rounds))
        rounds += bool(groups)
        # A choice that fell apart altogether is dropped, or it would be made again.
        done = {member for group in groups for member in group} or set(choice.rows)
        if depth < (MAX_ROUNDS_OVERDRAWN if chooser.overdrawn else MAX_ROUNDS) and len(done) < len(members):
            recycled = [member for member in members if member not in done]
            pending.extend((component, depth + 1) for component in search.components(recycled))
    return clusters


def _split(search: Search, chosen: list[int]) -> list[list[int]]:
    """Overlap-connected groups of the chosen rows, less rows whose gap only another group filled."""
    groups = []
    for group in search.components(chosen):
        if misfits := set(search.misfits(group)):
            groups += _split(search, [member for member in group if member not in misfits])
        else:
            groups.append(group)
    return groups


class _Chooser:
    """Solves the rounds of one locus, and keeps account of the effort that they share."""

    def __init__(self, rows: Sequence[Row], lengths: Sequence[int], search: Search, solver: Solver) -> None:
        self.rows = rows
        self.lengths = lengths
        self.search = search
        self.solver = solver
        self.search_work: float = SEARCH_WORK_PER_LOCUS
        self.handover_effort = HANDOVER_EFFORT_PER_LOCUS

    @property
    def overdrawn(self) -> bool:
        return self.search_work < -SEARCH_OVERDRAFT

    def choose(self, members: list[int]) -> Choice:
        if self.solver == "auto":
            return self._search_first(members)
        programme = build_programme(self.rows, self.lengths, members)
        if self.solver == "cbc":
            choice = solve_with_cbc(programme, CBC_NODES_PER_ROUND)
        else:
            choice = solve_with_cpsat(programme, (), CPSAT_EFFORT_PER_ROUND)
        return choice if choice.optimal else self._better(choice, Choice(*self.search.solve(members, 0)))

    def _search_first(self, members: list[int]) -> Choice:
        huge = len(members) > HUGE_ROUND
        granted_rows = min(len(members), SMALL_ROUND) if huge or self.overdrawn else len(members)
        budget = max(min(SEARCH_WORK_PER_ROUND, self.search_work / 4), SEARCH_WORK_PER_ROW * granted_rows)
        if huge:
            incumbent = Choice(*self.search.approximate(members, HUGE_ROUND_SAMPLE, budget))
        else:
            incumbent = Choice(*self.search.solve(members, budget))
        self.search_work -= incumbent.effort
        # A round that was merely short of the locus's search allowance is not hard enough to pay for CP-SAT.
        hard = not incumbent.optimal and budget >= SEARCH_WORK_PER_ROUND
        if not hard or self.handover_effort <= 0 or len(members) > SMALL_ROUND:
            return incumbent
        programme = build_programme(self.rows, self.lengths, members)
        choice = solve_with_cpsat(programme, set(incumbent.rows), self.handover_effort)
        self.handover_effort -= choice.effort
        return choice if choice.optimal else self._better(incumbent, choice)

    def _better(self, first: Choice, second: Choice) -> Choice:
        return max(first, second, key=lambda choice: self.search.saving(choice.rows))
