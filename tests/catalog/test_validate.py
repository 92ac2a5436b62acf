import json
from dataclasses import replace

import pandas as pd
import pytest
from short_files import record, scan_of, write_bam, write_star
from simulator import transcript

from lrsplice.api import validate
from lrsplice.io.annotation import read_transcripts, write_gtf
from lrsplice.io.annotation.read import transcript_attributes
from lrsplice.model.transcript import exons_of
from lrsplice.runtime.errors import InputError
from lrsplice.store.validation import SCHEMAS, Validation

FIRST, SECOND, SKIPPING = (1200, 2000), (2200, 3000), (1200, 3000)
ELSEWHERE = 50_200, 50_500


def isoform(name, *chain, strand="+"):
    return transcript(exons_of(chain[0][0] - 200, chain, chain[-1][1] + 200), strand, name, "G", "chr1")


def catalog_file(folder, transcripts, attributes=None):
    folder.mkdir(exist_ok=True)
    with open(folder / "isoforms.gtf", "w") as stream:
        write_gtf(stream, transcripts, attributes)
    return folder / "isoforms.gtf"


def verdict_of(tmp_path, chain, reads, strand="+", others=((FIRST, SECOND),)):
    """The verdict and reason of the chain's first junction, given reads by intron."""
    isoforms = [isoform(f"t{i}", *introns, strand=strand) for i, introns in enumerate([chain, *others])]
    star = write_star(tmp_path / "sj.tab", {(*intron, int(f"{strand}1")): n for intron, n in reads.items()})
    table = validate(catalog_file(tmp_path / "found", isoforms), [star], tmp_path / "out").junctions
    return tuple(table.set_index(["start", "end"]).loc[(chain[0][0] + 1, chain[0][1]), ["verdict", "reason"]])


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("chain", "reads", "expected"),
    [
        ([SKIPPING], {FIRST: 500, SECOND: 500, SKIPPING: 1}, ("supported", "seen")),
        ([SKIPPING], {FIRST: 50, SECOND: 50}, ("unsupported", "not_seen")),
        ([SKIPPING], {FIRST: 8, SECOND: 8}, ("untestable", "low_coverage")),
        ([(1204, 2000)], {FIRST: 8}, ("shifted", "other_site")),
        ([(1200, 2010)], {FIRST: 5000, (1200, 2010): 1}, ("shifted", "other_site")),
        ([(1200, 2011)], {FIRST: 50}, ("unsupported", "not_seen")),
        ([(1200, 2003)], {FIRST: 500, (1200, 2003): 4}, ("supported", "seen")),
        ([(1204, 2000)], {FIRST: 2}, ("untestable", "low_coverage")),
        ([(1500, 1700)], {FIRST: 500}, ("untestable", "low_coverage")),  # a silent gene inside an intron
        ([(400, 2000)], {FIRST: 500}, ("untestable", "low_coverage")),  # a promoter that is not in use
        ([(1200, 1500), (1506, 2000)], {FIRST: 500}, ("untestable", "micro_exon")),
    ],
)
def test_verdicts(tmp_path, strand, chain, reads, expected):
    assert verdict_of(tmp_path, chain, reads, strand) == expected


def test_reads_that_no_isoform_explains_speak_sooner(tmp_path):
    assert verdict_of(tmp_path, [(1240, 2000)], {FIRST: 8})[0] == "untestable"
    assert verdict_of(tmp_path, [(1240, 2000)], {FIRST: 8}, others=())[0] == "unsupported"


def test_long_read_abundance_spares_a_rare_isoform(tmp_path):
    (tmp_path / "found").mkdir()
    (tmp_path / "found" / "summary.json").write_text("{}")
    for rare, verdict in (2, "untestable"), (100, "unsupported"):
        (tmp_path / "found" / "counts.tsv").write_text(f"transcript_id\ta\nt0\t{rare}\nt1\t200\n")
        assert verdict_of(tmp_path, [SKIPPING], {FIRST: 50, SECOND: 50})[0] == verdict


def test_alignments_tell_more_than_tables(tmp_path):
    lines = [record(f"u{i}", 0, 1100, "300M") for i in range(30)]
    lines += [record(f"s{i}", 0, 5170, "30M300N30M") for i in range(30)]
    lines += [record(f"o{i}", 0, 7170, "30M300N30M") for i in range(15)]
    lines += [record("m", 0, 9170, "30M300N30M", tags="NH:i:2"), record("a", 0, 11_197, "3M300N50M")]
    lines += [record(f"t{i}", 0, 13_170, "30M300N30M") for i in range(99)]
    lines += [record(f"{k}_{i}", 0, k * 1000 - 30, "30M300N30M") for k in range(20, 26) for i in range(20)]
    isoforms = [isoform(f"t{a}", (a, a + 300)) for a in (5200, 9200, 11_200, *range(20_000, 26_000, 1000))]
    isoforms += [isoform("in_exon", (1200, 1300)), isoform("mirror", (7200, 7500), strand="-")]
    result = validate(
        catalog_file(tmp_path / "found", isoforms), [write_bam(tmp_path / "a.bam", lines)], tmp_path / "o"
    )
    assert (
        result.junctions.reason.tolist()[:5] == "not_seen seen other_strand multimapped_only too_few_sure_reads".split()
    )
    assert result.short_only[["start", "strand", "reads"]].to_numpy().tolist() == [[7201, "+", 15], [13_201, "+", 99]]


def test_absence_from_a_leafcutter_table_is_unmeasured(tmp_path):
    (tmp_path / "counts").write_text("a b\nchr1:1200:2001:clu_1_+ 50 40\nchr1:1200:3001:clu_1_+ 50 0\n")
    gtf = catalog_file(tmp_path / "found", [isoform("t", FIRST, SECOND)])
    table = validate(gtf, [tmp_path / "counts"], tmp_path / "out").junctions
    assert table.reason.tolist() == ["seen", "unmeasured"]
    assert table.reads.tolist() == [90, pd.NA]
    assert table.multimapped_reads.isna().all()


def test_tables_rates_and_classes(tmp_path, cli):
    isoforms = [
        isoform("good", FIRST, SECOND),
        isoform("shifted", FIRST, (2204, 3000)),
        isoform("unseen", SKIPPING),
        isoform("silent", ELSEWHERE),
        transcript([(9000, 9500)], "+", "mono", "M", "chr1"),
    ]
    gtf = catalog_file(tmp_path / "found", isoforms, {"good": {"note": "kept; as it was"}})
    known = [replace(isoform("known", FIRST, (2200, 2600)), contig="1")]
    reads = {FIRST: 60, SECOND: 40, (2200, 2600): 9, (70_000, 70_100): 3, (80_000, 80_100): 2}
    star, out = write_star(tmp_path / "sj.tab", {(*intron, 0): n for intron, n in reads.items()}), tmp_path / "out"
    result = cli("validate", gtf, star, "--annotation", catalog_file(tmp_path / "known", known), "-o", out)
    assert "25.0% of multi-exon isoforms have every junction supported; 50.0%" in result.stderr
    junctions, table, extra = (pd.read_table(out / f"{name}.tsv") for name in ("junctions", "isoforms", "short_only"))
    assert list(junctions.iloc[0].items())[:6] == list(
        {"contig": "chr1", "start": 1201, "end": 2000, "strand": "+", "verdict": "supported", "reads": 60}.items()
    )
    assert junctions["class"].tolist()[:3] == ["both_annotated", "long_only_de_novo", "both_de_novo"]
    assert table.set_index("transcript_id")[["verdict", "weakest_start"]].fillna(0).T.to_dict("list") == {
        "good": ["supported", 2201],
        "shifted": ["contradicted", 2205],
        "unseen": ["contradicted", 1201],
        "silent": ["untestable", 50_201],
        "mono": ["mono_exon", 0],
    }
    assert extra[["start", "strand", "class"]].to_numpy().tolist() == [
        [2201, "+", "short_only_annotated"],
        [70_001, ".", "short_only_de_novo"],
    ]
    assert [t.id for t in read_transcripts(out / "validated.gtf")] == ["good", "mono", "silent"]
    assert transcript_attributes(out / "validated.gtf")["good"]["note"] == "kept; as it was"


def test_unknown_strands_are_resolved_by_motif(sample, tmp_path):
    star = write_star(tmp_path / "sj.tab", {(a, b, 0): n for (a, b, _), n in sample.counts.items()}, sample.contig)
    gtf = catalog_file(tmp_path / "found", sample.transcripts[:1])
    extra = validate(gtf, [star], tmp_path / "out", genome=sample.genome.path).short_only
    assert set(extra.strand) == {"+", "-"}
    assert all((row.start - 1, row.end, int(f"{row.strand}1")) in sample.counts for row in extra.itertuples())
    assert extra.motif.mode()[0] == "GT-AG"


def test_reads_that_guided_discovery_are_not_independent(sample, tmp_path, cli):
    mark = {"short_read_guided": f"0123456789-abcdef,{scan_of(tmp_path, sample.bam).fingerprint}"}
    gtf = catalog_file(tmp_path / "found", sample.transcripts, {t.id: mark for t in sample.transcripts})
    same = write_star(tmp_path / "same.tab", sample.counts, sample.contig)
    other = write_star(tmp_path / "other.tab", {key: n + 1 for key, n in sample.counts.items()}, sample.contig)
    for reads, independent in (sample.bam, False), (same, False), (other, True):
        result = cli("validate", gtf, reads, "-o", tmp_path / "out", "--threads", 1)
        assert ("Validation rate (not independent)" in result.stderr) != independent
        assert json.loads((tmp_path / "out" / "summary.json").read_text())["independent"] == independent
        for name in "junctions", "isoforms":
            assert set(pd.read_table(tmp_path / "out" / f"{name}.tsv").independent) == {independent}
        gtf = (tmp_path / "out" / "validated.gtf").replace(tmp_path / "again.gtf")
        (tmp_path / "out" / "validated.gtf").touch()


def test_rates_rest_on_the_files_that_did_not_guide_discovery(tmp_path):
    isoforms = [isoform("t0", FIRST, SECOND), isoform("t1", SKIPPING)]
    guiding = write_star(tmp_path / "guiding.tab", {(*intron, 1): 60 for intron in (FIRST, SECOND, SKIPPING)})
    other = write_star(tmp_path / "other.tab", {(*intron, 1): 50 for intron in (FIRST, SECOND)})
    marks = {t.id: {"short_read_guided": scan_of(tmp_path, guiding).fingerprint} for t in isoforms}
    result = validate(catalog_file(tmp_path / "found", isoforms, marks), [guiding, other], tmp_path / "out")
    assert result.summary["independent"] and result.summary["validation_rate"] == 0.5
    assert result.isoforms[["verdict", "independent"]].values.tolist() == [["supported", True], ["supported", False]]


def test_threads_and_file_order_change_nothing(sample, tmp_path):
    star = write_star(tmp_path / "sj.tab", sample.counts, sample.contig)
    one = validate(sample.gtf, [sample.bam, star], tmp_path / "1")
    validate(sample.gtf, [star, sample.bam], tmp_path / "2", threads=2)
    assert one.summary["validation_rate"] == 1
    for path in (tmp_path / "1").glob("*.*"):
        assert path.read_bytes() == (tmp_path / "2" / path.name).read_bytes()


def test_a_validation_reopens_with_the_same_tables_and_serves_as_a_catalog(sample, tmp_path):
    written = validate(sample.gtf, [sample.bam], tmp_path / "1")
    for name in SCHEMAS:
        pd.testing.assert_frame_equal(getattr(Validation(written), name), getattr(written, name))
    assert validate(written, [sample.bam], tmp_path / "2").summary["junctions"] == written.summary["junctions"]


def test_other_results_are_never_overwritten(sample, tmp_path):
    (tmp_path / "isoforms.tsv").write_text("from discover")
    with pytest.raises(InputError, match="is not from lrsplice validate"):
        validate(sample.gtf, [sample.bam], tmp_path)
    (tmp_path / "isoforms.tsv").rename(tmp_path / "validated.gtf")
    with pytest.raises(InputError, match="overwrite the input"):
        validate(tmp_path / "validated.gtf", [sample.bam], tmp_path)


def test_real_knockdown_shows_its_novel_junctions(shared, tmp_path):
    folder = shared / "data" / "sr-usp39-bams"
    result = validate(folder / "annotation.gtf.gz", sorted(folder.glob("*.bam")), tmp_path)
    assert {file["library"] for file in result.summary["short_reads"]} == {"reverse"}
    assert result.summary["junction_rate"] > 0.8
    strong = result.short_only[result.short_only.reads > 50]
    novel = {(171515866, 171517590, "+"), (219002, 224867, "-"), (230045, 231012, "-")}
    assert novel <= set(zip(strong.start, strong.end, strong.strand, strict=True))
