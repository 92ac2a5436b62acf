"""Pairs of modules whose choices go together on the same long-read molecules."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.interpret.modules.boundaries import ModuleBoundary, Molecule
from lrsplice.interpret.modules.survey import GeneGates
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome, open_genome
from lrsplice.longreads.align.samples import made_alignments
from lrsplice.longreads.alignments import open_samples
from lrsplice.longreads.inspection import inspect_reads
from lrsplice.longreads.run_folder import Inputs, group_samples
from lrsplice.longreads.samples import prepare_samples
from lrsplice.model.long_reads import Alignment, LongSample
from lrsplice.runtime.claim import Claim, is_output
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output import scratch_folder
from lrsplice.runtime.progress import track
from lrsplice.stats.contingency import Tables, odds_ratio, stratified_test
from lrsplice.stats.multiple import benjamini_hochberg
from lrsplice.stats.status import TESTED
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

FEWEST_MOLECULES, FEWEST_PER_CHOICE = 20, 5
FDR, LEAST_ODDS = 0.05, 1.5
NULL_ODDS = 1.2  # what breaks can feign where their rate depends on the whole molecule's length
GENES_PER_TASK = 50
COLUMNS = (
    "gene_id gene_name contig strand first_module second_module exons_between molecules status first_choice "
    "second_choice both first_only second_only neither odds_ratio p_value isoforms_both"
).split()


def coupling_table(
    study: Study, genes: Sequence[GeneGates], reads: Inputs | None, genome: Path | None, executor: Executor
) -> pd.DataFrame | None:
    """Without `reads`, those that the study counted are used. None if there are no long reads."""
    counted, genome = study.path / "long_reads", genome or study.info.get("genome")
    if reads and not genome:
        raise InputError("Long reads need the genome that they are aligned to. Give --genome.")
    if not reads and not ("long" in study.platforms and is_output(counted) and genome and Path(genome).exists()):
        if "long" in study.platforms:
            log.info("To test the coupling of modules, give the long reads with --long-reads and --genome.")
        return None
    with scratch_folder() as scratch:
        opened = open_genome(Path(str(genome)), scratch)
        if not (inputs := _given_reads(reads, opened, scratch) if reads else _counted_reads(counted, opened, scratch)):
            return None
        contigs = match_contigs(set(study.genes["contig"]), opened.lengths.keys(), study.path, opened)
        samples = prepare_samples(inputs, opened, scratch, scratch, executor)
        tasks = [genes[i : i + GENES_PER_TASK] for i in range(0, len(genes), GENES_PER_TASK)]
        parts = track(executor.map(partial(_test_genes, samples, contigs), tasks), "Reading molecules", len(tasks))
        return with_calls([row for part in parts for row in part])


def with_calls(rows: list[tuple]) -> pd.DataFrame:
    table = pd.DataFrame([row + (None,) * (len(COLUMNS) - len(row)) for row in rows], columns=COLUMNS)
    table = table.astype(dict.fromkeys(COLUMNS[11:15], "Int64") | dict.fromkeys(COLUMNS[15:17], float))
    q = benjamini_hochberg(table["p_value"].to_numpy())
    table.insert(17, "q_value", q)
    # A few badly aligned reads can make two rare choices at once.
    strong = (table["odds_ratio"] >= LEAST_ODDS) & (table["both"].fillna(0).astype(int) >= FEWEST_PER_CHOICE)
    table.insert(18, "coupled", (q < FDR) & strong)
    table["status"] = table.pop("status")
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def gene_rows(gene: GeneGates, molecules: Iterable[tuple[int, Molecule]], samples: int) -> list[tuple]:
    """A row for each pair of modules, from each molecule and its sample's number."""
    gates = {(gate.module, gate.mirrored): gate for pair in gene.pairs for gate in pair[:2]}
    patterns: Counter[tuple] = Counter()
    for sample, molecule in molecules:
        sides = molecule, molecule.mirrored()
        patterns[sample, *(gate.read(sides[gate.mirrored]) for gate in gates.values())] += 1
    column, rows = {key: i for i, key in enumerate(gates, 1)}, []
    for left, right, exons in gene.pairs:
        counts, (i, j) = (
            np.zeros((len(left.names), len(right.names), samples), int),
            (column[left.module, False], column[right.module, True]),
        )
        for pattern, n in patterns.items():
            # Unspliced RNA retains every intron, so a molecule must be spliced between modules that lie apart.
            if pattern[i] and pattern[j] and (exons == 1 or pattern[i][1] != pattern[j][1]):
                counts[pattern[i][0], pattern[j][0], pattern[0]] += n
        if exons == 1 and left.retains and right.retains:
            counts[left.run_on] = counts[:, right.run_on] = 0
        if left.module > right.module:
            left, right, counts = right, left, counts.transpose(1, 0, 2)
        modules = (f"{gene.gene_id}_{gate.module + 1}" for gate in (left, right))
        head = gene.gene_id, gene.gene_name or None, gene.contig, gene.strand, *modules, exons
        rows.append((*head, int(counts.sum()), *_tested(counts, left, right, gene.isoforms)))
    return rows


def _tested(counts: np.ndarray, first: ModuleBoundary, second: ModuleBoundary, isoforms: list[str]) -> tuple:
    """Each common choice is set against the rest. The row shows the pair of choices that go together most."""
    total = counts.sum(axis=(0, 1))
    if total.sum() < FEWEST_MOLECULES:
        return ("too few molecules span both",)
    margins = counts.sum(axis=1), counts.sum(axis=0)
    common = [np.flatnonzero(own.sum(axis=1) >= FEWEST_PER_CHOICE) for own in margins]
    if min(map(len, common)) < 2:
        return ("one choice dominates",)
    i, j = (own.ravel() for own in np.meshgrid(*common, indexing="ij"))
    tables = Tables(counts[i, j], margins[0][i], margins[1][j], total[None])
    z, p = stratified_test(tables, 0, NULL_ODDS)
    if np.isnan(z).all():
        return ("no sample shows a choice in both",)
    best = np.lexsort((tables.first.sum(axis=1), -np.nan_to_num(z, nan=-np.inf).round(6)))[0]
    # Two choices mirror each other, and count as one test.
    tests = np.prod([1 if own.any(axis=1).sum() == 2 else len(kept) for own, kept in zip(margins, common, strict=True)])
    both, one, other = (int(own[best].sum()) for own in tables[:3])
    cells = both, one - both, other - both, int(total.sum()) - one - other + both
    names = ",".join(isoforms[k] for k in sorted(first.isoforms[i[best]] & second.isoforms[j[best]])) or None
    found = odds_ratio(tables)[best], min(1.0, tests * np.nanmin(p)), names
    return TESTED, first.names[i[best]], second.names[j[best]], *cells, *found


def _test_genes(samples: Sequence[LongSample], contigs: Mapping[str, str], genes: Sequence[GeneGates]) -> list[tuple]:
    rows = []
    with open_samples(samples) as source:
        for gene in genes:
            last, first = max(left.site for left, _, _ in gene.pairs), min(-right.site for _, right, _ in gene.pairs)
            found = source.fetch(contigs.get(gene.contig, ""), first)
            reads = takewhile(lambda read: read.start < last, found)  # noqa: B023
            molecules = ((read.sample, Molecule.of(read.start, read.cigar)) for read in reads if _usable(read, gene))
            rows += gene_rows(gene, molecules, len(samples))
    return rows


def _usable(read: Alignment, gene: GeneGates) -> bool:
    antisense = read.tagged_strand == (1 if gene.strand == "-" else -1)
    return not (read.excluded or read.multimapped or read.chimeric or antisense)


def _given_reads(reads: Inputs, genome: Genome, scratch: Path) -> Inputs:
    """A folder of `discover` stands for the alignments that it made."""
    if isinstance(reads, Mapping):
        return reads
    if len(reads) == 1 and isinstance(Claim("discover", Path(reads[0])).earlier().options.get("reads"), dict):
        return _counted_reads(Path(reads[0]), genome, scratch)
    files = []
    for path in map(Path, reads):
        own = sorted(path.glob("alignments/*.bam")) if (path / "assignments.tsv.gz").exists() else [path]
        if not own:
            raise InputError(f"{path} holds no alignments, as its reads came aligned. Give those files.")
        files += own
    return files


def _counted_reads(folder: Path, genome: Genome, scratch: Path) -> dict[str, list[Path]]:
    """By sample, the alignments that `discover` used for a sheet: those that it made, and those that came aligned."""
    given = Claim("discover", folder).earlier().options.get("reads", {})
    made = made_alignments(folder / "alignments")
    files, gone = {sample: [made[sample]] if sample in made else [] for sample in given}, []
    for sample, places in given.items():
        paths = [folder.resolve() / place for place in places]
        gone += [path for path in paths if not path.exists() and not files[sample]]
        present = [path for path in paths if path.exists()]
        for path, from_sequencer in group_samples({sample: present})[sample] if present else ():
            if (file := inspect_reads(path, genome, scratch, from_sequencer)) and file.aligned:
                files[sample].append(path)
    if gone or not all(files.values()):
        log.warning("Coupling is not tested: the reads have moved (%s). Give --long-reads.", examples(gone or files))
        return {}
    return files
