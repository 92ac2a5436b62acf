"""A two-gene genome and error-free reads of it, for the tests of input handling."""

import gzip
import random

import pysam

EXONS = (1000, 1300), (1800, 2000), (2600, 2900)
CIGAR = "300M500N200M600N300M"


def random_bases(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def contig(seed):
    bases = list(random_bases(4000, seed))
    for (_, start), (end, _) in zip(EXONS, EXONS[1:], strict=False):
        bases[start : start + 6], bases[end - 6 : end] = "GTAAGT", "TTTCAG"
    return "".join(bases)


GENOME = {"chr1": contig(1), "chrM": contig(2)}


def mrna(name="chr1"):
    return "".join(GENOME[name][start:end] for start, end in EXONS)


def reverse(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def fasta_text(contigs=GENOME, width=60):
    return "".join(
        f">{name} a description\n" + "".join(bases[at : at + width] + "\n" for at in range(0, len(bases), width))
        for name, bases in contigs.items()
    )


def fastq_text(reads):
    return "".join(f"@{name}\n{bases}\n+\n{qualities(len(bases))}\n" for name, bases in reads.items())


def qualities(length):
    return ("5678:;<" * length)[:length]


def write_fastq(path, count=3, prefix=None):
    return write(path, fastq_text({f"{prefix or path.name}.{number}": mrna() for number in range(count)}))


def record(name, contig="chr1", cigar=CIGAR, bases=None, flag=0, start=1000, tags=()):
    return "\t".join(map(str, (name, flag, contig, start + 1, 60, cigar, "*", 0, 0, bases or mrna(), "*", *tags)))


def write_bam(path, records=None, lengths=None, index=False, program=None, reference=None):
    """SAM, BAM or CRAM, by the suffix of `path`."""
    lengths = dict.fromkeys(GENOME, 4000) if lengths is None else lengths
    text = "@HD\tVN:1.6\n" + "".join(f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in lengths.items())
    header = pysam.AlignmentHeader.from_text(text + (f"@PG\tID:aligner\tCL:{program}\n" if program else ""))
    mode = {".sam": "w", ".bam": "wb", ".cram": "wc"}[path.suffix]
    path.parent.mkdir(parents=True, exist_ok=True)
    with pysam.AlignmentFile(path, mode, header=header, reference_filename=reference and str(reference)) as out:
        for line in [record(f"{path.name}.{number}") for number in range(30)] if records is None else records:
            out.write(pysam.AlignedSegment.fromstring(line, header))
    if index:
        pysam.index(str(path))
    return path
