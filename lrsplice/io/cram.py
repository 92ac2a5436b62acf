"""Decoding CRAM with the user's genome, and with nothing else."""

import gzip
import hashlib
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pysam

from lrsplice.io.bam import build_index
from lrsplice.io.fasta_index import renamed_fasta
from lrsplice.io.files import damaged, last_bytes
from lrsplice.io.genome import Genome
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

CHECKSUMMED_BASES = 30_000_000
END_CONTAINER_BYTES = 38


def require_cram_end(path: Path) -> None:
    if b"\xe0EOF" not in last_bytes(path, END_CONTAINER_BYTES):
        raise damaged(path, "no end-of-file marker")


def cram_reference(
    path: Path,
    index: Path | None,
    header: pysam.AlignmentHeader,
    contigs: Mapping[str, str],
    genome: Genome,
    scratch: Path,
) -> tuple[Path, Path | None]:
    """The FASTA to decode `path` with, and the file's index (None if it is unsorted).

    htslib looks elsewhere, even on the network, for a contig that the FASTA lacks. So a file that could ask for
    one is refused before a record is decoded.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    index = index or build_index(path, Path(tempfile.mkdtemp(prefix="cram-", dir=scratch)))
    names = header.references
    used = set(names)
    if index:
        with gzip.open(index) as rows:
            used = {names[number] for row in rows if 0 <= (number := int(row.split()[0])) < len(names)}
    if missing := used - set(contigs.values()):
        raise InputError(
            f"{path} cannot be decoded with {genome}, which lacks {examples(sorted(missing))}. "
            "Give the genome that it was compressed against."
        )
    # htslib checks the bases itself, except where small contigs share a slice.
    checksums = {row["SN"]: row.get("M5") for row in header.to_dict()["SQ"]}
    budget = CHECKSUMMED_BASES
    for length, name in sorted((size, name) for name, size in genome.lengths.items() if contigs.get(name) in used):
        if (budget := budget - length) < 0:
            break
        expected = checksums[contigs[name]]
        if expected and hashlib.md5(genome.fetch(name, 0, length), usedforsecurity=False).hexdigest() != expected:
            raise InputError(
                f"{path} was compressed against another genome than {genome}: the bases of {name} differ. "
                "Give the genome that it was compressed against."
            )
    return renamed_fasta(genome.path, contigs, scratch), index
