"""One MErCI round as a reduced integer programme, and the two general solvers that take it."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from lrsplice.discover.merci.problem import RECYCLING_COST, Choice, Row

Terms = dict[int, int]  # coefficients by variable


@dataclass(slots=True)
class Programme:
    """Maximise `savings` over binary variables, with each constraint's terms at most its limit.

    The first variables say which of `members` are chosen.
    """

    members: list[int]
    savings: list[int]
    constraints: list[tuple[Terms, int]] = field(default_factory=list)

    def add_variable(self, saving: int) -> int:
        self.savings.append(saving)
        return len(self.savings) - 1


def segments_of(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def build_programme(rows: Sequence[Row], lengths: Sequence[int], members: list[int]) -> Programme:
    """Only contested segments get a variable, and those that the same rows hold share one."""
    programme = Programme(members, [RECYCLING_COST * rows[member].weight for member in members])
    possible = reduce(or_, (rows[member].present for member in members), 0)
    holders: dict[int, list[int]] = {}
    for chosen, member in enumerate(members):
        for segment in segments_of(rows[member].present):
            holders.setdefault(segment, []).append(chosen)
    by_holders: dict[tuple[int, ...], int] = {}
    by_segment: dict[int, int] = {}

    def variable_of(segment: int) -> int:
        if segment not in by_segment:
            key = tuple(holders[segment])
            if key not in by_holders:
                used = by_holders[key] = programme.add_variable(0)
                programme.constraints += [({holder: 1, used: -1}, 0) for holder in key]
                programme.constraints.append(({used: 1} | dict.fromkeys(key, -1), 0))
            by_segment[segment] = by_holders[key]
        return by_segment[segment]

    def total_by_variable(mask: int, values: Sequence[int]) -> Terms:
        terms: Terms = {}
        for segment in segments_of(mask):
            used = variable_of(segment)
            terms[used] = terms.get(used, 0) + int(values[segment])
        return terms

    ones = [1] * len(lengths)
    for chosen, member in enumerate(members):
        row = rows[member]
        forbidden = row.forbidden & possible
        for gap in row.gaps:
            forbidden |= sum(1 << j for j in segments_of(gap.segments & possible) if lengths[j] > gap.longest)
        programme.constraints += [({chosen: 1, used: 1}, 1) for used in total_by_variable(forbidden, ones)]
        correctable = reduce(or_, (gap.segments for gap in row.gaps), 0) & possible & ~forbidden
        for used, corrections in total_by_variable(correctable, ones).items():
            corrected = programme.add_variable(-row.weight * corrections)
            programme.constraints.append(({chosen: 1, used: 1, corrected: -1}, 1))
        for gap in row.gaps:
            filling = total_by_variable(gap.segments & correctable, lengths)
            most = sum(filling.values())
            if most > gap.longest:
                programme.constraints.append((filling | {chosen: most - gap.longest}, most))
            if gap.shortest > 0:
                programme.constraints.append(({used: -n for used, n in filling.items()} | {chosen: gap.shortest}, 0))
    return programme


def solve_with_cpsat(programme: Programme, hint: Collection[int], effort: float) -> Choice:
    """Solve within `effort` units of CP-SAT's deterministic time, starting from the rows in `hint`."""
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    variables = [model.new_bool_var("") for _ in programme.savings]
    for terms, limit in programme.constraints:
        model.add(cp_model.LinearExpr.weighted_sum([variables[v] for v in terms], list(terms.values())) <= limit)
    model.maximize(cp_model.LinearExpr.weighted_sum(variables, programme.savings))
    choices = list(zip(programme.members, variables, strict=False))
    if hint:
        for member, variable in choices:
            model.add_hint(variable, member in hint)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = effort
    solver.parameters.catch_sigint_signal = False  # Ctrl-C must stop the run, not just cut this round short
    status = solver.solve(model)
    found = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    chosen = [member for member, variable in choices if found and solver.value(variable)]
    return Choice(chosen, status == cp_model.OPTIMAL, solver.response_proto.deterministic_time)


def solve_with_cbc(programme: Programme, nodes: int) -> Choice:
    """Solve within `nodes` nodes of CBC's search."""
    import pulp

    problem = pulp.LpProblem("merci", pulp.LpMinimize)
    with warnings.catch_warnings():
        # PuLP 3 announces version 4, which has no CBC of its own and which we therefore exclude.
        warnings.simplefilter("ignore", DeprecationWarning)
        variables = [pulp.LpVariable(f"v{v:07}", cat=pulp.LpBinary) for v in range(len(programme.savings))]
        problem += pulp.LpAffineExpression(zip(variables, [-saving for saving in programme.savings], strict=True))
        for terms, limit in programme.constraints:
            problem += pulp.LpAffineExpression((variables[v], factor) for v, factor in terms.items()) <= limit
        problem.solve(pulp.PULP_CBC_CMD(msg=False, maxNodes=nodes))
    found = problem.sol_status in (pulp.LpSolutionOptimal, pulp.LpSolutionIntegerFeasible)
    choices = zip(programme.members, variables, strict=False)
    chosen = [member for member, variable in choices if found and variable.value() > 0.5]
    return Choice(chosen, problem.sol_status == pulp.LpSolutionOptimal, nodes)
