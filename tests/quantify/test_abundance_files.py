"""Other tools' reads per transcript. T1 has 1,000 bases and T2 3,000, and each has 500 reads."""

import pandas as pd
import pytest

from lrsplice import api
from lrsplice.runtime.errors import InputError

EXONS = {"ENST1": [(1001, 1500), (9001, 9500)], "ENST2": [(1001, 1500), (3001, 5000), (9001, 9500)]}
BY_LENGTH = 800 / (800 + 2800)  # T2's share of the molecules if the reads are short


@pytest.fixture
def share(tmp_path):
    """T2's share, from a file's name and its lines."""

    def quantified(name, *lines, gene="G", rename="{}", **columns):
        rows = (
            f'1\te\texon\t{start}\t{end}\t.\t+\t.\tgene_id "{gene}"; transcript_id "{rename.format(transcript)}";\n'
            for transcript, exons in EXONS.items()
            for start, end in exons
        )
        (tmp_path / "a.gtf").write_text("".join(rows))
        (tmp_path / name).write_text("".join(line.replace(" ", "\t").replace("~", " ") + "\n" for line in lines))
        sheet = pd.DataFrame({"sample": ["a"], "abundance": tmp_path / name, **columns})
        block = api.quantify(sheet, tmp_path / "study", isoforms=tmp_path / "a.gtf").whole("classic")
        assert block.matrix("psi")[0, 0] == pytest.approx(block.matrix("isoform_share")[1, 0], abs=1e-3)
        return float(block.matrix("psi")[0, 0])

    return quantified


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("counts_transcript.txt", ["TXNAME GENEID a", "ENST1 G 500", "ENST2 G 500"]),
        ("a.quant", ["tname len num_reads", "ENST1.4 1000 500", "ENST2.1 3000 500"]),
        ("x.tsv", ["#feature_id count", "ENST1 500", "ENST2 500", "__ambiguous 9000"]),
        ("x.tsv", ["#feature_id b a", "ENST1 1 500", "ENST2 2 500"]),
        ("OUT.transcript_grouped_counts.tsv", ["gene_id a", "ENST1 500", "ENST2 500"]),
        ("x.tsv", ["feature_id group_id count", "ENST1 a 500", "ENST2 b 7", "ENST2 a 500"]),
    ],
    ids=["Bambu", "oarfish", "IsoQuant", "IsoQuant's matrix", "IsoQuant's later matrix", "IsoQuant's linear"],
)
def test_long_reads_are_molecules(share, name, lines):
    assert share(name, *lines) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "lines",
    [
        ["Name Length EffectiveLength TPM NumReads", "ENST1.4 1000 800 1 500", "ENST2.12 3000 2800 1 500"],
        ["transcript_id gene_id effective_length expected_count", "ENST1 G 800 500", "ENST2 G 2800 500"],
    ],
    ids=["salmon on Ensembl", "RSEM"],
)
def test_short_reads_are_divided_by_length(share, lines):
    assert share("result", *lines) == pytest.approx(BY_LENGTH)


def test_a_table_that_could_be_either_needs_the_sheets_word(share):
    lines = "transcript_id a", "ENST1 500", "ENST2 500"
    with pytest.raises(InputError, match="x.tsv does not show whether.*abundance_reads"):
        share("x.tsv", *lines)
    assert share("x.tsv", *lines, abundance_reads="Long") == pytest.approx(0.5)
    assert share("x.tsv", *lines, abundance_reads="short") == pytest.approx(BY_LENGTH, abs=0.02)


def test_our_own_counts_are_molecules(share, tmp_path):
    (tmp_path / "summary.json").write_text("{}")
    assert share("counts.tsv", "transcript_id a", "ENST1 500", "ENST2 500") == pytest.approx(0.5)


def test_two_versions_of_a_transcript_are_not_matched(share):
    with pytest.raises(InputError, match="their versions differ"):
        share("a.quant", "tname len num_reads", "ENST1.4 1000 500", "ENST2.4 3000 500", rename="{}.3")


def test_a_placeholder_gene_and_a_comma_in_an_identifier(share):
    lines = "tname len num_reads", "ENST1,~v 1000 500", "ENST2,~v 3000 500"
    assert share("a.quant", *lines, gene="NA", rename="{}, v") == pytest.approx(0.5)
