"""Where a file's probes lie on a catalog: by their stated positions, once those are checked, or by their sequences."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lrsplice.graph.sequence_search import TURNS, SequenceIndex
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.model.coverage import STRAND_CODE
from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Transcript, merge_intervals
from lrsplice.quantify.arrays.probes import ProbeFile
from lrsplice.runtime.errors import InputError

log = logging.getLogger(__name__)

Genes = Sequence[Sequence[Transcript]]

SAMPLED_GENES, SAMPLED_PROBES, FEWEST_PROBES = 300, 500, 20
LEAST_ON_JUNCTIONS = 0.05  # of the junction probes within genes; on another build there are next to none
_REMEDY = "Give probes of the catalog's genome build, or place them by sequence with --match-probes and --genome."


def by_position(file: ProbeFile, genes: Genes, genome: Genome | None) -> pd.DataFrame:
    """The file's blocks, with the catalog's contig names and the strand of the RNA. Each record is one `hit`."""
    assert file.blocks is not None
    if genome and "sequence" in file.probes:
        _check_sequences(file, file.blocks, genome)
    contigs = dict.fromkeys(gene[0].contig for gene in genes)
    names = match_contigs(file.blocks["contig"].cat.categories, contigs, file.path, "the catalog")
    blocks = file.blocks.assign(contig=file.blocks["contig"].cat.rename_categories(names), hit=file.blocks["record"])
    if _check_build(file, blocks, genes) < 0:
        log.info("%s gives the strand of its probes, which is opposite to that of their RNA.", file.path)
        blocks["strand"] = -blocks["strand"]
    return blocks


def by_sequence(file: ProbeFile, genes: Genes, genome: Genome) -> pd.DataFrame:
    """Blocks as `by_position` gives them. A vote decides whether the file is written sense, antisense or backwards."""
    index = SequenceIndex(file.probes["sequence"])
    sampled = genes[:: 1 + len(genes) // SAMPLED_GENES]
    votes = [index.find(sampled, genome, turn)["record"].nunique() for turn in TURNS]
    turns = [TURNS[int(np.argmax(votes))]] if max(votes) else TURNS
    blocks = max((index.find(genes, genome, turn) for turn in turns), key=len)
    if blocks.empty:
        raise InputError(
            f"No sequence of {file.path} occurs in the catalog's transcripts. Check that the probes, the catalog "
            f"and {genome} are of one species."
        )
    gene = blocks.pop("gene").to_numpy()
    contigs, strands = pd.Categorical([g[0].contig for g in genes]), np.array([STRAND_CODE[g[0].strand] for g in genes])
    return blocks.assign(contig=contigs[gene], strand=strands[gene].astype(np.int8))


def introns_of_hits(blocks: pd.DataFrame) -> pd.DataFrame:
    """A row like those of `blocks` for each gap between two blocks of a hit."""
    hit, start, end = (blocks[name].to_numpy() for name in ("hit", "start", "end"))
    left = np.flatnonzero((hit[1:] == hit[:-1]) & (start[1:] > end[:-1]))
    return blocks.iloc[left].assign(start=end[left], end=start[left + 1])


def _check_sequences(file: ProbeFile, blocks: pd.DataFrame, genome: Genome) -> None:
    names = match_contigs(blocks["contig"].cat.categories, genome.lengths.keys(), file.path, genome)
    records = blocks["record"][blocks["contig"].isin(names)].unique()
    tried = agree = 0
    for record, own in blocks[blocks["record"].isin(records[:: 1 + len(records) // SAMPLED_PROBES])].groupby("record"):
        bases = b"".join(genome.fetch(names[b.contig], b.start, b.end) for b in own.itertuples())
        stated = file.probes["sequence"].iloc[record].upper().encode()
        if stated and b"N" not in bases and not stated.strip(b"ACGT"):
            tried += 1
            agree += not {stated, stated[::-1]}.isdisjoint({bases, reverse_complement(bases)})
    if 2 * agree < tried:
        raise InputError(
            f"{file.path} seems to be of another genome build than {genome}: of {tried} probes tried, {agree} have "
            f"their sequence at their position. {_REMEDY}"
        )


def _check_build(file: ProbeFile, blocks: pd.DataFrame, genes: Genes) -> int:
    """Refuse probes that fit the catalog no better than chance. Returns how far their strands agree with it."""
    introns = introns_of_hits(blocks)
    spans = _Spans(blocks, [(g[0].contig, min(t.start for t in g), max(t.end for t in g)) for g in genes])
    if not spans.holds(blocks).any():
        if len(blocks):
            raise InputError(f"No probe of {file.path} lies in a gene of the catalog. {_REMEDY}")
        return 0  # a file of controls
    exons = {
        code: _Spans(blocks, list({(t.contig, *e) for g in genes if g[0].strand == strand for t in g for e in t.exons}))
        for strand, code in (("+", 1), ("-", -1))
    }
    plus, minus = exons[1].holds(blocks), exons[-1].holds(blocks)
    if len(introns := introns[spans.holds(introns)]) >= FEWEST_PROBES:
        known = {(t.contig, *intron) for gene in genes for t in gene for intron in t.introns}
        tried, fit = len(introns), pd.MultiIndex.from_frame(introns[["contig", "start", "end"]]).isin(known).sum()
        wrong, what = fit < LEAST_ON_JUNCTIONS * tried, "lie on one of its junctions"
    else:
        tried, fit = spans.holds(blocks).sum(), (plus | minus).sum()
        chance = (exons[1].bases + exons[-1].bases) / spans.bases
        wrong, what = tried >= FEWEST_PROBES and fit < min(0.5, 2 * chance) * tried, "lie in an exon"
    if wrong:
        raise InputError(
            f"{file.path} seems to be of another genome build than the catalog: of {tried:,} probes within its genes, "
            f"{fit:,} {what}. {_REMEDY}"
        )
    return int((blocks["strand"].to_numpy(int) * (plus.astype(int) - minus)).sum())


class _Spans:
    """The union of intervals, on one axis along which the contigs of a table of blocks follow each other."""

    def __init__(self, blocks: pd.DataFrame, intervals: list[tuple[str, int, int]]) -> None:
        origin = {name: i << 32 for i, name in enumerate(blocks["contig"].cat.categories)}
        merged = merge_intervals((origin[c] + a, origin[c] + b) for c, a, b in intervals if c in origin)
        self.start, self.end = np.array([(-1, -1), *merged]).T
        self.bases = (self.end - self.start).sum()

    def holds(self, blocks: pd.DataFrame) -> np.ndarray:
        origin = blocks["contig"].cat.codes.to_numpy(int) << 32
        last = np.searchsorted(self.start, origin + blocks["start"].to_numpy(), "right") - 1
        return origin + blocks["end"].to_numpy() <= self.end[last]
