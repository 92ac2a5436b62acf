"""A small, sound file of each format that lrsplice parses itself, and the call that reads it."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pysam
from simulator import build_reference, transcript, write_short_bam
from simulator.arrays import write_cel

from lrsplice.cells.cell_table import read_cell_table
from lrsplice.differential.consequences import read_domains
from lrsplice.discover.peaks import read_end_peaks
from lrsplice.exchange.exports.formats import write_gff3
from lrsplice.exchange.imports.conversion import import_result
from lrsplice.exchange.imports.samples import read_groups
from lrsplice.interpret.motifs.counting import read_peaks
from lrsplice.interpret.network.cohort import read_matrix
from lrsplice.interpret.network.gene_sets import read_gene_list, read_gmt
from lrsplice.interpret.network.interactions import read_interactions
from lrsplice.io.annotation import read_transcripts, write_bed12, write_gtf
from lrsplice.io.genome import open_genome
from lrsplice.io.sheet import read_sheet
from lrsplice.longreads.sample_labels import count_labels
from lrsplice.longreads.unaligned import read_fastx
from lrsplice.quantify.abundance import catalog_rows, read_abundances
from lrsplice.quantify.arrays.cel import read_cel
from lrsplice.quantify.arrays.probes import read_probes
from lrsplice.quantify.arrays.sources import read_intensities
from lrsplice.runtime.executor import Executor
from lrsplice.shortreads.scans import pooled_scans
from lrsplice.store.results import read_result

EXONS = [(1000, 1200), (1500, 1600), (2000, 2400)]
ISOFORMS = [transcript(EXONS, "+"), transcript(EXONS[::2], "+"), transcript([(3000, 3200), (3500, 3900)], "-")]
INTRONS = [(1200, 1500, "+", 30), (1200, 2000, "+", 1250), (1600, 2000, "+", 28), (3200, 3500, "-", 4)]
RMATS_TITLES = (
    "ID GeneID geneSymbol chr strand exonStart_0base exonEnd upstreamES upstreamEE downstreamES downstreamEE ID "
    "IJC_SAMPLE_1 SJC_SAMPLE_1 IJC_SAMPLE_2 SJC_SAMPLE_2 PValue FDR IncLevel1 IncLevel2 IncLevelDifference"
)


class Seed(NamedTuple):
    """`read` takes the file, which lies among the others that it needs, and an empty folder to write to."""

    path: Path
    read: Callable[[Path, Path], object]


def write_seeds(folder: Path) -> list[Seed]:
    makers = _annotations, _short_reads, _sheets, _arrays, _sequences, _lists, _imported
    return [seed for make in makers for seed in make(folder)]


def _table(path: Path, *rows: str) -> Path:
    """In `rows`, a space divides cells and a tilde stands for a space."""
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(row.replace(" ", "\t").replace("~", " ") + "\n" for row in rows))
    return path


def _seeds(read: Callable[[Path], object], *paths: Path) -> list[Seed]:
    return [Seed(path, lambda file, _: read(file)) for path in paths]


def _annotations(folder: Path) -> list[Seed]:
    paths = []
    for name, write in {"genes.gtf": write_gtf, "genes.gff3": write_gff3, "genes.bed": write_bed12}.items():
        write(text := io.StringIO(), ISOFORMS)
        paths.append(folder / name)
        paths[-1].write_text(text.getvalue())
    return _seeds(read_transcripts, *paths)


def _short_reads(folder: Path) -> list[Seed]:
    def read(path: Path, scratch: Path) -> object:
        scans = pooled_scans([path], scratch, Executor(1), transcripts=ISOFORMS)
        return [(contig, scan.junctions(contig), scan.coverage(contig)) for scan in scans for contig in scan.names]

    bam = write_short_bam(folder / "short.bam", build_reference(ISOFORMS), dict.fromkeys(ISOFORMS, 1), 40)
    pooled_scans([bam], folder / "scans", Executor(1))
    star = (f"chr1 {a + 1} {b} {' +-'.index(s)} 1 0 {n} 2 30" for a, b, s, n in INTRONS)
    bed12 = (f"chr1 {a - 20} {b + 35} J {n} {s} 0 0 255,0,0 2 20,35 0,{b - a + 20}" for a, b, s, n in INTRONS)
    counts = (f"chr1:{a}:{b + 1}:clu_1_{s} {n} {n + 1}" for a, b, s, n in INTRONS)
    paths = (
        _table(folder / "SJ.out.tab", *star),
        _table(folder / "junctions12.bed", *bed12),
        _table(folder / "junctions6.bed", *(f"chr1 {a} {b} . {n} {s}" for a, b, s, n in INTRONS)),
        _table(folder / "perind.counts", "chrom a b", *counts),
        next((folder / "scans").glob("*.scan")).rename(folder / "short.scan"),
    )
    return [Seed(path, read) for path in paths]


def _sheets(folder: Path) -> list[Seed]:
    def abundances(path: Path) -> object:
        reads, _, lengths = read_abundances(path, ["a"])
        return reads.iloc[catalog_rows(path, reads, pd.Index(["t1", "t2", "t3"]))], lengths

    rows = "001 control 0.5 SJ.out.tab", "wt-2 control 1.25 junctions6.bed", "kd treated 12 short.bam"
    sheet = _table(folder / "sheet.tsv", "sample condition dose short_reads", *rows)
    pd.read_table(sheet, dtype=str).to_excel(folder / "sheet.xlsx", index=False)
    rows = "t1 700 512.5 10.5 1530.25", "t2 600 412.125 0 0", "t3 1600 1412.5 3.25 12"
    salmon = _table(folder / "quant.sf", "Name Length EffectiveLength TPM NumReads", *rows)
    counts = _table(folder / "counts.tsv", "transcript_id a b", "t1 1530 2.5", "t2 0 7", "t3 12 1")
    matrix = _table(folder / "matrix.tsv", "gene a b c", "HBB 1530.5 0.25 3", "FTL 4 NA 0.125", "TP53 7 8 9.5")
    return [
        *_seeds(read_sheet, sheet, folder / "sheet.xlsx"),
        *_seeds(read_groups, _table(folder / "groups.txt", "a.bam wt", "b.bam wt", "c.bam ko")),
        *_seeds(
            abundances, salmon, counts, _table(folder / "a.quant", "tname len num_reads", "t1 700 5.5", "t2 600 1")
        ),
        *_seeds(abundances, _table(folder / "linear.tsv", "#feature_id group_id count", "t1 a 5", "t2 b 1", "t2 a 3")),
        *_seeds(read_matrix, matrix),
    ]


def _arrays(folder: Path) -> list[Seed]:
    cels = (write_cel(folder / f"{kind}.CEL", np.arange(12.0) + 100, 4, kind) for kind in ("text", "binary", "calvin"))
    rows = "7 chr1 1101 1125 +", "8 chr1 1501 1525 +", "9 chr1 3001 3025 -"
    blocks = "7 0 1 chr1 1189-1200,1501-1513", "8 1 1 --- ---", "9 2 1 chr1 3001-3025"
    headers = "#%chip_type=Sim-1", "#%pgf_format_version=1.0", "#%header2=  probe_id type probe_sequence"
    probes = (
        _table(folder / "probes.tsv", "probe_id seqname start stop strand", *rows),
        _table(folder / "blocks.tsv", "probe_id probe_x probe_y seqname alignments", *blocks),
        _table(folder / "probes.bed", *(f"chr1 {a} {a + 413} p{a} 0 - 0 0 0 2 12,13, 0,400," for a in (1100, 1200))),
        _table(folder / "probes.fa", ">probe:Sim-1:7_at:3:1;~Antisense;", "ACGTAC", ">probe:Sim-1:7_at:2:0;", "GGTA"),
        _table(folder / "probes.pgf", *headers, "1 main", " 1", "  7 pm:st ACGT", "  8 mm:st AGGT"),
    )
    table = _table(folder / "intensities.tsv", "probe_id A B", "7 1530.5 200", "8 90 2100.25", "9 64 71")
    return [
        *_seeds(read_cel, *cels),
        *_seeds(read_probes, *probes),
        *_seeds(lambda path: list(read_intensities(path, ["A", "B"])), table),
    ]


def _sequences(folder: Path) -> list[Seed]:
    def read(path: Path, scratch: Path) -> object:
        genome = open_genome(path.with_suffix(".fa") if path.suffix == ".fa" else path.with_suffix(""), scratch)
        return {name: genome.fetch(name, 0, length) for name, length in genome.lengths.items()}

    fasta = _table(folder / "genome.fa", ">chr1~first", "ACGTACGTAC", "GGGTTTAAAC", "AC", ">chr2", "TTGACCAGTA", "CCA")
    pysam.faidx(str(fasta))
    fastq = _table(folder / "reads.fq", "@a pt:i:30 pa:B:i,1,2", "ACGUAC", "+", "IIIIII", "@b", "GGTA", "+", "5555")
    rows = (
        "@a runid=r barcode=barcode01",
        "ACGT",
        "+",
        "IIII",
        "@b RG:Z:r_m@v5_barcode02 al:Z:lung",
        "GGTA",
        "+",
        "5555",
    )
    return [
        Seed(fasta, read),
        Seed(Path(f"{fasta}.fai"), read),
        *_seeds(lambda path: list(read_fastx(path)), fastq),
        *_seeds(lambda path: sorted(count_labels(path, True, None).items()), _table(folder / "mixed.fq", *rows)),
    ]


def _cells(path: Path) -> object:
    return read_cell_table(path, pd.DataFrame({"sample": "s", "cell": ["ACGTACGTACGT", "TTGCATTGCAAC"]}), ["s"])


def _lists(folder: Path) -> list[Seed]:
    domains = "chr1 1010 1550 Kinase 0 + 0 0 0 2 190,50 0,490", "chr1 2010 2100 Zinc~finger 0 + 0 0 0 1 90 0"
    peaks = "chr1 1010 1050 p1 0 +", "chr1 2010 2100 p2 0 -", "chr2 1500 1600 p3 0 +"
    links = "node1 node2 combined_score", "HBB HBA1 0.9", "HBB FTL 0.4", "TP53 MDM2 0.999"
    string = "protein1~protein2~combined_score", "9606.P1~9606.P2~900", "9606.P2~9606.P1~900"
    names = _table(folder / "protein.info.txt", "#string_protein_id preferred_name", "9606.P1 HBB", "9606.P2 HBA1")
    pathways = "Heme~uptake http://a HBB HBA1 FTL", "Repair none TP53 MDM2", "Iron none FTL FTH1 TFRC HBB"
    return [
        *_seeds(
            read_end_peaks, _table(folder / "cage.bed", "chr1 1000 1020 p1 30 + 1010 1011", "chr1 2100 2101 . 9 -")
        ),
        *_seeds(read_domains, _table(folder / "domains.bed", *domains)),
        *_seeds(_cells, _table(folder / "cells.tsv", "barcode cell_type", "ACGTACGTACGT-1 T", "TTGCATTGCAAC-1 B")),
        *_seeds(read_peaks, _table(folder / "peaks.bed", *peaks)),
        *_seeds(read_gmt, _table(folder / "pathways.gmt", *pathways)),
        *_seeds(read_gene_list, _table(folder / "query.txt", "HBB", "FTL", "TP53")),
        *_seeds(read_gene_list, _table(folder / "weights.tsv", "gene weight", "HBB 2.5", "FTL 1", "TP53 0.5")),
        *_seeds(lambda path: read_interactions([path], 700), _table(folder / "links.tsv", *links)),
        *_seeds(lambda path: read_interactions([path, names], 700), _table(folder / "protein.links.txt", *string)),
    ]


def _imported(folder: Path) -> list[Seed]:
    exon = "chr1 + 1500 1600 1000 1200 2000 2400"
    junctions = "chr1:1200:1501:clu_1_+", "chr1:1200:2001:clu_1_+"
    place, first, second = "group_id chrom start end strand gene_name", "g1 chr1 1200 1501 + G", "g1 chr1 1200 2001 + G"
    tables = {
        "rmats/SE.MATS.JC.txt": (
            RMATS_TITLES,
            f'1 "G" "Gene" {exon} 1 90,70 10,30 10,30 90,70 1e-5 1e-4 0.9,0.7 0.1,0.3 0.6',
            f'2 "G" "Gene" {exon.replace("1600", "1650")} 2 9,0 1,0 1,3 9,7 0.5 0.75 0.9,NA 0.1,0.3 0.7',
        ),
        "leafcutter/cluster_significance.txt": (
            "cluster status loglr df p p.adjust genes",
            "chr1:clu_1_+ Success 9.5 1 0.0001 0.001 G",
            "chr1:clu_2_+ Not~enough~valid~samples NA NA NA NA NA",
        ),
        "leafcutter/effect_sizes.txt": (
            "intron logef ko wt deltapsi",
            f"{junctions[0]} -1 0.8 0.2 -0.6",
            f"{junctions[1]} 1 0.2 0.8 0.6",
        ),
        "majiq/voila.tsv": (
            "gene_id lsv_id mean_dpsi_per_lsv_junction probability_changing ko_mean_psi wt_mean_psi seqid strand "
            "junctions_coords ir_coords",
            "G G:s:1 0.0;0.5;-0.5 0.0;0.96;0.99 0.1;0.2;0.7 0.1;0.7;0.2 chr1 + 1200-1501;1200-2001 1201-1500",
            "G G:t:2 0.1;-0.1 0.2;0.2 0.5;0.5 0.6;0.4 chr1 + 1200-2001;1600-2001 ",
        ),
        "mntjulip/diff_spliced_groups.txt": (
            "group_id chrom loc strand llr p_value q_value",
            "g1 chr1 1200 + 9 0.01 0.1",
        ),
        "mntjulip/diff_spliced_introns.txt": (f"{place} psi(a) psi(b)", f"{first} 0.5 0.1", f"{second} 0.5 0.9"),
        "mntjulip/group_data.txt": (
            f"{place} psi_values(a) psi_values(b)",
            f"{first} 0.4,0.6 0.1,0.1",
            f"{second} 0.6,0.4 0.9,0.9",
        ),
    }
    paths = [_table(folder / name, *rows) for name, rows in tables.items()]
    (folder / "result").mkdir()
    import_result(folder / "leafcutter", result := folder / "result/r.tsv")
    return [
        *_seeds(lambda path: import_result(path.parent, isoforms=folder / "genes.gtf"), *paths),
        *_seeds(lambda _: read_result(result), result, result.with_suffix(".json")),
    ]
