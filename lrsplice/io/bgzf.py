"""The blocks of a BAM file, from a place that its index has given. ISA-L inflates them twice as fast as pysam."""

from collections.abc import Iterator
from pathlib import Path

from isal import igzip_lib

LARGEST_BLOCK = 1 << 16
READ_AT_ONCE = 4 * LARGEST_BLOCK


def blocks(path: Path, virtual_offset: int) -> Iterator[bytes]:
    """The file is open only while it is read, so any number of files can be followed side by side."""
    position, skip = divmod(virtual_offset, LARGEST_BLOCK)
    while True:
        with path.open("rb", buffering=0) as file:
            file.seek(position)
            data = memoryview(file.read(READ_AT_ONCE))
        if not data:
            return
        first = position
        # The size of a block, less one, is the last field of its 18-byte header.
        while 18 < (size := int.from_bytes(data[16:18], "little") + 1) <= len(data):
            try:
                block = igzip_lib.decompress(data[:size], igzip_lib.DECOMP_GZIP, bufsize=LARGEST_BLOCK)
            except igzip_lib.IsalError as error:  # type: ignore[misc]
                raise ValueError(error) from error
            yield block[skip:]
            data, position, skip = data[size:], position + size, 0
        if position == first:
            raise ValueError("a compressed block is incomplete")
