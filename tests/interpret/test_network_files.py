import gzip

import pandas as pd
import pytest

from lrsplice.interpret.motifs.counting import read_peaks
from lrsplice.interpret.network.cohort import read_matrix
from lrsplice.interpret.network.gene_sets import read_gene_list, read_gmt
from lrsplice.interpret.network.interactions import read_interactions
from lrsplice.interpret.network.tables import write_gml
from lrsplice.runtime.errors import InputError

LINKS = "protein1 protein2 textmining combined_score\n9606.P1 9606.P2 0 900\n9606.P2 9606.P3 800 400\n"
INFO = '#string_protein_id\tpreferred_name\tprotein_size\tannotation\n9606.P1\tHBB\t147\t"Haem, beta\n'
INFO += "9606.P2\tHBA1\t142\tAlpha\n9606.P3\tFTL\t175\tFerritin\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="file.txt"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "HBB\tHBA1\n",
        "gene_a,gene_b\r\nHBB,HBA1\r\n",
        "HBB pp HBA1\n",
        "#node1\tnode2\tnode1_string_id\tcombined_score\nHBB\tHBA1\tx\t0.9\nHBB\tFTL\tx\t0.4\n",
        "#BioGRID Interaction ID\tOfficial Symbol Interactor A\tOfficial Symbol Interactor B\n103\tHBB\tHBA1\n",
    ],
)
def test_edge_lists(file, text):
    assert read_interactions([file(text)], 700).to_numpy().tolist() == [["HBB", "HBA1"]]


@pytest.mark.parametrize(
    ("ending", "separator"), [("min700.txt.gz", " "), ("onlyAB.tsv.gz", "\t"), ("csv.gz", ","), ("csv", ";")]
)
def test_strings_filtered_downloads(file, ending, separator):
    links = file(LINKS.replace(" ", separator), f"9606.protein.physical.links.v12.0.{ending}")
    file(INFO, "9606.protein.info.v12.0.txt.gz")
    assert read_interactions([links], 700).to_numpy().tolist() == [["HBB", "HBA1"]]


def test_string_downloads(file):
    links = file(LINKS, "9606.protein.links.detailed.v12.0.txt.gz")
    with pytest.raises(InputError, match="protein.info"):
        read_interactions([links], 700)
    assert len(read_interactions([file(INFO, "names.txt"), links], 400)) == 2
    file(INFO, "9606.protein.info.v12.0.txt.gz")
    assert read_interactions([links], 700).to_numpy().tolist() == [["HBB", "HBA1"]]
    with pytest.raises(InputError, match="several species"):
        read_interactions([file(LINKS + "10090.P1 10090.P2 0 900\n"), file(INFO, "names.txt")], 700)
    links.write_bytes(links.read_bytes()[:-12])
    with pytest.raises(InputError, match="truncated"):
        read_interactions([links], 700)


@pytest.mark.parametrize(
    "text",
    [
        "HBB\nFTL\n",
        "Gene\n\nHBB\nFTL\nHBB",
        "HBB, FTL",
        "Gene list of SF3B1\nHBB\nFTL\n",
        "HBB FTL\n",
        '"","x"\n"1","HBB"\n"2","FTL"\n',
        "gene\tlogFC\nHBB\t2\nFTL\t-1\n",
    ],
)
def test_gene_lists(file, text):
    assert read_gene_list(file(text)) == {"HBB": 1, "FTL": 1}


def test_weights(file):
    assert read_gene_list(file("Gene;Weight\nHBB;2,5\nFTL;1\n")) == {"HBB": 2.5, "FTL": 1}
    with pytest.raises(InputError, match="line 2"):
        read_gene_list(file("HBB\t2\nFTL\t-1\n"))


def test_gmt(file):
    assert read_gmt(file("A\t\tX\tY\tX\t\t\nB\thttp://b, c\tZ,1.0\n")) == {"A": ["X", "Y"], "B": ["Z"]}
    with pytest.raises(InputError, match="not in GMT"):
        read_gmt(file("A\tX\nB\tY\n"))


@pytest.mark.parametrize(
    "text",
    [
        "gene\ta\tb\nX\t1.5\t2\nY\t3\t4\n",
        "a\tb\nX\t1.5\t2\nY\t3\t4\n",
        '"a" "b"\n"X" 1.5 2\n"Y" 3 4\n',
        "Table 1\n\n;a;b\nX;1,5;2\nY;3;4\n",
        "Expression\tTPM\nGene ID\ta\tb\nX\t1.5\t2\nY\t3\t4\n",
    ],
)
def test_matrices(file, text):
    labels, values = read_matrix(file(text))
    assert labels.iloc[:, 0].tolist() == ["X", "Y"]
    assert values.to_dict("list") == {"a": [1.5, 3], "b": [2, 4]}


def test_peaks(file):
    peaks = read_peaks(file("track name=x\nchr1\t10\t20\tp\t0\t+\nchr1\t15\t3e+01\tp\t0\t.\n"))
    assert peaks == {("chr1", "+"): [(10, 30)], ("chr1", "-"): [(15, 30)]}
    with pytest.raises(InputError, match="line 2"):
        read_peaks(file("chr1\t10\t20\nchr1\t30\t20\n"))


def test_gml_keeps_text_as_text(tmp_path):
    nodes = pd.DataFrame({"id": [0, 1], "label": ['a" ] &', "β\n"], "p": [1e-7, None]})
    write_gml(tmp_path / "g.gml", nodes, pd.DataFrame({"source": [0], "target": [1]}))
    assert (tmp_path / "g.gml").read_text().splitlines()[2:5] == [
        '  node [ id 0 label "a&#34; ] &#38;" p 1.000000000E-07 ]',
        '  node [ id 1 label "&#946;&#10;" ]',
        "  edge [ source 0 target 1 ]",
    ]
