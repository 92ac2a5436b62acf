"""MErCI (Minimum Error Clustering into Isoforms) as one integer programme, and its reduction.

    x[c]     candidate c is an isoform           costs `costs[c]`
    y[g, c]  read group g comes from c           costs the errors that this implies, as a log-likelihood
    z[g]     g is recycled, as MErCI calls it    costs what it takes to explain g as noise

    minimise the total cost, with  sum over c of y[g, c] + z[g] = 1  and  y[g, c] <= x[c]

Only the difference between a group's costs matters, so each y carries the *saving* over recycling the group.
Costs are whole numbers, which all solvers handle exactly.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

Savings = dict[int, int]  # of one read group, by candidate; all are positive


@dataclass
class Programme:
    costs: dict[int, int] = field(default_factory=dict)  # by candidate
    groups: list[Savings] = field(default_factory=list)
    requires: dict[int, int] = field(
        default_factory=dict
    )  # a candidate that can be chosen only with another, which needs none

    def value(self, chosen: Collection[int]) -> int:
        """What a choice saves in all. The best choice saves most."""
        saved = sum([max([group.get(c, 0) for c in chosen], default=0) for group in self.groups])
        return saved - sum([self.costs[c] for c in chosen])

    def allows(self, chosen: Collection[int]) -> bool:
        return all(needed in chosen for c, needed in self.requires.items() if c in chosen)

    def given(self, chosen: set[int], dropped: set[int]) -> "Programme":
        """The programme that is left once these candidates are decided. Groups that have become alike are merged."""
        costs = {c: cost for c, cost in self.costs.items() if c not in chosen and c not in dropped}
        requires = {c: needed for c, needed in self.requires.items() if c in costs and needed in costs}
        groups = []
        for group in self.groups:
            secured = max([saving for c, saving in group.items() if c in chosen], default=0)
            rest = {c: saving - secured for c, saving in group.items() if saving > secured and c in costs}
            if len(rest) > 1:
                groups.append(rest)
            else:  # with one candidate, the saving is simply taken off its cost
                for c, saving in rest.items():
                    costs[c] -= saving
        return Programme(costs, groups, requires)


def presolve(programme: Programme) -> tuple[set[int], Programme]:
    """The candidates that every best choice has, and the programme of those that are still open.

    One is chosen if it pays even beside all the others, and dropped if it does not pay even without them.
    """
    most = {c: -cost for c, cost in programme.costs.items()}
    least = dict(most)
    for group in programme.groups:
        best, first, second = top_two(group.items())
        least[best] += first - second
        for c, saving in group.items():
            most[c] += saving
    for c, needed in programme.requires.items():
        most[needed] += max(most[c], 0)
    dropped = {c for c, gain in most.items() if gain <= 0 or most[programme.requires.get(c, c)] <= 0}
    certain = {c for c, gain in least.items() if gain > 0 and least[programme.requires.get(c, c)] > 0}
    return certain, programme.given(certain, dropped)


def top_two(savings: Iterable[tuple[int, int]]) -> tuple[int, int, int]:
    """The candidate that saves most, its saving, and the next best saving. Recycling (-1) saves nothing."""
    best, first, second = -1, 0, 0
    for c, saving in savings:
        if saving > first:
            best, first, second = c, saving, first
        elif saving > second:
            second = saving
    return best, first, second


def margins(programme: Programme, chosen: set[int]) -> dict[int, int]:
    """Per candidate, how much more is saved with it than without it, all else staying as chosen.

    A chosen one may also be exchanged for one that was not, so that close rivals lower each other's margins.
    """
    margin = {c: -cost for c, cost in programme.costs.items()}
    relief: dict[int, dict[int, int]] = {c: {} for c in chosen}  # what others would make up for its loss
    for group in programme.groups:
        best, first, second = top_two([pair for pair in group.items() if pair[0] in chosen])
        if first:
            margin[best] += first - second
        for c, saving in group.items():
            if saving > second and c not in chosen:
                margin[c] += max(saving - first, 0)
                if first:
                    relief[best][c] = relief[best].get(c, 0) + min(saving, first) - second
    for c, others in relief.items():
        margin[c] -= max([0, *[margin[other] + made_up for other, made_up in others.items()]])
    return margin
