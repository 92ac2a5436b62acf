"""How dense minimap2's index is, and the layout of its files. minimap2 loads a truncated one without complaint."""

import os
import struct
from pathlib import Path
from typing import NamedTuple

from lrsplice.io.files import damaged, require_file
from lrsplice.io.genome import Genome
from lrsplice.runtime.errors import InputError

LARGE_GENOME = 500_000_000  # bases, whose dense index takes about as much memory as a human genome's sparse one
REBUILD = "Name an index file that does not exist yet, to have one built."


class Seeding(NamedTuple):
    """minimap2's k and w: of each `window` k-mers in a row, one is a seed."""

    length: int
    window: int


DENSE = Seeding(15, 5)  # of the splice preset
SPARSE = Seeding(14, 14)  # shorter seeds survive more errors, and far fewer different ones exist


def seeding_for(genome: Genome) -> Seeding:
    return SPARSE if sum(genome.lengths.values()) >= LARGE_GENOME else DENSE


def check_index_file(path: Path, wanted: Seeding) -> Seeding:
    """Refuse an index that is incomplete, split, or neither dense nor as `wanted`, without loading it."""
    require_file(path)
    with path.open("rb") as file:

        def number(code: str = "<I") -> int:
            return struct.unpack(code, file.read(struct.calcsize(code)))[0]

        if file.read(4) != b"MMI\2":
            raise InputError(f"{path} is not a minimap2 index. {REBUILD}")
        try:
            window, length, bucket_bits, contigs, flags = (number() for _ in range(5))
            found = Seeding(length, window)
            dense = length <= DENSE.length and window <= DENSE.window
            if not (dense or found == wanted) or flags & 3:  # compressed homopolymers, or no bases
                purpose = "this genome and aligner" if found == SPARSE else "spliced alignment"
                raise InputError(f"{path} (k={length}, w={window}) was not built for {purpose}. {REBUILD}")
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
    return found
