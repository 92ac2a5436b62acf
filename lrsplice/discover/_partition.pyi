import numpy as np

from lrsplice.discover.junctions.polish import Splicing
from lrsplice.discover.reads import Reads

def read_strands(reads: Reads, library_strand: np.ndarray) -> np.ndarray: ...
def partition(reads: Reads, splicing: Splicing, strands: np.ndarray) -> list[tuple[int, np.ndarray]]: ...
def unspliced_piles(
    splicing: Splicing, taken: np.ndarray, strands: np.ndarray, isoform: np.ndarray, least: int
) -> list[np.ndarray]: ...
