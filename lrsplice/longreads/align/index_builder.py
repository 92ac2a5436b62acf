"""Building an index file in a process of its own.

mappy holds the GIL for minutes while it builds, which would keep us from other work and from Ctrl-C, and makes Dask
restart its worker. And a new process can tell glibc to give back what the build frees, which halves its peak.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lrsplice.io.genome import Genome
from lrsplice.longreads.align import minimap
from lrsplice.longreads.align.index import Seeding
from lrsplice.runtime.errors import InputError

THRIFTY_MALLOC = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "65536"}
KILLED = "Indexing the genome was killed, probably for lack of memory."


@contextmanager
def building(genome: Genome, index: Path, seeding: Seeding, threads: int) -> Iterator[Callable[[], None]]:
    """Start to build `index`, or to check it if it exists, and yield a function that waits for the end."""
    arguments = genome.path, genome.index, genome, index, *seeding, threads
    command = [sys.executable, "-P", "-m", __name__, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | THRIFTY_MALLOC) as process:

        def wait() -> None:
            _, message = process.communicate()
            if process.returncode:
                raise InputError(message.strip() or KILLED)

        try:
            yield wait
        finally:
            process.kill()


def build(genome: Genome, seeding: Seeding, threads: int, index: Path) -> None:
    with building(genome, index, seeding, threads) as wait:
        wait()


if __name__ == "__main__":
    *files, saved = map(Path, sys.argv[1:5])
    length, window, threads = map(int, sys.argv[5:])
    try:
        with minimap.loaded_index(Genome(*files), saved, Seeding(length, window), threads, minimap.USUAL_MAX_INTRON):
            os._exit(0)  # freeing the index would take seconds
    except (InputError, OSError) as error:
        sys.exit(str(error))
