"""Feed damaged files to lrsplice's own parsers: python scripts/fuzz_parsers.py --seconds 60 -o FOLDER

A parser must give a result or one of our errors. Any other exception, a numerical warning, a hang or runaway memory is
a finding, and its input is kept in FOLDER. An input depends only on the seed, the file's name and the round.
"""

import argparse
import faulthandler
import gzip
import logging
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from fuzz_seeds import Seed, write_seeds

from lrsplice.io.files import quiet_htslib
from lrsplice.runtime.errors import LrspliceError

HANG_SECONDS = 5  # of CPU, for a file of a few kilobytes
RUNAWAY_BYTES = 300 << 20
MEMORY_LIMIT = 3 << 30

NUMBERS = b"0 -1 1 0.5 1,5 1,500 1e9 1e400 -0 nan inf NA 2147483648 4294967296 99999999999999999999".split()
NUMBERS += [b"9" * 5000, "²".encode(), "٣".encode(), b"1_0"]
WORDS = [b"", b" ", b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"\n", b"\t", b"x" * 5000, b"null", b"[]", b"{}", *NUMBERS]
WORDS += [bytes([sign]) for sign in b"\"',;:|#=%.+-*>@~/\\"]
FIELDS = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\1", b"\1\0\0\0"]


class Trial(NamedTuple):
    name: str
    round: int
    content: bytes
    outcome: str  # "read", "refused", or the finding


def mutated(content: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        change = _bytes if b"\0" in content else chance.choice([_bytes, _token, _token, _token, _lines, _column])
        content = change(content, chance) or content[:1]
    if chance.random() < 0.05:
        content = gzip.compress(content, mtime=0)
        return _bytes(content, chance) if chance.random() < 0.5 else content
    return content


def _bytes(content: bytes, chance: random.Random) -> bytes:
    at = chance.randrange(len(content))
    before, size = content[:at], chance.choice([1, 2, 8, 64])
    return chance.choice(
        [
            before,
            before + content[at + size :],
            before + chance.choice(WORDS) + content[at:],
            before + chance.choice(FIELDS) + content[at + 4 :],
            *(before + bytes([content[at] ^ 1 << bit]) + content[at + 1 :] for bit in chance.sample(range(8), 3)),
        ]
    )


def _token(content: bytes, chance: random.Random) -> bytes:
    pattern, others = chance.choice([(rb"\d+", NUMBERS), (rb"[^\t\n]+", WORDS), (rb"\w+", WORDS), (rb"\W", WORDS)])
    if not (tokens := list(re.finditer(pattern, content))):
        return content
    old = chance.choice(tokens)
    new = chance.choice(tokens)[0] if chance.random() < 0.25 else chance.choice(others)
    if chance.random() < 0.15:
        return content.replace(old[0], new)[:200_000]
    return content[: old.start()] + new + content[old.end() :]


def _lines(content: bytes, chance: random.Random) -> bytes:
    lines = content.splitlines(keepends=True)
    at = chance.randrange(len(lines))
    choices = lines[:at] + lines[at + 1 :], lines[: at + 1] + lines[at:], lines[: at + 1], lines[at:]
    return b"".join(chance.choice([*choices, chance.sample(lines, len(lines))]))


def _column(content: bytes, chance: random.Random) -> bytes:
    rows = [line.split(b"\t") for line in content.split(b"\n")]
    at, word, kind = chance.randrange(max(map(len, rows))), chance.choice(WORDS), chance.randrange(3)
    for number, cells in enumerate(rows):
        if cell := cells[at : at + 1]:
            cells[at : at + 1] = ([], cell * 2, [word] if number else cell)[kind]
    return b"\n".join(map(b"\t".join, rows))


class Hang(BaseException):
    """Not an Exception, so that no parser catches it."""


def _interrupt(*_: object) -> None:
    raise Hang


def outcome(seed: Seed) -> str:
    """What becomes of the file as it is now."""
    before, handler = _peak_memory(), signal.signal(signal.SIGPROF, _interrupt)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(), quiet_htslib():
        warnings.simplefilter("error", RuntimeWarning)
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            seed.read(seed.path, Path(scratch))
            found = "read"
        except LrspliceError:
            found = "refused"
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next((frame for frame in reversed(frames) if "/lrsplice/" in frame.filename), frames[-1])
            found = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}: {str(error)[:100]!r}"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, handler)
    return "runaway memory" if _peak_memory() - before > RUNAWAY_BYTES else found


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def trials(seeds: list[Seed], rounds: Iterable[int], seed: int = 0) -> Iterator[Trial]:
    """Each round damages each file once, in place, and then restores it."""
    for number in rounds:
        for own in seeds:
            sound = own.path.read_bytes()
            content = mutated(sound, random.Random(f"{seed} {own.path.name} {number}"))
            own.path.write_bytes(content)
            found = outcome(own)
            own.path.write_bytes(sound)
            yield Trial(own.path.name, number, content, found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a pattern for the names of the files to damage")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    logging.disable()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    faulthandler.enable()
    tally: Counter[str] = Counter()
    # After a crash or a hang in compiled code, this folder stays, with the input that caused it.
    with tempfile.TemporaryDirectory(prefix="current-", dir=options.out) as folder:
        seeds = [seed for seed in write_seeds(Path(folder)) if re.search(options.only, seed.path.name)]
        if not seeds:
            parser.error(f"no file's name matches {options.only}")
        end = time.process_time() + options.seconds
        for trial in trials(seeds, count(), options.seed):
            faulthandler.dump_traceback_later(20 * HANG_SECONDS, exit=True)
            kind = trial.outcome.partition(": ")[0]
            if kind not in ("read", "refused", *tally):
                (kept := options.out / f"{options.seed}-{trial.round}-{trial.name}").write_bytes(trial.content)
                print(f"{kept.name}: {trial.outcome}", flush=True)
            tally[kind] += 1
            if time.process_time() > end:
                break
    total, read, refused = tally.total(), tally.pop("read", 0), tally.pop("refused", 0)
    print(f"{total:,} inputs from {len(seeds)} files: {read:,} read, {refused:,} refused, {tally.total():,} findings.")
    sys.exit(bool(tally))


if __name__ == "__main__":
    main()
