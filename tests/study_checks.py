"""Writing sheets and reading studies, for the tests of quantify."""

import pandas as pd

from lrsplice.io.annotation import write_gtf


def write_sheet(path, **columns):
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)
    return path


def write_catalog(path, transcripts):
    with path.open("w") as stream:
        write_gtf(stream, transcripts)
    return path


def frame(block, matrix):
    """A matrix of isoforms by their identifiers, or one of edges by (kind, start, end), 0-based."""
    if matrix.startswith("isoform"):
        index = block.isoforms["transcript_id"]
    else:
        index = pd.MultiIndex.from_arrays([block.edges["kind"], block.edges["start"] - 1, block.edges["end"]])
    return pd.DataFrame(block.matrix(matrix), index, block.samples).sort_index()


def contents(study):
    """The bytes of every result. The record of how it was made is none."""
    files = {*study.glob("*.*"), *study.glob("tables/**/*.parquet")} - {study / "lrsplice-quantify.json"}
    return {str(file.relative_to(study)): file.read_bytes() for file in files}
