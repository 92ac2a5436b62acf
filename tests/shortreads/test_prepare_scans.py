"""Caching, pooling, library strand, and the checks of scans against a catalog and a genome."""

import os
import pickle
import shutil
from dataclasses import replace

import pysam
import pytest
from short_files import counts_of, record, scan_of, write_bam, write_star
from simulator import transcript, write_short_bam

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.shortreads import stored
from lrsplice.shortreads.scans import prepare_scans, short_read_evidence


def moved(transcripts, by):
    return [replace(t, exons=tuple((a + by, b + by) for a, b in t.exons)) for t in transcripts]


def test_unchanged_input_is_not_read_again(sample, tmp_path):
    bam = tmp_path / "a.bam"
    shutil.copy(sample.bam, bam)
    first, status = scan_of(tmp_path, bam), bam.stat()
    bam.write_bytes(b"\0" * status.st_size)
    os.utime(bam, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert counts_of(scan_of(tmp_path, bam, transcripts=sample.transcripts), sample.contig) == sample.counts
    write_short_bam(bam, sample.reference, sample.levels, 200, seed=5)
    assert scan_of(tmp_path, bam).fingerprint != first.fingerprint
    assert len(list((tmp_path / "scans").iterdir())) == 1


def test_stored_scans_are_input_and_are_versioned(sample, tmp_path, monkeypatch):
    first = scan_of(tmp_path, sample.bam)
    (path,) = (tmp_path / "scans").iterdir()
    assert scan_of(tmp_path / "other", path).fingerprint == first.fingerprint
    with pytest.raises(InputError, match="hold the same reads"):
        scan_of(tmp_path / "other", path, sample.bam)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="is a scan of version 2"):
        patch.setattr(stored, "VERSION", 1)
        scan_of(tmp_path / "other", path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated or damaged"):
        scan_of(tmp_path / "other", path)
    assert scan_of(tmp_path, sample.bam).fingerprint == first.fingerprint


def test_cram_needs_its_genome_and_gives_the_same_scan(sample, tmp_path):
    cram = tmp_path / "a.cram"
    pysam.view("-C", "-T", str(sample.genome.path), "-o", str(cram), str(sample.bam), catch_stdout=False)
    with pytest.raises(InputError, match="Give --genome"):
        scan_of(tmp_path, cram)
    assert scan_of(tmp_path, cram, genome=sample.genome).fingerprint == scan_of(tmp_path, sample.bam).fingerprint


def test_truncated_and_repeated_files_are_refused(sample, tmp_path):
    (tmp_path / "cut.bam").write_bytes(sample.bam.read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"cut\.bam is truncated"):
        scan_of(tmp_path, tmp_path / "cut.bam")
    with pytest.raises(InputError, match="is given 2 times"):
        prepare_scans({"a": [sample.bam], "b": [sample.bam]}, tmp_path, Executor(1))


@pytest.mark.parametrize("library", ["forward", "reverse", "unstranded"])
@pytest.mark.parametrize("clue", ["catalog", "genome", "tags"])
def test_library_strand_is_inferred(sample, tmp_path, library, clue):
    bam = write_short_bam(
        tmp_path / "a.bam", sample.reference, sample.levels, 300, library=library, xs_tag=clue == "tags"
    )
    known = {"catalog": {"transcripts": sample.transcripts}, "genome": {"genome": sample.genome}, "tags": {}}[clue]
    scan = scan_of(tmp_path, bam, **known)
    assert scan.library == library
    true = {(a, b, 0 if library == "unstranded" else strand) for a, b, strand in sample.counts}
    assert counts_of(scan, sample.contig).keys() <= true


def test_files_of_different_protocols_pool_in_any_order(sample, tmp_path, caplog):
    other = write_short_bam(tmp_path / "b.bam", sample.reference, sample.levels, 300, library="forward")
    alone = counts_of(scan_of(tmp_path, other, transcripts=sample.transcripts), sample.contig)
    one = scan_of(tmp_path, sample.bam, other, transcripts=sample.transcripts)
    (two,) = prepare_scans({"x": [other, sample.bam]}, tmp_path / "new", Executor(2), transcripts=sample.transcripts)
    summed = {key: n + alone.get(key, 0) for key, n in sample.counts.items()}
    assert counts_of(one, sample.contig) == counts_of(two, sample.contig) == summed
    assert (one.fingerprint, one.fragments, one.read_length) == (two.fingerprint, 5300, 75)
    assert "differ in strandedness" in caplog.text
    gene = sample.transcripts[0]
    assert one.coverage(gene.contig).fragments(*gene.exons[1], gene.strand) > 0
    assert one.coverage(gene.contig).fragments(*gene.exons[1], "+-"[gene.strand == "+"]) == 0


def test_strands_that_contradict_the_genes_are_flagged(sample, tmp_path, caplog):
    flipped = write_star(tmp_path / "a.tab", {(a, b, -s): n for (a, b, s), n in sample.counts.items()}, sample.contig)
    assert counts_of(scan_of(tmp_path, flipped, genome=sample.genome), sample.contig) == sample.counts
    assert "strands contradict the genes', and are reversed" in caplog.text
    mirrored = {replace(t, strand="+-"[t.strand == "+"]): 1.0 for t in sample.transcripts}
    bam = write_short_bam(tmp_path / "a.bam", sample.reference, mirrored, 300, library="unstranded")
    assert not scan_of(tmp_path, bam, transcripts=sample.transcripts).junctions(sample.contig).hint.any()
    assert "XS tags contradict" in caplog.text


def test_total_rna_beside_poly_a_is_flagged(sample, tmp_path, caplog):
    unspliced = {transcript([(t.start, t.end)], t.strand, contig=t.contig): 0.25 for t in sample.transcripts}
    total = write_short_bam(tmp_path / "total.bam", sample.reference, sample.levels | unspliced, 5000)
    prepare_scans({"a": [sample.bam], "b": [total]}, tmp_path, Executor(1), transcripts=sample.transcripts)
    assert "be wary of differences in intron retention" in caplog.text


def test_contigs_take_the_catalogs_names(sample, tmp_path):
    bare = sample.contig.removeprefix("chr")
    scan = scan_of(tmp_path, sample.bam, transcripts=[replace(t, contig=bare) for t in sample.transcripts])
    assert scan.contigs == [bare]
    assert counts_of(scan, bare) == sample.counts
    with pytest.raises(InputError, match=r"none of its contigs .* is in my\.gtf \(NC_1\)"):
        scan_of(tmp_path, sample.bam, transcripts=[replace(sample.transcripts[0], contig="NC_1")], catalog="my.gtf")


@pytest.mark.parametrize(("by", "cause"), [(137, "another genome build"), (10**7, "has only"), (1, "off by 1")])
def test_catalog_of_another_build_is_refused(sample, tmp_path, by, cause):
    with pytest.raises(InputError, match=cause):
        scan_of(tmp_path, sample.bam, transcripts=moved(sample.transcripts, by))


def test_files_of_another_build_or_region_are_refused(sample, tmp_path):
    bam = write_bam(tmp_path / "a.bam", [record("r", 0, 0, "9M30N9M", contig=sample.contig)], [(sample.contig, 10**7)])
    with pytest.raises(InputError, match="another genome build"):
        scan_of(tmp_path, bam, genome=sample.genome)
    with pytest.raises(InputError, match="another genome build"):
        scan_of(tmp_path, bam, sample.bam)
    with pytest.raises(InputError, match=r"a\.bam contributes nothing: none of its reads lies in a gene"):
        scan_of(tmp_path, bam, transcripts=sample.transcripts)


@pytest.mark.parametrize(("start", "end"), [(1, 0), (-1, 0), (0, 1), (-1, 1), (1, 1)])
@pytest.mark.parametrize("clue", ["transcripts", "genome"])
def test_off_by_one_table_reports_its_offset(sample, tmp_path, start, end, clue):
    counts = {(a + start, b + end, strand): n for (a, b, strand), n in sample.counts.items()}
    with pytest.raises(InputError, match=rf"a\.tab is off by 1.* \{-start:+d} at their starts and \{-end:+d} at"):
        scan_of(tmp_path, write_star(tmp_path / "a.tab", counts, sample.contig), **{clue: getattr(sample, clue)})


def test_leafcutter_with_bed_coordinates_is_corrected(sample, tmp_path, caplog):
    rows = [f"{sample.contig}:{a}:{b}:clu_1_{'.+-'[s]} {n}\n" for (a, b, s), n in sample.counts.items()]
    (tmp_path / "counts").write_text("".join(["sample\n", *rows]))
    assert counts_of(scan_of(tmp_path, tmp_path / "counts", genome=sample.genome), sample.contig) == sample.counts
    assert "one base off" in caplog.text


def test_a_slice_of_the_evidence_answers_as_the_whole(sample, tmp_path):
    evidence, (fingerprint,) = short_read_evidence([sample.bam], sample.genome, tmp_path, Executor(1))
    assert fingerprint == scan_of(tmp_path, sample.bam).fingerprint
    whole = evidence[sample.contig]
    for t in sample.transcripts:
        for start, end in t.introns:
            part = pickle.loads(pickle.dumps(whole.within(start, end + 4)))
            true, shifted = (part.support((start, end + step), t.strand) for step in (0, 4))
            assert (true, shifted) == tuple(whole.support((start, end + step), t.strand) for step in (0, 4))
            assert true.reads == sample.counts[start, end, int(f"{t.strand}1")] <= true.depth
            assert shifted.reads == 0 < shifted.expected()
            assert shifted.near_reads >= true.anchored == part.introns(t.strand)[start, end]
