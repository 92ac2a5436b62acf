"""The `primers` step: RT-PCR assays for chosen events and junctions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lrsplice.graph.sequence_search import SENSE, SequenceIndex
from lrsplice.interpret.primers.design import FLANKING, Assay, Band, Designer, Reaction
from lrsplice.interpret.primers.lookup import TargetLookup, junction_targets
from lrsplice.interpret.primers.options import ASSAYS, MAX_PRODUCT, TOP
from lrsplice.interpret.primers.picking import SEED, STRANDS, Template
from lrsplice.interpret.primers.targets import Target
from lrsplice.io.genome import Genome, open_genome
from lrsplice.io.tables import write_table
from lrsplice.model.coordinates import span_text
from lrsplice.model.transcript import Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import contents_repr
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import scratch_folder, staged_folder, writes
from lrsplice.runtime.progress import track
from lrsplice.store.results import Result

SPARE_ASSAYS = 3  # beyond those asked for, in case some amplify other genes
SOUND, NO_PRIMERS = "ok", "no primers meet the conditions"
PRIMER_COLUMNS = (
    "target gene_id rank design path forward reverse bands status score forward_tm reverse_tm forward_place "
    "reverse_place genomic_size other_genes"
).split()
BAND_COLUMNS = "target rank path isoform gene_id isoform_path size".split()
PROBE_COLUMNS = "target rank path probe tm".split()


class Primers(NamedTuple):
    """The tables that `primers` writes, each to the file of its name."""

    primers: pd.DataFrame
    bands: pd.DataFrame
    probes: pd.DataFrame

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(TOP, ASSAYS, MAX_PRODUCT)
@writes("primers", "source genome study", "primers.tsv")
def primers(
    source: Path | str | Result,
    out: Path | str | None = None,
    *,
    genome: Path | str | None = None,
    events: Sequence[str] = (),
    junctions: Sequence[str] = (),
    top: int = TOP.default,
    study: Path | str | None = None,
    assays: int = ASSAYS.default,
    max_product: int = MAX_PRODUCT.default,
    taqman: bool = False,
    threads: int = 1,
) -> Primers:
    """Design up to `assays` RT-PCR assays for each of `events` (identifiers) and `junctions` ("chr1:101-200").

    `source` is a result, a study, a discovery or a catalog. Given a result and nothing else, the `top` changing genes'
    best events are taken. `genome` is by default the study's. With `taqman`, each path also gets a probe.
    """
    opened = TargetLookup(source, study)
    names = list(dict.fromkeys(events)) if events or junctions else opened.best_events(top)
    if not (genome := genome or (opened.study.info.get("genome") if opened.study else None)):
        raise InputError(f"Primers for {source} need its sequences. Give --genome.")
    with scratch_folder() as scratch:
        sequences = open_genome(Path(genome), scratch)
        genes = opened.genes(sequences)
        listed = opened.event_targets(names, sequences) + junction_targets(junctions, genes, sequences)
        targets = list({target.name: target for target in listed}.values())
        designs = Executor(threads).map(partial(_candidates, sequences, assays, max_product, taqman), targets)
        found = list(zip(targets, track(designs, "Designing primers", len(targets)), strict=True))
        _add_other_genes(found, list(genes.values()), sequences)
    rows: tuple[list, list, list] = [], [], []
    for target, candidates in found:
        paths = list(target.paths)
        best = sorted(candidates, key=lambda assay: assay.rank(paths, taqman, max_product))[:assays]
        if not best:
            rows[0].append({"target": target.name, "gene_id": target.gene_id or None, "status": NO_PRIMERS})
        for rank, assay in enumerate(best, 1):
            verdict = {
                "status": "; ".join(assay.faults(paths, taqman)) or SOUND,
                "score": round(assay.score(max_product)),
            }
            for reaction in assay.reactions:
                key = target.name, rank, "all" if reaction.design == FLANKING else reaction.paths[0]
                rows[0].append(dict(zip(BAND_COLUMNS, key, strict=False)) | verdict | _described(target, reaction))
                rows[1].extend((*key, *band) for band in _all_bands(target, reaction))
                rows[2].extend((*key[:2], path, p.bases, round(p.tm, 1)) for path, p in reaction.probes.items())
    result = Primers(
        pd.DataFrame(rows[0], columns=PRIMER_COLUMNS).astype(dict.fromkeys(("rank", "score", "genomic_size"), "Int64")),
        pd.DataFrame(rows[1], columns=BAND_COLUMNS).astype({"size": "Int64"}),
        pd.DataFrame(rows[2], columns=PROBE_COLUMNS),
    )
    if out is not None:
        with staged_folder(Path(out)) as folder:
            for name, table in result._asdict().items():
                write_table(table, folder / f"{name}.tsv")
    return result


def _candidates(genome: Genome, count: int, longest: int, taqman: bool, target: Target) -> list[Assay]:
    designer = Designer(target, genome, longest, taqman)

    def finished(assays: list[Assay]) -> list[Assay]:
        for reaction in (reaction for assay in assays for reaction in assay.reactions if taqman):
            designer.add_probes(reaction)
        return assays

    assays = finished(designer.flanking()[: count + SPARE_ASSAYS])
    if all(assay.faults(list(target.paths), taqman) for assay in assays):
        assays += finished(designer.specific(count + SPARE_ASSAYS))
    return assays


def _add_other_genes(found: list[tuple[Target, list[Assay]]], genes: list[list[Transcript]], genome: Genome) -> None:
    """One pass over the catalog finds the genes in which both primers of a pair could prime."""
    reactions = [(target, r) for target, assays in found for assay in assays for r in assay.reactions]
    seeds = [turn(oligo.bases[-SEED:]) for _, r in reactions for oligo in r.pair for turn in STRANDS]
    if not seeds:
        return
    hits, primed = SequenceIndex(pd.Series(seeds)).find(genes, genome, SENSE), defaultdict(set)
    for record, gene in hits[["record", "gene"]].to_numpy().tolist():
        primed[record // 2].add(gene)
    for i, (target, reaction) in enumerate(reactions):
        forward, reverse = (oligo.bases for oligo in reaction.pair)
        isoforms = [t for gene in sorted(primed[2 * i] & primed[2 * i + 1]) for t in genes[gene]]
        reaction.elsewhere = [
            Band(t.id, t.gene_id, None, size)
            for t in isoforms
            if t.gene_id != target.gene_id
            for size in Template.of(t, genome).products(forward, reverse)
        ]


def _described(target: Target, reaction: Reaction) -> dict:
    contig = next(iter(target.paths.values()))[0].contig
    sizes = {path or "neither": reaction.sizes(path) for path in (*target.paths, None)}
    row = {
        "gene_id": target.gene_id or None,
        "design": reaction.design,
        "bands": "; ".join(f"{path} {','.join(map(str, own))}" for path, own in sizes.items() if own),
        "genomic_size": reaction.genomic_size,
        "other_genes": ",".join(dict.fromkeys(band.gene_id for band in reaction.elsewhere)) or None,
    }
    for name, oligo in reaction.pair._asdict().items():
        place = ",".join(span_text(*block) for block in oligo.blocks)
        row |= {name: oligo.bases, f"{name}_tm": round(oligo.tm, 1), f"{name}_place": f"{contig}:{place}"}
    return row


def _all_bands(target: Target, reaction: Reaction) -> Iterator[tuple]:
    """Every isoform of the gene, without a size if it gives no band; then those of other genes that do."""
    for path, isoforms in (*target.paths.items(), (None, target.others)):
        for t in isoforms:
            own = [band.size for band in reaction.bands if (band.isoform, band.path) == (t.id, path)]
            yield from ((t.id, t.gene_id or None, path, size) for size in own or (None,))
    yield from reaction.elsewhere
