"""The events and junctions that `primers` is asked about, looked up in a result, a study or a catalog."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast

from lrsplice.graph.assign import assign_junctions
from lrsplice.graph.build import build_graph
from lrsplice.graph.events import find_events
from lrsplice.interpret.primers.targets import Target, event_target, junction_target
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.io.places import parse_place
from lrsplice.io.reference import read_on_genome
from lrsplice.model.coordinates import span_text, zero_based
from lrsplice.model.graph import Event, SpliceGraph
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.model.transcript import Junction, Transcript, by_gene
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.store import catalog_file
from lrsplice.store.opening import open_output
from lrsplice.store.results import Result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

GT_AG = b"GTAG", b"CTAC"  # on either strand


class TargetLookup:
    """A result table with its study, a study, or a catalog."""

    def __init__(self, source: Path | str | Result, study: Path | str | None) -> None:
        opened = open_output(source, study)
        self.path = source  # for messages
        self.result = opened if isinstance(opened, Result) else None
        self.study = self.result.study if self.result else opened if isinstance(opened, Study) else None
        self.catalog = catalog_file(self.study or cast(Path, source))
        if self.catalog.is_dir():
            raise InputError(f"{source} holds no isoforms, which primers need. Run quantify with --isoforms.")

    def best_events(self, count: int) -> list[str]:
        """The changing events of the result, one for each gene. For isoforms, the first event of the gene's switch."""
        if not self.result:
            raise InputError(
                f"Choose what to amplify in {self.path}, with --event or --junction, or give a result table."
            )
        kind, switches = self.result.kind, self.result.part("switches")
        if kind == "intron" or (kind == "isoform" and switches is None):
            raise InputError(f"{self.path} lists no events. Test with --method paths, or use --event or --junction.")
        table = self.result.table[self.result.table["changing"]].drop_duplicates("gene_id")
        if table.empty:
            raise InputError(f"No event of {self.path} is changing. Choose some with --event.")
        if kind != "isoform" or switches is None:
            return table["event_id"][:count].tolist()
        # Splicing events come before the choices of TSS and poly(A) site, which have no junction to amplify across.
        types = switches["event_types"].fillna("").astype(str)
        listed = switches[(types != "") & ~types.str.startswith(("alternative_tss", "alternative_polya"))]
        first = {gene: events.split(",")[0] for gene, events in zip(listed["gene_id"], listed["events"], strict=True)}
        genes = table["gene_id"][:count].tolist()
        if not any(gene in first for gene in genes):
            raise InputError(f"No event tells apart the switching isoforms of {self.path}. Use --event or --junction.")
        if bare := [gene for gene in genes if gene not in first]:
            log.warning("Left out, since no event tells their switching isoforms apart: %s.", examples(bare))
        return [first[gene] for gene in genes if gene in first]

    def genes(self, genome: Genome) -> dict[str, list[Transcript]]:
        return by_gene(read_on_genome(self.catalog, genome))

    def event_targets(self, names: Sequence[str], genome: Genome) -> list[Target]:
        found = {event.id: (graph, event) for graph, event in self._events(set(names))} if names else {}
        if unknown := [name for name in names if name not in found]:
            command = "its psi.tsv" if self.study else "the events.tsv of lrsplice project"
            raise InputError(f"{self.path} has no event {examples(unknown)}. Take an event_id from {command}.")
        targets, contigs = [], dict.fromkeys(graph.contig for graph, _ in found.values())
        in_genome = {name: match_contigs([name], genome.lengths.keys(), self.path, genome)[name] for name in contigs}
        for graph, event in map(found.__getitem__, names):
            contig = in_genome[graph.contig]
            isoforms = tuple(replace(t, contig=contig) for t in graph.isoforms)
            targets.append(event_target(replace(graph, contig=contig, isoforms=isoforms), event))
        return targets

    def _events(self, names: set[str]) -> Iterator[tuple[SpliceGraph, Event]]:
        if self.study:
            events = self.study.whole().events
            for gene in events["gene_id"][events["event_id"].isin(names)].unique():
                block = self.study.gene(gene)
                yield from ((block.graphs()[0], event) for event in block.event_records() if event.id in names)
            return
        seen, missing = Counter[str](), set(names)
        for graph in map(build_graph, by_gene(read_transcripts(self.catalog)).values()):
            for event in find_events(graph):
                seen[event.id] += 1
                name = event.id if seen[event.id] == 1 else f"{event.id}_{seen[event.id]}"
                if name in missing:
                    missing.remove(name)
                    yield graph, replace(event, id=name)
            if not missing:
                return


def junction_targets(typed: Sequence[str], genes: dict[str, list[Transcript]], genome: Genome) -> list[Target]:
    junctions, owners = [_junction(text, genome) for text in typed], defaultdict(list)
    for gene, own in assign_junctions(junctions, chain(*genes.values())).items() if typed else ():
        for junction in own:
            owners[junction].append(gene)
    targets = []
    for text, junction in zip(typed, junctions, strict=True):
        contig, start, end, strand = junction
        isoforms = genes[owners[junction][0]] if owners[junction] else []
        held = any((start, end) in t.introns for t in isoforms)
        if not held and MOTIF_STRAND.get(motif := genome.motif(contig, start, end)) != strand:
            if strand == ".":
                shifted = [(start + a, end + b) for a in (-1, 0, 1) for b in (-1, 0)]
                near = [f"{contig}:{span_text(*span)}" for span in shifted if genome.motif(contig, *span) in GT_AG]
                raise InputError(
                    f"{text} has no splice motif in {genome}{f', but {examples(near)} has' if near else ''}. Give the "
                    "first and last base of the intron or, to insist, add the strand as in chr1:101-200:+."
                )
            log.warning("%s is in no isoform, and its ends (%s) are no splice motif.", text, motif.decode())
        strand = isoforms[0].strand if isoforms else strand
        targets.append(
            junction_target(f"{contig}:{span_text(start, end)}:{strand}", junction._replace(strand=strand), isoforms)
        )
    return targets


def _junction(text: str, genome: Genome) -> Junction:
    if not (place := parse_place(text)) or place.first == place.last:
        raise InputError(f"Cannot read the junction '{text}'. Give its intron's first and last base: chr1:101-200.")
    name, first, last, strand = place
    contig = match_contigs([name], genome.lengths.keys(), text, genome)[name]
    if not 1 < first < last < genome.lengths[contig]:
        raise InputError(f"The junction {text} does not run from left to right within {contig}. Correct it.")
    if strand == ".":
        strand = MOTIF_STRAND.get(genome.motif(contig, zero_based(first), last), ".")
    return Junction(contig, zero_based(first), last, strand)
