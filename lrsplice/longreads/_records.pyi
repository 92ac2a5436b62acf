import pysam

from lrsplice.model.long_reads import Alignment, LabelScheme

class RecordReader:
    position: int
    pending: bytearray
    finished: bool
    def __init__(self, sample: int, scheme: LabelScheme | None, reach: int) -> None: ...
    def from_pysam(self, record: pysam.AlignedSegment) -> Alignment | None: ...
    def from_block(self, block: bytes, contig: int) -> list[Alignment]: ...
