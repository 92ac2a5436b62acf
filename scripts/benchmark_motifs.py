"""Planted motifs and false calls, on the real introns of human chromosome 20.

    python scripts/benchmark_motifs.py [--shared ../shared] [--repeats 8]

Each repeat labels 100 internal exons more included, 100 more skipped and 600 unchanged. The labels are random, or
favour exons whose introns are long or rich in GC. Where UGCAUG is planted, 40% of the more included exons get it in
the 300 bases downstream. Last, an SF3B1-like cohort is simulated on 400 of the introns, and goes through all commands.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from simulator import Reference, transcript
from simulator.regulation import SETS, write_cassette_cohort

from lrsplice import api
from lrsplice.interpret.motifs.enrichment import compare_regions
from lrsplice.interpret.motifs.flanks import Locus, fetch
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.genome import Genome, open_genome
from lrsplice.model.transcript import Transcript, by_gene

LABELS = np.array(["included", "skipped"] * 100 + ["background"] * 600)


def internal_exons(annotation: Path) -> list[Locus]:
    """Every other one, of each gene's longest transcript."""
    exons = []
    for isoforms in by_gene(read_transcripts(annotation)).values():
        longest = max(isoforms, key=lambda t: len(t.exons))
        sign = -1 if longest.strand == "-" else 1
        sites = sign * np.unique([intron for t in isoforms for intron in t.introns])
        for i in range(0, len(longest.exons) - 2, 2):
            bounds = tuple(sorted(sign * at for exon in longest.exons[i : i + 3] for at in exon))
            exons.append(Locus(longest.contig, longest.strand, bounds, sites))
    return exons


def cryptic_acceptors(folder: Path, genome: Genome, exons: list[Locus], random: np.random.RandomState) -> None:
    """Each gene has a second acceptor at a real AG that the catalog lacks: 10 to 30 nt upstream if it is to gain."""
    isoforms: list[Transcript] = []
    for exon in sorted(exons, key=lambda exon: min(map(abs, exon.bounds))):
        first, donor, acceptor, last = exon.bounds[:4]
        number, bases = len(isoforms) // 2, fetch(genome, exon.contig, exon.strand, acceptor - 152, acceptor).bases
        distances = 150 - np.flatnonzero((bases[:-1] == 0) & (bases[1:] == 2))
        low, high = (10, 30) if SETS[number % 4] == "included" else (3, 150)
        distances = distances[(distances >= low) & (distances <= high)]
        clear = not isoforms or min(abs(first), abs(last)) > isoforms[-1].end
        if len(distances) and acceptor - donor > 300 and clear and number < 400:
            for name, site in (("in", acceptor - int(random.choice(distances))), ("out", acceptor)):
                blocks = [(a, b) if exon.strand == "+" else (-b, -a) for a, b in ((first, donor), (site, last))]
                isoforms.append(transcript(blocks, exon.strand, f"G{number}.{name}", f"G{number}"))
    reference = Reference(
        {"chr1": bytearray(genome.spliced(transcript([(0, isoforms[-1].end)], contig=exon.contig)))}, isoforms
    )
    sheet, catalog = write_cassette_cohort(folder, reference, 3, cryptic=True), Reference({}, isoforms[1::2])
    study = api.quantify(sheet, folder / "study", isoforms=catalog.write_gtf(folder / "genes.gtf"))
    result, fasta = api.test(study, "condition", method="dsr"), reference.write_genome(folder / "sf3b1.fa").path
    found = api.motifs(study, result, folder / "motifs", genome=fasta, event_type="alt3prime")
    print(
        f"SF3B1-like, of {len(isoforms) // 2} genes:",
        found.exons.groupby("dsr_set")["size"].agg(["size", "min", "max"]),
    )
    print(found.site_tests.drop(columns="comparison").to_string(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--repeats", type=int, default=8)
    arguments = parser.parse_args()
    data, random = arguments.shared / "data/human-chr20", np.random.RandomState(1)
    exons = [exon for exon in internal_exons(data / "annotation.gtf.gz") if exon.bounds[4] - exon.bounds[3] > 80]
    with tempfile.TemporaryDirectory() as temporary:
        genome = open_genome(data / "genome.fa.gz", Path(temporary))
        contig = exons[0].contig
        bases = genome.fetch(contig, 0, genome.lengths[contig])
        near = [bases[min(map(abs, e.bounds[2:4])) - 300 : max(map(abs, e.bounds[2:4])) + 300] for e in exons]
        biases = {
            "random": np.zeros(len(exons)),
            "GC-rich": np.array([(own.count(b"G") + own.count(b"C")) / len(own) for own in near]),
            "long introns": np.log([e.bounds[4] - e.bounds[1] for e in exons]),
        }
        plain = Reference({contig: bytearray(bases)}, []).write_genome(Path(temporary, "plain.fa"))
        print("labels\trepeats\twith_any_call\tcalls")
        for name, bias in biases.items():
            calls = []
            for _ in range(arguments.repeats):
                rows = random.choice(len(exons), len(LABELS), replace=False)
                # Regulated exons lie about one standard deviation above the others.
                rows = rows[np.argsort(-(bias[rows] / (bias.std() or 1) + random.normal(0, 1.4, len(rows))))]
                calls.append(
                    compare_regions(plain, [exons[i] for i in rows], {"c": LABELS}, {})[0]["significant"].sum()
                )
            print(name, len(calls), np.count_nonzero(calls), sum(calls), sep="\t")
        for strand in "+-":
            own, first, repeats = [exon for exon in exons if exon.strand == strand], 0, arguments.repeats // 4
            for repeat in range(repeats):
                chosen = [own[i] for i in random.choice(len(own), len(LABELS), replace=False)]
                reference = Reference({contig: bytearray(bases)}, [])
                for exon in chosen[:80:2]:
                    at = exon.bounds[3] + random.randint(10, min(300, exon.bounds[4] - exon.bounds[3]) - 6)
                    reference.plant(at if strand == "+" else -at - 6, b"TGCATG", strand, contig)
                planted = reference.write_genome(Path(temporary, f"planted{strand}{repeat}.fa"))
                best = compare_regions(planted, chosen, {"c": LABELS}, {})[0].iloc[0]
                found = best["hexamer"], best["set"], best["region"], best["significant"]
                first += found == ("UGCAUG", "included", "downstream_proximal", True)
                planted.path.unlink()
            print(f"planted on {strand}: first, on the right side and significant in {first} of {repeats}")
        cryptic_acceptors(Path(temporary), genome, exons, np.random.RandomState(1))


if __name__ == "__main__":
    main()
