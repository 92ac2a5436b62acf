"""Solves a MErCI programme: by CP-SAT, by CBC or, for a handful of candidates, by trying every choice."""

import warnings
from heapq import heapify, heappop, heappush
from itertools import combinations
from typing import NamedTuple

from lrsplice.discover.merci.programme import Programme, presolve
from lrsplice.discover.options import Solver

HANDFUL = 4  # candidates
# Effort is counted in work and never in time, so that the result does not depend on the machine.
CPSAT_EFFORT = 0.3  # units of deterministic time, each a few seconds
CBC_NODES = 200


class Solution(NamedTuple):
    chosen: set[int]
    solver: str  # enumerated, cpsat or cbc
    optimal: bool


def solve(programme: Programme, solver: Solver) -> Solution:
    """A solver that is asked for by name gets the whole programme, which makes it a check on presolve too."""
    if solver != "auto":
        whole = programme.given(set(), set())
        return solve_with_cbc(whole) if solver == "cbc" else solve_with_cpsat(whole)
    certain, rest = presolve(programme)
    found = enumerate_choices(rest) if len(rest.costs) <= HANDFUL else solve_with_cpsat(rest)
    return found._replace(chosen=certain | found.chosen)


def enumerate_choices(programme: Programme) -> Solution:
    choices = (choice for size in range(len(programme.costs) + 1) for choice in combinations(programme.costs, size))
    best = max([choice for choice in choices if programme.allows(choice)], key=programme.value)
    return Solution(set(best), "enumerated", True)


def solve_with_cpsat(programme: Programme) -> Solution:
    # The usual module, cp_model, imports pandas, which takes longer than most runs spend solving.
    from ortools.sat.python import cp_model_helper as cpsat

    number = {c: i for i, c in enumerate(programme.costs)}
    weights, start = list(programme.costs.values()), _starting_choice(programme)
    hints = [int(c in start) for c in number]
    clauses = [[~number[c], number[needed]] for c, needed in programme.requires.items()]
    for saving, reaching in _steps(programme):
        clauses.append([~len(weights), *[number[c] for c in reaching]])
        weights.append(-saving)
        hints.append(int(not start.isdisjoint(reaching)))
    model, everything = cpsat.CpModelProto(), list(range(len(weights)))
    # One text is parsed much faster than the model is built call by call.
    model.parse_text_format(
        "variables { domain: [0, 1] } " * len(weights)
        + " ".join([f"constraints {{ bool_or {{ literals: {clause} }} }}" for clause in clauses])
        + f" objective {{ vars: {everything} coeffs: {weights} }}"
        + f" solution_hint {{ vars: {everything} values: {hints} }}"
    )
    settings = cpsat.SatParameters()
    settings.num_workers, settings.max_deterministic_time = 1, CPSAT_EFFORT
    settings.catch_sigint_signal = False  # Ctrl-C must stop the run, and not just cut this locus short
    settings.cp_model_presolve, settings.symmetry_level, settings.cp_model_probing_level = False, 0, 0
    settings.linearization_level = 2  # the linear relaxation of such programmes is nearly always whole
    solver = cpsat.SolveWrapper()
    solver.set_parameters(settings)
    response = solver.solve(model)
    values = list(response.solution)
    chosen = {c for c, i in number.items() if values[i]} if values else start
    return Solution(chosen, "cpsat", response.status == cpsat.CpSolverStatus.OPTIMAL)


def solve_with_cbc(programme: Programme) -> Solution:
    import pulp

    problem = pulp.LpProblem("merci", pulp.LpMinimize)
    with warnings.catch_warnings():
        # PuLP 3 announces version 4, which has no CBC of its own and which we therefore exclude.
        warnings.simplefilter("ignore", DeprecationWarning)
        x = {c: pulp.LpVariable(f"x{c:07}", cat=pulp.LpBinary) for c in programme.costs}
        steps = [(pulp.LpVariable(f"y{i:07}", 0, 1), *step) for i, step in enumerate(_steps(programme))]
        terms = [(x[c], cost) for c, cost in programme.costs.items()] + [(y, -saving) for y, saving, _ in steps]
        problem += pulp.LpAffineExpression(terms)
        for y, _, reaching in steps:
            problem += pulp.LpAffineExpression([(y, 1), *[(x[c], -1) for c in reaching]]) <= 0
        for c, needed in programme.requires.items():
            problem += x[c] <= x[needed]
        problem.solve(pulp.PULP_CBC_CMD(msg=False, maxNodes=CBC_NODES))
    if problem.sol_status not in (pulp.LpSolutionOptimal, pulp.LpSolutionIntegerFeasible):
        return Solution(_starting_choice(programme), "cbc", False)
    chosen = {c for c, variable in x.items() if (variable.value() or 0) > 0.5}
    return Solution(chosen, "cbc", problem.sol_status == pulp.LpSolutionOptimal)


def _steps(programme: Programme) -> list[tuple[int, tuple[int, ...]]]:
    """The assignments in their compact form: each saving is earned if any one of its candidates is chosen.

    A group gets one step for each of its distinct savings, and steps with the same candidates are added up.
    """
    steps: dict[tuple[int, ...], int] = {}
    for group in programme.groups:
        earned = 0
        for level in sorted(set(group.values())):
            reaching = tuple(sorted([c for c, saving in group.items() if saving >= level]))
            steps[reaching] = steps.get(reaching, 0) + level - earned
            earned = level
    return [(saving, reaching) for reaching, saving in steps.items()]


def _starting_choice(programme: Programme) -> set[int]:
    """Where the search starts: the candidate that gains most is added until none gains."""
    groups_of: dict[int, list[tuple[int, int]]] = {c: [] for c in programme.costs}
    for g, group in enumerate(programme.groups):
        for c, saving in group.items():
            groups_of[c].append((g, saving))
    secured = [0] * len(programme.groups)

    def loss(c: int) -> int:
        return programme.costs[c] - sum([max(saving - secured[g], 0) for g, saving in groups_of[c]])

    chosen: set[int] = set()
    heapify(queue := [(loss(c), c) for c in programme.costs if c not in programme.requires])
    while queue and queue[0][0] < 0:
        earlier, c = heappop(queue)
        if (now := loss(c)) > earlier:
            heappush(queue, (now, c))
            continue
        chosen.add(c)
        for g, saving in groups_of[c]:
            secured[g] = max(secured[g], saving)
    return chosen
