import gzip
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from simulator import CDNA, long_reads, random_reference, write_long_bam

from lrsplice.discover.discovery import discover
from lrsplice.discover.explain.query import explain
from lrsplice.discover.explain.reasons import REASONS
from lrsplice.discover.explain.sentences import differences
from lrsplice.discover.output._per_read import READ_STATUSES
from lrsplice.discover.verdicts import Flag, JunctionRejection, Rejection
from lrsplice.io.annotation import write_gtf
from lrsplice.model.transcript import Transcript, exons_of
from lrsplice.store.discovery import DiscoveryFolder

SIZE = 100_000


def test_every_verdict_has_its_words():
    """If this fails, add the new one to lrsplice/discover/explain/reasons.py."""
    assert set(Rejection) == set(REASONS["candidate"]) and set(Flag) <= set(REASONS["flag"])
    assert set(JunctionRejection) == set(REASONS["intron"])
    assert set(READ_STATUSES) - {"assigned"} <= set(REASONS["read"])


def placed(points, strand="+", name="t"):
    """Boundaries are given 5' to 3', and mirrored for the minus strand."""
    points = points if strand == "+" else [SIZE - at for at in reversed(points)]
    return Transcript(name, name, "chr1", strand, tuple(zip(points[::2], points[1::2], strict=True)))


MAIN = [1000, 1100, 1300, 1400, 1600, 1700, 1900, 2000]


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([995, *MAIN[1:]], []),
        (MAIN[:2] + MAIN[4:], ["skips the exon"]),
        ([*MAIN[:2], 1150, 1200, *MAIN[2:]], ["includes the exon"]),
        (MAIN[:3] + MAIN[5:], ["retains the intron"]),
        ([*MAIN[:7], 1930, 1980, 2000], ["splices out"]),
        ([1000, 1104, *MAIN[2:7], 1950], ["has the donor 4 nt downstream in the intron", "ends 50 nt upstream"]),
        ([*MAIN[:2], 1297, *MAIN[3:]], ["has the acceptor 3 nt upstream in the intron"]),
        ([1350, *MAIN[3:]], ["starts 350 nt downstream, with 1 intron fewer"]),
        ([*MAIN, 2200, 2300], ["ends 300 nt downstream, with 1 intron more"]),
        ([700, 800, *MAIN[2:]], ["starts 300 nt upstream", "has another first exon,"]),
    ],
)
def test_differences_read_the_same_on_both_strands(points, expected, strand):
    found = differences(placed(points, strand), placed(MAIN, strand))
    assert [re.sub(r" \d+-\d+", "", phrase) for phrase in found] == expected


def saved(path, transcripts):
    with path.open("w") as stream:
        write_gtf(stream, transcripts)
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, reference = tmp_path_factory.mktemp("explain"), random_reference(genes=6, seed=5)
    reads = long_reads(reference, {t.id: 30 for t in reference.transcripts}, CDNA, seed=1)
    write_long_bam(folder / "reads.bam", reference, reads)
    reference.write_genome(folder / "genome.fa")
    discover([folder / "reads.bam"], folder / "genome.fa", folder / "found", report=False)
    saved(folder / "truth.gtf", reference.transcripts)
    return DiscoveryFolder(folder / "found")


@pytest.mark.parametrize("strand", "+-")
def test_each_cause_of_absence_is_told_apart(run, strand, tmp_path):
    main = placed(MAIN, strand, "main")
    cases = {
        "opposite_strand": replace(main, strand="-" if strand == "+" else "+"),
        "no_spliced_reads": placed([5000, 5100, 5300, 5400], strand),
        "intron_unseen": placed(MAIN[:2] + MAIN[4:], strand),
        "intron_moved": placed([1000, 1104, *MAIN[2:]], strand),
        "intron_distrusted": placed([*MAIN[:6], 1800, 2000], strand),
        "part_of_longer": placed(MAIN[2:], strand),
        "introns_not_joined": placed(MAIN[:4] + MAIN[6:], strand),
        "no_unspliced_pile": placed([1000, 1400], strand),
    }
    introns = [(intron, 40, 40, 0, "trusted") for intron in main.introns]
    for points, *evidence in (
        ((1104, 1300), 3, 1, 40, "alignment_error"),
        ((1700, 1800), 1, 0, 0, "short_anchor"),
        ((1400, 1900), 2, 2, 0, "trusted"),
    ):
        introns.append((placed([0, *points, 3000], strand).introns[0], *evidence))
    columns = "start", "end", "aligned_reads", "preferring", "opposing", "verdict"
    sites = pd.DataFrame([dict(zip(columns, (a + 1, b, *rest), strict=True)) for (a, b), *rest in introns])
    place = {"contig": "chr1", "start": main.start + 1, "end": main.end, "strand": strand}
    tables = {
        "introns.tsv.gz": run.introns.iloc[[0] * len(sites)].reset_index(drop=True).assign(contig="chr1", **sites),
        "isoforms.tsv": run.isoforms[:1].assign(transcript_id="main", **place),
        "rejected.tsv.gz": run.rejected[:0],
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / name, sep="\t", index=False, na_rep="NA")
    shutil.copy(run.path / "summary.json", tmp_path)
    saved(tmp_path / "isoforms.gtf", [main])

    expected = saved(tmp_path / "mine.gtf", [replace(t, id=why, gene_id=why, contig="1") for why, t in cases.items()])
    table = explain(tmp_path, expected).set_index("id")
    assert table.reason.to_dict() == {why: why for why in cases} and set(table.verdict) == {"not_proposed"}
    assert "Intron 1 of 3" in table.explanation["intron_moved"]
    assert "(40 reads) has its donor 4 nt upstream" in table.explanation["intron_moved"]
    assert "from intron 1 to 2" in table.explanation["introns_not_joined"]
    assert table.nearest["intron_unseen"] == "main" and pd.isna(table.nearest["opposite_strand"])


def test_true_isoforms_get_the_catalog_s_verdicts_and_numbers(cli, run, tmp_path):
    result = cli("explain", run.path, run.path.parent / "truth.gtf", "-o", tmp_path / "why.tsv")
    table = pd.read_table(tmp_path / "why.tsv").query("verdict == 'reported'")
    assert len(table) >= 6 and f"Isoforms reported: {len(table)}" in result.stdout
    assert table.reads.tolist() == run.isoforms.set_index("transcript_id").reads[table.transcript_id].tolist()
    assert not (table.nearest == table.transcript_id).any()


def test_rejected_candidates_are_found_by_name_and_by_structure(run, tmp_path):
    spliced = [t for t in run.rejected_transcripts if t.introns and "_" not in t.id]
    longer = [replace(t, exons=exons_of(t.start - 20, t.introns, t.end)) for t in spliced]
    table = explain(run.path, saved(tmp_path / "mine.gtf", longer))
    assert len(table) and table.explanation.str.contains(r"your isoform (?:starts|ends) 20 nt").all()
    assert table.reason.tolist() == run.rejected.set_index("transcript_id").reason[table.id].tolist()
    assert explain(run.path, spliced[0].id).verdict.tolist() == ["rejected"]


def test_regions_genes_and_reads(run):
    first = next(run.isoforms.itertuples())
    for query, inside in {
        f"{first.contig}:{first.start:,}-{first.end:,}": True,
        f" {first.contig.upper()}:{first.start}": True,
        f"{first.contig}:{first.end}..{first.end + 9}": True,
        f"{first.contig}:1\u2013{first.start - 1}": False,
        f"{first.contig}:{first.end + 1}": False,
        first.contig: True,
        first.gene_id.lower(): True,
        first.transcript_id: True,
    }.items():
        assert (first.transcript_id in explain(run.path, query).id.tolist()) == inside, query
    read = next(read for read in run.assignments() if read.transcript_id)
    assert explain(run.path, read.read).transcript_id.tolist() == [read.transcript_id]


def test_a_given_catalog_is_explained_as_such(run, tmp_path):
    inputs = run.path.parent
    given = saved(tmp_path / "given.gtf", run.transcripts[:1])
    discover(
        [inputs / "reads.bam"], inputs / "genome.fa", tmp_path / "out", annotation=given, known_only=True, report=False
    )
    table = explain(tmp_path / "out", inputs / "truth.gtf")
    assert (
        set(table.reason.dropna()) == {"not_in_catalog"} and table.explanation.str.contains("It is in the").sum() == 1
    )


def test_bad_input_gives_one_message(cli, run, tmp_path):
    copy, contig = shutil.copytree(run.path, tmp_path / "copy"), run.isoforms.contig[0]
    (copy / "rejected.tsv.gz").write_bytes(gzip.compress(b"x" * 99)[:-9])
    for arguments, message in (
        ((tmp_path, "x"), "holds no summary.json"),
        ((copy, "x"), "rejected.tsv.gz is truncated"),
        ((run.path, "missing.gtf"), "is no file"),
        ((run.path, f"{contig}:9-1"), "ends before it starts"),
        ((run.path, "chr99:1-9"), "Check the contig's name"),
        ((run.path, contig, "-o", run.path / "isoforms.tsv"), "is a result of lrsplice discover"),
    ):
        result = cli("explain", *arguments)
        assert result.exit_code == 1 and message in result.stderr and len(result.stderr.splitlines()) == 1


def test_an_annotated_candidate_names_the_intron_that_reads_lack(run, tmp_path):
    inputs, real = run.path.parent, max(run.transcripts, key=lambda t: len(t.exons))
    (start, end), *rest = real.introns
    made_up = replace(real, id="made_up", exons=exons_of(real.start, ((start + 40, end), *rest), real.end))
    given = saved(tmp_path / "given.gtf", [made_up])
    discover([inputs / "reads.bam"], inputs / "genome.fa", tmp_path / "out", annotation=given, report=False)
    (row,) = explain(tmp_path / "out", given).itertuples()
    assert row.verdict != "reported" and f"{start + 41}-{end}" in row.explanation
    assert "No read is aligned across" in row.explanation
