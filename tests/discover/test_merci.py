"""The MErCI programme: every solver against brute force."""

import random
from itertools import combinations

import pytest

from lrsplice.discover.merci.programme import Programme, margins, presolve
from lrsplice.discover.merci.solvers import solve, solve_with_cbc, solve_with_cpsat


def random_programme(seed, size=8):
    draw = random.Random(seed)
    groups = [{c: draw.randint(1, 60) for c in draw.sample(range(size), draw.randint(1, 4))} for _ in range(14)]
    requires = {size - 1: 0, size - 2: draw.randrange(3)} if seed % 2 else {}
    return Programme({c: draw.randint(-5, 110) for c in range(size)}, groups, requires)


def saved(programme, chosen):
    """Straight from the definition: each group takes its best chosen isoform, or is recycled."""
    if any(c in chosen and needed not in chosen for c, needed in programme.requires.items()):
        return -(10**9)
    assigned = sum(max([0] + [saving for c, saving in group.items() if c in chosen]) for group in programme.groups)
    return assigned - sum(programme.costs[c] for c in chosen)


def brute_force(programme):
    everything = list(programme.costs)
    return max(saved(programme, c) for n in range(len(everything) + 1) for c in combinations(everything, n))


@pytest.mark.parametrize("solver, seeds", [("auto", 60), ("cpsat", 30), ("cbc", 10)])
def test_each_solver_reaches_the_optimum(solver, seeds):
    used = set()
    for programme in map(random_programme, range(seeds)):
        solution = solve(programme, solver)
        assert solution.optimal and saved(programme, solution.chosen) == brute_force(programme)
        used.add(solution.solver)
    assert {"cbc" if solver == "cbc" else "cpsat"} == used - {"enumerated"}


def test_presolve_keeps_the_optimum():
    decided = 0
    for programme in map(random_programme, range(100)):
        certain, rest = presolve(programme)
        decided += len(programme.costs) - len(rest.costs)
        assert saved(programme, certain) + brute_force(rest) == brute_force(programme)
    assert decided > 50


@pytest.mark.parametrize("solver", [solve_with_cpsat, solve_with_cbc])
def test_the_programme_beats_taking_the_strongest_first(solver):
    """Candidate 0 explains most reads, but 1 and 2 explain them all, and make it needless."""
    groups = [{0: 20, 1: 20}, {0: 20, 2: 20}, {1: 15}, {2: 15}]
    assert solver(Programme({0: 10, 1: 10, 2: 10}, groups)).chosen == {1, 2}


def test_a_margin_is_the_loss_from_the_best_single_change():
    for programme in map(random_programme, range(0, 40, 2)):
        chosen = solve(programme, "auto").chosen
        best, others = saved(programme, chosen), set(programme.costs) - chosen
        for c, margin in margins(programme, chosen).items():
            if c in chosen:
                without = [chosen - {c}, *(chosen - {c} | {other} for other in others)]
                assert margin == best - max(saved(programme, choice) for choice in without)
            else:
                assert margin == saved(programme, chosen | {c}) - best
