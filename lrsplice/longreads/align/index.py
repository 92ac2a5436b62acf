"""The layout of minimap2's index files. minimap2 itself loads a truncated one without complaint."""

import os
import struct
from pathlib import Path

from lrsplice.io.files import damaged, require_file
from lrsplice.runtime.errors import InputError

SEED_LENGTH, SEED_WINDOW = 15, 5  # of the splice preset
REBUILD = "Name an index file that does not exist yet, to have one built."


def check_index_file(path: Path) -> None:
    """Refuse an index that is incomplete, split, or too sparse for spliced alignment, without loading it."""
    require_file(path)
    with path.open("rb") as file:

        def number(code: str = "<I") -> int:
            return struct.unpack(code, file.read(struct.calcsize(code)))[0]

        if file.read(4) != b"MMI\2":
            raise InputError(f"{path} is not a minimap2 index. {REBUILD}")
        try:
            window, length, bucket_bits, contigs, flags = (number() for _ in range(5))
            if length > SEED_LENGTH or window > SEED_WINDOW or flags & 3:  # compressed homopolymers, or no bases
                raise InputError(f"{path} (k={length}, w={window}) was not built for spliced alignment. {REBUILD}")
            bases = 0
            for _ in range(contigs):
                file.seek(number("B"), os.SEEK_CUR)  # the name
                bases += number()
            for _ in range(1 << bucket_bits):
                file.seek(8 * number(), os.SEEK_CUR)  # positions
                file.seek(16 * number(), os.SEEK_CUR)  # the hash table
        except struct.error as error:
            raise damaged(path, "it ends among the seeds") from error
        surplus = path.stat().st_size - file.tell() - 4 * ((bases + 7) // 8)
    if surplus < 0:
        raise damaged(path, "it ends among the bases")
    if surplus:
        raise InputError(f"{path} is split into parts, which gives wrong mapping qualities. {REBUILD}")
