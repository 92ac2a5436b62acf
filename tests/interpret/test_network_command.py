from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lrsplice import api
from lrsplice.interpret.network import ranking as run
from lrsplice.interpret.network.walk import Walker, build_network, default_threshold, walk
from lrsplice.io.annotation import write_gtf
from lrsplice.runtime.errors import InputError

GENES = [f"GENE{i}" for i in range(80)]


def tsv(path, table):
    table.to_csv(path, sep="\t")
    return path


def write_knowledge(folder, genes, sets):
    random = np.random.default_rng(0)
    (folder / "pairs.tsv").write_text("".join(f"{a}\t{random.choice(genes)}\n" for a in genes * 2))
    (folder / "sets.gmt").write_text("".join("\t".join([name, "", *own]) + "\n" for name, own in sets.items()))
    return {"interactions": folder / "pairs.tsv", "pathways": folder / "sets.gmt"}


@pytest.fixture
def files(tmp_path):
    """The first 15 genes and the first 3 events follow the condition."""
    random, treated, samples = np.random.default_rng(0), np.repeat([0, 1], 10), [f"s{i}" for i in range(20)]
    expression, psi = random.lognormal(3, 0.2, (80, 20)), random.uniform(0.1, 0.4, (40, 20))
    expression[:15] *= 3**treated
    psi[:3] += 0.5 * treated
    (tmp_path / "query.txt").write_text("\n".join(GENES[:15]))
    tsv(
        tmp_path / "samples.tsv",
        pd.DataFrame({"sample": samples, "condition": np.array(["a", "b"])[treated]}).set_index("sample"),
    )
    return write_knowledge(tmp_path, GENES, {f"P{i}": GENES[i : i + 16] for i in range(0, 80, 16)}) | {
        "expression": tsv(tmp_path / "tpm.tsv", pd.DataFrame(expression, GENES, samples)),
        "psi": tsv(tmp_path / "psi.tsv", pd.DataFrame(psi, [f"{gene}:SE:chr1:1" for gene in GENES[:40]], samples)),
        "query": tmp_path / "query.txt",
    }


def edit(path, change):
    tsv(path, change(pd.read_table(path, index_col=0)))


def test_walk_solves_its_equation():
    random = np.random.default_rng(0)
    expression, psi = random.integers(0, 6, (12, 9)).astype(float), random.random((5, 9)).round(1)
    network = build_network(expression, psi, random.integers(0, 12, (30, 2)), [np.arange(6)], 0.45)
    rho = spearmanr(expression, psi, axis=1)[0]
    links = network.links[1]
    assert len(links.gene) == (np.abs(rho[:12, 12:]) > 0.45).sum()
    assert np.allclose(links.weight, rho[links.gene, links.other])
    matrix, start = network.transitions().toarray(), np.eye(network.size)[0]
    exact = np.linalg.solve(np.eye(network.size) - 0.3 * matrix, 0.7 * start)
    assert np.allclose(walk(network.transitions(), start[:12, None], 0.7)[:, 0], exact, atol=1e-4)
    assert [default_threshold(n) for n in (10, 40, 500)] == [0.8, 0.44, 0.3]


def test_plain_files(files, cli, tmp_path):
    del files["query"]
    options = [word for name, path in files.items() for word in (f"--{name}", path)]
    done = cli("network", *options, "--samples", tmp_path / "samples.tsv", "--draw", "p0", "-o", tmp_path / "out")
    assert "Query: 15 of 15" in done.output
    genes, events, pathways = (pd.read_table(tmp_path / f"out/{name}.tsv") for name in run.TABLES[:3])
    assert set(events["gene"][:3]) == set(GENES[:3])
    assert set(genes["gene"][:15]) == set(genes["gene"][genes["query"]]) == set(GENES[:15])
    assert pathways["pathway"][0] == "P0"
    assert pathways["enrichment"][0] > 0.9
    assert pathways["q_value"][0] < 0.01
    assert pd.read_table(tmp_path / "out/cross_validation.tsv")["stage2"].mean() > 0.9
    assert sorted(path.name for path in (tmp_path / "out/subnetworks").iterdir()) == ["1_P0.gml", "1_P0.png"]
    part = (tmp_path / "out/subnetworks/1_P0.gml").read_text()
    assert ('"GENE15"' in part, '"GENE16"' in part, '"P0"' in part) == (True, False, False)


def test_order_and_case_do_not_matter(files):
    first = api.network(**files)
    edit(files["psi"], lambda table: table.iloc[::-1, ::-1])
    edit(files["expression"], lambda table: table.sample(frac=1, random_state=0))
    files["query"].write_text(files["query"].read_text().lower())
    second = api.network(**files)
    assert all(getattr(first, name).equals(getattr(second, name)) for name in run.TABLES)


def test_gaps_are_filled_or_drop_the_event(files):
    edit(files["psi"], lambda table: table.mask(np.eye(40, 20, dtype=bool) & (np.arange(20) == 0)))
    assert "GENE0" not in set(api.network(**files).events["gene"])
    assert "GENE0" in set(api.network(**files, max_missing=0.1).events["gene"][:3])


def test_silent_genes_do_not_count_against_the_names(files, caplog):
    edit(files["expression"], lambda table: table.reindex([*GENES, *(f"LINC{i}" for i in range(900))], fill_value=0))
    with files["interactions"].open("a") as stream:
        stream.writelines(f"FAR{i}\tFAR{i + 1}\n" for i in range(900))
    assert len(api.network(**files).genes) == 80
    assert "mostly do not match" not in caplog.text


def test_neither_ranking_is_empty(files, caplog):
    ranking = api.network(**files, features=1)
    assert min(len(ranking.events), len(ranking.pathways)) >= 1
    assert "closest were added" in caplog.text


@pytest.mark.parametrize(
    ("names", "change", "message"),
    [
        (["expression"], lambda t: t.rename(lambda gene: f"ENSG{gene[4:]}"), "mostly do not match.*GENE0.*ENSG0"),
        (["psi"], lambda t: t.rename(lambda event: f"E{event}"), "the events.*EGENE0"),
        (["psi"], lambda t: t.rename(columns={"s3": "x3"}), "psi.tsv has x3.*tpm.tsv has s3"),
        (["psi", "expression"], lambda t: t.iloc[:, :4], r"too few samples.*4 \(s0"),
        (["psi"], lambda t: t * 100, "line 2: s0.*percentage"),
        (["expression"], lambda t: np.log(t) - 3, "not logarithms"),
        (["psi"], lambda t: t * 0, "40 do not vary"),
    ],
)
def test_bad_matrices(files, tmp_path, names, change, message):
    for name in names:
        edit(files[name], change)
    with pytest.raises(InputError, match=message):
        api.network(**files, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("query", "", "empty query"),
        ("query", "GENE1\nGENE2\n", r"Only 2 query genes .*GENE1"),
        ("query", "7157\n3043\n", "mostly do not match.*7157"),
        ("pathways", "P\t\t7157\t3043\n", "sets.gmt mostly do not match"),
        ("pathways", "P\t\tGENE1\tGENE2\n", "largest, P, has 2"),
    ],
)
def test_bad_lists(files, name, text, message):
    files[name].write_text(text)
    with pytest.raises(InputError, match=message):
        api.network(**files)


def test_study_with_symbols_from_an_annotation(regulated, tmp_path):
    with (tmp_path / "known.gtf").open("w") as stream:
        known = regulated.reference.transcripts[::2]
        write_gtf(
            stream, [replace(t, contig="1", gene_id=f"E{t.gene_id}", gene_name=f"SYM{t.gene_id[1:]}") for t in known]
        )
    symbols = [f"SYM{i}" for i in range(120)]
    files = write_knowledge(tmp_path, symbols, {"UP": symbols[2::8], "OTHER": symbols[3::8]})
    with pytest.raises(InputError, match="--annotation"):
        api.network(regulated.study, regulated.dpsi, **files)
    files["annotation"] = tmp_path / "known.gtf"
    ranking = api.network(regulated.study, regulated.dpsi, **files, features=20)
    assert set(ranking.genes["gene"][ranking.genes["query"]]) == set(symbols[2::8])
    assert ranking.pathways["pathway"][0] == "UP"
    assert ranking.events["changing"][:10].all()
    assert (ranking.events["isoforms"].str.partition(".")[0] == ranking.events["gene_id"]).all()
    by_isoform = api.network(regulated.study, regulated.isoform, **files, groups=["treated", "control"], permutations=0)
    assert by_isoform.pathways["enrichment"][0] < 0 < ranking.pathways["enrichment"][0]
    with pytest.raises(InputError, match="query is empty.*likeliest are SYM"):
        api.network(regulated.study, compare="condition", query_direction="down", **files)


def test_against_the_original(shared, monkeypatch):
    data, walkers = shared / "data/aspediafi-gse114922", []
    small, expected = data / "small", data / "small/expected"
    monkeypatch.setattr(run, "Walker", lambda *arguments: walkers.append(Walker(*arguments)) or walkers[0])
    names = {"psi": "psi.tsv", "expression": "fpkm.tsv", "interactions": "interactions.tsv", "pathways": "pathways.gmt"}
    files = {option: small / name for option, name in names.items()}
    ranking = api.network(**files, query=data / "query.txt", features=50, min_correlation=0.4001)
    for name in ("genes", "events", "pathways"):
        ours, theirs = getattr(ranking, name), pd.read_table(expected / f"{name}.tsv", index_col=0)
        ours = ours.set_index(ours.columns[0])
        assert set(ours.index) == set(theirs.index)
        assert (ours["probability"] - theirs["StatP"]).abs().max() < 1e-8
    assert (
        ours[["size", "genes", "events"]].to_numpy().tolist()
        == theirs[["Size", "Count", "NumEvents"]].to_numpy().tolist()
    )
    genes = sorted(ranking.genes["gene"])
    folds = pd.read_table(expected / "cv_folds.tsv", index_col=0).iloc[:, 0].reindex(genes, fill_value=0).to_numpy()
    aucs = (
        pd.DataFrame((t.stage, t.auc) for t in walkers[0].cross_validate(1.0 * (folds > 0), folds)).groupby(0)[1].mean()
    )
    theirs = pd.read_table(expected / "cv_auc.tsv", index_col=0)["auc"].rename({"diff": "difference"})
    assert (aucs - theirs).abs().max(skipna=False) < 0.002
    vectors = pd.read_table(expected / "walk_vectors.tsv.gz", index_col=0).reindex(genes).fillna(0)
    assert np.allclose(walkers[0].baseline[: len(genes)], vectors["baseline"], rtol=0, atol=1e-6)
    assert np.allclose(walkers[0].run(1.0 * (folds > 0)).stage1[: len(genes)], vectors["stage1"], rtol=0, atol=1e-6)
