import gzip

import pysam
import pytest
from tiny_reads import GENOME, fasta_text, write

from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import open_genome
from lrsplice.runtime.errors import InputError

TEXT = fasta_text()
FORMS = {
    "plain": TEXT,
    "soft-masked": TEXT.replace("A", "a").replace("G", "g"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + TEXT,
    "no last newline": TEXT.rstrip(),
    "blank lines": "\n" + TEXT.replace("\n", "\n\n"),
    "trailing spaces": TEXT.replace("\n", " \n"),
    "uneven lines": TEXT.replace("GATC", "GA\nTC"),
}


def contents(genome):
    return {name: genome.fetch(name, 0, length).decode() for name, length in genome.lengths.items()}


def save(folder, text, packing):
    path = write(folder / ("genome.fa.gz" if packing == "gzip" else "genome.fa"), text)
    if packing == "bgzip":
        pysam.tabix_compress(str(path), f"{path}.gz", force=True)
        path.unlink()
        return folder / "genome.fa.gz"
    return path


@pytest.mark.parametrize("packing", ["plain", "gzip", "bgzip"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bases_and_leaves_its_folder_alone(tmp_path, form, packing):
    path = save(tmp_path / "in", FORMS[form], packing)
    assert contents(open_genome(path, tmp_path / "scratch")) == GENOME
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("packing", ["plain", "bgzip"])
def test_a_true_index_is_used_in_place(tmp_path, packing):
    path = save(tmp_path, fasta_text({f"c{number}": GENOME["chr1"] for number in range(50)}), packing)
    pysam.faidx(str(path))
    assert open_genome(path, tmp_path / "scratch").path == path
    assert not (tmp_path / "scratch").exists()


@pytest.mark.parametrize("packing", ["plain", "bgzip"])
@pytest.mark.parametrize(
    "earlier",
    [fasta_text(width=70), TEXT.replace("chr1", "chr2"), fasta_text({"chr1": GENOME["chr1"]}), TEXT + ">x\nACGT\n"],
    ids=["rewrapped", "renamed", "contig added", "contig removed"],
)
def test_a_stale_index_is_ignored(tmp_path, earlier, packing):
    pysam.faidx(str(save(tmp_path, earlier, packing)))
    assert contents(open_genome(save(tmp_path, TEXT, packing), tmp_path / "scratch")) == GENOME


def test_ambiguity_codes_stay_and_the_outside_is_n(tmp_path):
    genome = open_genome(write(tmp_path / "g.fa", ">c\nacRYn\n"), tmp_path / "scratch")
    assert genome.fetch("c", -2, 7) == b"NNACRYNNN"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"chr1\tsource\texon\n", "not a FASTA"),
        (b">a\nACGT\n>a\nGGGG\n>b\nAC\n", "repeats the name a"),
        (b">a\nACGT\n>a\nGGGG\n", "repeats the name a"),
        (b">a\nACGT\n>b\n", "b has no bases"),
        (gzip.compress(TEXT.encode())[:-300], "truncated"),
        (gzip.compress((TEXT + "ACGT\n" * 100_000).encode())[:-30], "truncated"),
        (b">a\rACGT\r", "carriage returns"),
    ],
    ids=range(9),
)
def test_bad_genomes_are_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "g.fa").write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_genome(tmp_path / "g.fa", tmp_path / "scratch")


def test_bgzip_without_its_last_block_is_refused(tmp_path):
    path = save(tmp_path, TEXT, "bgzip")
    path.write_bytes(path.read_bytes()[:-28])
    with pytest.raises(InputError, match="truncated"):
        open_genome(path, tmp_path / "scratch")


def test_alternate_haplotypes_get_a_warning(tmp_path, caplog):
    open_genome(write(tmp_path / "g.fa", TEXT + ">chr6_GL000250v2_alt\nACGT\n"), tmp_path / "scratch")
    assert "alternate haplotypes (chr6_GL000250v2_alt)" in caplog.text


def test_contigs_match_by_name_then_by_alias():
    found = match_contigs(["1", "MT", "KI270706.1", "X", "spike"], ["chr1", "chrM", "chr1_KI270706v1_random", "X"], "f")
    assert found == {"1": "chr1", "MT": "chrM", "KI270706.1": "chr1_KI270706v1_random", "X": "X"}
    assert match_contigs(["1", "chr1"], ["chr1"], "f") == {"chr1": "chr1"}


@pytest.mark.parametrize(
    ("contigs", "known", "message"),
    [
        (["chrM"], ["M", "MT"], "cannot tell how chrM correspond to M, MT"),
        (["chrM", "M"], ["MT"], "cannot tell"),
        (["2L"], ["chr1"], r"none of its contigs \(2L\)"),
        ({"1": 10}, {"chr1": 11}, "1 has 10 bases against 11"),
    ],
)
def test_contigs_that_do_not_match_are_refused(contigs, known, message):
    with pytest.raises(InputError, match=message):
        match_contigs(contigs, known, "f")
