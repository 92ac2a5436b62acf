import numpy as np

from lrsplice.discover._positions import Coverage
from lrsplice.discover.junctions.polish import IntronChain, Splicing
from lrsplice.discover.reads import Reads
from lrsplice.model.transcript import Chain, Interval

def oriented(intervals: tuple[Interval, ...], strand: int) -> tuple[Interval, ...]: ...

class Group:
    chain: Chain
    reads: int
    index: int
    span: Interval
    def __init__(self, chain: Chain, reads: int, index: int = -1, span: Interval = (0, 0)) -> None: ...

class Locus:
    members: np.ndarray
    ends: np.ndarray  # with the fields of ReadEnds in _locus.pxd
    strand: int
    unspliced: int
    chains: list[IntronChain]
    groups: list[Group]
    group_of: dict[Chain, Group]
    carriers: dict[Interval, list[tuple[Group, int]]]
    support: dict[Interval, int]
    coverage: Coverage
    sample_reads: list[int]
    def __init__(self, reads: Reads, splicing: Splicing, members: np.ndarray, strand: int) -> None: ...
    def reads_with(self, index: int) -> int: ...
    def commonest_sample(self, groups: list[Group]) -> tuple[int, int]: ...
    def containers(self, group: Group) -> list[tuple[Group, int]]: ...
