"""Finding and reading the long reads on which the coupling of modules is tested."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

import pandas as pd

from lrsplice.discover.molecules.copies import longest_copies
from lrsplice.interpret.modules.boundaries import Molecule
from lrsplice.interpret.modules.coupling import gene_rows, with_calls
from lrsplice.interpret.modules.survey import GeneBoundaries
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome, open_genome
from lrsplice.longreads.align.samples import made_alignments
from lrsplice.longreads.alignments import open_samples
from lrsplice.longreads.inspection import inspect_reads
from lrsplice.longreads.label_schemes import with_label_schemes
from lrsplice.longreads.run_folder import Inputs, group_samples
from lrsplice.longreads.samples import prepare_samples
from lrsplice.model.long_reads import Alignment, LongSample
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.output import scratch_folder
from lrsplice.runtime.output_lock import OutputLock, is_output
from lrsplice.runtime.progress import track
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

GENES_PER_TASK = 50


def coupling_table(
    study: Study, genes: Sequence[GeneBoundaries], reads: Inputs | None, genome: Path | str | None, executor: Executor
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
        samples = with_label_schemes(samples, None, None, None)
        tasks = [genes[i : i + GENES_PER_TASK] for i in range(0, len(genes), GENES_PER_TASK)]
        parts = track(executor.map(partial(_test_genes, samples, contigs), tasks), "Reading molecules", len(tasks))
        return with_calls([row for part in parts for row in part])


def _test_genes(
    samples: Sequence[LongSample], contigs: Mapping[str, str], genes: Sequence[GeneBoundaries]
) -> list[tuple]:
    rows = []
    with open_samples(samples) as source:
        for gene in genes:
            last, first = max(left.site for left, _, _ in gene.pairs), min(-right.site for _, right, _ in gene.pairs)
            found = source.fetch(contigs.get(gene.contig, ""), first)
            reads = takewhile(lambda read: read.start < last, found)  # noqa: B023
            usable = longest_copies(read._replace(bases="") for read in reads if _usable(read, gene))
            molecules = ((read.sample, Molecule.of(read.start, read.cigar)) for read in usable)
            rows += gene_rows(gene, molecules, len(samples))
    return rows


def _usable(read: Alignment, gene: GeneBoundaries) -> bool:
    antisense = read.tagged_strand == (1 if gene.strand == "-" else -1)
    return not (read.excluded or read.multimapped or read.other_parts or antisense)


def _given_reads(reads: Inputs, genome: Genome, scratch: Path) -> Inputs:
    """A folder of `discover` stands for the alignments that it made."""
    if isinstance(reads, Mapping):
        return reads
    if len(reads) == 1 and isinstance(OutputLock("discover", Path(reads[0])).earlier().options.get("reads"), dict):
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
    given = OutputLock("discover", folder).earlier().options.get("reads", {})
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
