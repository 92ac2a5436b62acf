import random
import subprocess
import sys
from functools import reduce
from itertools import combinations
from operator import or_

import pytest

from lrsplice.discover.merci import rounds
from lrsplice.discover.merci._search import Search
from lrsplice.discover.merci.problem import RECYCLING_COST, Gap, Row
from lrsplice.discover.merci.programme import build_programme, segments_of, solve_with_cbc, solve_with_cpsat
from lrsplice.discover.merci.rounds import cluster_rows

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:lrsplice")
every_solver = pytest.mark.parametrize("solver", ["auto", "cpsat", "cbc"])


def draw(picture, weight=1, gap=(0, 1000)):
    """`#` is present, `-` forbidden, `?` in the gap, and a space is free."""
    present, forbidden, unsure = (sum(1 << j for j, c in enumerate(picture) if c == mark) for mark in "#-?")
    return Row(weight, present, forbidden, (Gap(unsure, *gap),) if unsure else ())


def groups(rows, solver):
    return [cluster.rows for cluster in cluster_rows(rows, [50] * 8, solver)]


def union(rows, chosen):
    return reduce(or_, (rows[i].present for i in chosen), 0)


def plain_saving(rows, lengths, chosen):
    """None if the rows cannot be chosen together."""
    isoform = union(rows, chosen)
    saving = 0
    for row in (rows[i] for i in chosen):
        if row.forbidden & isoform:
            return None
        saving += RECYCLING_COST * row.weight
        for gap in row.gaps:
            filling = [lengths[j] for j in segments_of(gap.segments & isoform)]
            if not gap.shortest <= sum(filling) <= gap.longest:
                return None
            saving -= row.weight * len(filling)
    return saving


def brute_force(rows, lengths):
    subsets = (chosen for size in range(len(rows) + 1) for chosen in combinations(range(len(rows)), size))
    return max(plain_saving(rows, lengths, chosen) or 0 for chosen in subsets)


def random_locus(seed, count=8, segments=10):
    rng = random.Random(seed)
    stride = rng.choice([1, 1, 17])  # spreads the segments over several machine words
    lengths = [rng.choice([5, 10, 30, 80]) for _ in range(segments * stride)]
    density, inexact = rng.choice([0.3, 0.6]), rng.choice([0.3, 0.9])
    rows = []
    for _ in range(count):
        held = [j for j in range(segments) if rng.random() < density] or [rng.randrange(segments)]
        held = held[rng.randrange(len(held)) if rng.random() < 0.4 else 0 :][:6]
        forbidden, gaps = 0, []
        for left, right in zip(held, held[1:], strict=False):
            between = sum(1 << j * stride for j in range(left + 1, right))
            if between and rng.random() < inexact:
                shortest = rng.choice([0, 0, 0, 5, 30])
                gaps.append(Gap(between, shortest, shortest + rng.choice([10, 60, 300])))
            else:
                forbidden |= between
        rows.append(Row(rng.choice([1, 1, 2, 3, 20]), sum(1 << j * stride for j in held), forbidden, tuple(gaps)))
    return rows, lengths


@pytest.mark.parametrize(("solver", "instances"), [("search", 1500), ("cpsat", 80), ("cbc", 40)])
def test_a_round_reaches_the_optimum_of_brute_force(solver, instances):
    for seed in range(instances):
        rows, lengths = random_locus(seed)
        members = list(range(len(rows)))
        if solver == "search":
            chosen, optimal, _ = Search(rows, lengths, RECYCLING_COST).solve(members, 1e9)
        elif solver == "cpsat":
            chosen, optimal, _ = solve_with_cpsat(build_programme(rows, lengths, members), (), 5)
        else:
            chosen, optimal, _ = solve_with_cbc(build_programme(rows, lengths, members), 1000)
        assert optimal
        assert plain_saving(rows, lengths, chosen) == brute_force(rows, lengths), seed


def test_bounds_remembered_by_seed_keep_every_later_round_exact():
    for seed in range(400):
        rows, lengths = random_locus(seed, count=8 if seed % 2 else 40)
        search = Search(rows, lengths, RECYCLING_COST)
        members = chosen = list(range(len(rows)))
        while chosen:
            chosen, optimal, _ = search.solve(members, 1e9, direct_work=0)
            afresh, _, _ = Search(rows, lengths, RECYCLING_COST).solve(members, 1e9, direct_work=1e9)
            assert optimal
            assert plain_saving(rows, lengths, chosen) == plain_saving(rows, lengths, afresh), seed
            members = [member for member in members if member not in chosen]


def test_search_and_cpsat_agree_beyond_the_reach_of_brute_force():
    for seed in range(15):
        rows, lengths = random_locus(seed, count=40, segments=16)
        members = list(range(len(rows)))
        searched, optimal, _ = Search(rows, lengths, RECYCLING_COST).solve(members, 1e9)
        solved = solve_with_cpsat(build_programme(rows, lengths, members), (), 5)
        assert optimal and solved.optimal
        assert plain_saving(rows, lengths, searched) == plain_saving(rows, lengths, solved.rows)


def test_clusters_are_disjoint_valid_and_connected_and_leave_out_only_rows_that_need_filling():
    for seed in range(200):
        rows, lengths = random_locus(seed, count=20, segments=14)
        clusters = cluster_rows(rows, lengths, "auto")
        placed = [i for cluster in clusters for i in cluster.rows]
        assert len(placed) == len(set(placed))
        assert all(plain_saving(rows, lengths, [i]) is None for i in set(range(len(rows))) - set(placed))
        assert sorted({cluster.round for cluster in clusters}) == list(range(clusters[-1].round + 1))
        for cluster in clusters:
            assert plain_saving(rows, lengths, cluster.rows) is not None
            reached = rows[cluster.rows[0]].present
            for _ in cluster.rows:
                reached = union(rows, [i for i in cluster.rows if rows[i].present & reached])
            assert reached == cluster.segments == union(rows, cluster.rows)


@every_solver
def test_truncated_reads_join_the_commoner_isoform(solver):
    assert groups([draw("#-##", 2), draw("####", 5), draw("  ##")], solver) == [(1, 2), (0,)]


@every_solver
def test_nothing_follows_a_tail(solver):
    assert groups([draw("####", 5), draw("##--"), draw("##  ")], solver) == [(0, 2), (1,)]


@every_solver
def test_a_gap_takes_only_an_exon_of_its_own_length(solver):
    rows = [draw("###", 9), draw("#?#", gap=(40, 60)), draw("#?#", gap=(0, 20)), draw("#?#", gap=(70, 90))]
    assert groups(rows, solver) == [(0, 1), (2,)]


@every_solver
def test_corrections_are_weighted_by_reads(solver):
    assert groups([draw("####", 2), draw("#??#", 1)], solver) == [(0, 1)]
    assert groups([draw("####", 2), draw("#??#", 10)], solver) == [(1,), (0,)]


@every_solver
def test_a_row_is_chosen_at_a_loss_to_fill_the_gap_of_many_reads(solver):
    rows = [draw("#?#####", 10, gap=(40, 60)), draw("##????#")]
    assert groups(rows, solver) == [(0, 1)]


@every_solver
def test_tiled_reads_form_one_isoform_and_disjoint_reads_do_not(solver):
    assert groups([draw("##"), draw(" #-#"), draw("   ##"), draw("      ##")], solver) == [(0, 1, 2), (3,)]


@every_solver
def test_a_round_is_split_when_the_row_that_linked_it_is_recycled(solver):
    clusters = cluster_rows([draw("##", 5), draw("   ##", 5), draw("#---#")], [50] * 5, solver)
    assert [(c.rows, c.round, c.optimal) for c in clusters] == [((0,), 0, True), ((1,), 0, True), ((2,), 1, True)]


def test_no_rows_give_no_clusters():
    assert cluster_rows([], [], "auto") == []


def test_an_exhausted_search_keeps_its_incumbent_and_hands_over_while_effort_lasts(monkeypatch):
    rows, lengths = random_locus(3, count=40, segments=16)
    best = cluster_rows(rows, lengths, "auto")
    monkeypatch.setattr(rounds, "SEARCH_WORK_PER_ROUND", 0)
    monkeypatch.setattr(rounds, "SEARCH_WORK_PER_ROW", 0)
    monkeypatch.setattr(rounds, "HANDOVER_EFFORT_PER_LOCUS", 5)
    assert all(cluster.optimal for cluster in best + cluster_rows(rows, lengths, "auto"))
    monkeypatch.setattr(rounds, "HANDOVER_EFFORT_PER_LOCUS", 0)
    hurried = cluster_rows(rows, lengths, "auto")
    assert not all(cluster.optimal for cluster in hurried)
    assert all(plain_saving(rows, lengths, cluster.rows) is not None for cluster in hurried)


def test_an_overdrawn_locus_stops_after_its_heaviest_isoforms(monkeypatch):
    monkeypatch.setattr(rounds, "SEARCH_WORK_PER_LOCUS", 0)
    monkeypatch.setattr(rounds, "SEARCH_OVERDRAFT", 0)
    monkeypatch.setattr(rounds, "MAX_ROUNDS_OVERDRAWN", 2)
    assert groups([draw("#-##", 2), draw("##-#", 1), draw("####", 5)], "auto") == [(2,), (0,)]


def test_in_a_huge_round_light_rows_join_the_isoform_of_the_heaviest_and_nothing_is_called_proved(monkeypatch):
    monkeypatch.setattr(rounds, "HUGE_ROUND", 3)
    monkeypatch.setattr(rounds, "HUGE_ROUND_SAMPLE", 2)
    monkeypatch.setattr(rounds, "SMALL_ROUND", 2)
    clusters = cluster_rows([draw("  ##"), draw("#-##", 2), draw("####", 5), draw("#?##")], [50] * 4, "auto")
    assert [(cluster.rows, cluster.optimal) for cluster in clusters] == [((0, 2, 3), False), ((1,), True)]


def test_easy_rounds_import_no_solver():
    script = (
        "import sys; from lrsplice.discover.merci.rounds import Row, cluster_rows;"
        "cluster_rows([Row(1, 7, 0), Row(2, 5, 2)], [9, 9, 9]);"
        "print(sorted({'ortools', 'pulp', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
