import logging

from tiny_reads import fasta_text, mrna, record, write, write_bam

from lrsplice import api
from lrsplice.draw.style import _report_missing_letters, figure_bytes, new_figure


def test_discovery_writes_no_formula_and_reads_its_names_back(tmp_path):
    reads = write_bam(tmp_path / "a.bam", [record(f"=cmd{i}", bases=mrna()) for i in range(9)])
    genome = write(tmp_path / "genome.fa", fasta_text())
    found = api.discover({"=1+1": [reads]}, genome, tmp_path / "out", report=False)
    assert (found.path / "counts.tsv").read_text().startswith("transcript_id\t'=1+1\n")
    assert list(found.counts) == ["=1+1"]
    assert next(found.assignments())[:2] == ("=cmd0", "=1+1")


def test_letters_that_no_font_has_give_one_plain_warning(caplog, recwarn):
    _report_missing_letters.cache_clear()
    figure = new_figure(2, 2)
    figure.suptitle("对照\U00013000")
    for kind in "svg", "png", "pdf":
        figure_bytes(figure, kind)
    assert not recwarn.list
    assert [record.levelno for record in caplog.records if "font" in record.message] == [logging.WARNING]
