"""molecules.parquet: the cell, haplotype and possible isoforms of each molecule that has a cell or a haplotype.

A molecule has one row for each isoform that it fits, or else one row for its gene. Each row group holds whole genes.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lrsplice.io.files import damaged

FILE = "molecules.parquet"
_NAME = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    {
        "molecule": pa.int64(),  # rises through the file
        "sample": _NAME,
        "cell": _NAME,  # its barcode, or empty
        "haplotype": pa.int8(),  # 1, 2, or 0 if it is not phased
        "phase_set": _NAME,
        "gene_id": _NAME,
        "transcript_id": _NAME,  # empty if it fits none
        "probability": pa.float32(),  # among the molecule's rows, given its whole sample
        "likelihood": pa.float32(),  # of the read under the isoform, relative to the molecule's other rows
    }
)


def read_molecules(path: Path) -> Iterator[pd.DataFrame]:
    """The rows, some genes at a time. Names are categories."""
    try:
        with pq.ParquetFile(path) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, SCHEMA.names, use_threads=False).to_pandas()
    except (OSError, pa.ArrowException) as error:
        raise damaged(path, error) from error


def cell_name(sample: str, barcode: str, samples: int) -> str:
    """As barcodes.tsv.gz has it. Libraries reuse barcodes, so among several samples each is marked with its own."""
    return barcode if samples == 1 else f"{sample}_{barcode}"
