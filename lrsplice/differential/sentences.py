"""A switch in words: the two isoforms, their shares, where they differ, and what becomes of the protein."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from lrsplice.graph.classify import CATEGORIES, FULL, INCOMPLETE
from lrsplice.graph.ends import SAME_SITE
from lrsplice.model.coordinates import one_based, span_text
from lrsplice.model.transcript import Interval, Transcript, merge_intervals, shared_bases

_PROTEIN = {
    "same protein": "The protein is the same",
    "in-frame change": "The protein changes in frame",
    "frameshift": "The reading frame shifts",
    "ORF lost": "The ORF is lost",
    "ORF gained": "An ORF is gained",
    "both non-coding": "Neither has an ORF",
    "unknown": "The effect on the protein is unknown",
}
MOST_DIFFERENCES = 4  # that a sentence lists


def differing_stretches(first: Transcript, second: Transcript) -> list[Interval]:
    """The stretches that are exonic in just one of the two."""
    return merge_intervals([*_only_in(first, second), *_only_in(second, first)])


def differences(falling: Transcript, rising: Transcript) -> list[str]:
    """What the rising isoform does otherwise, from 5' to 3'."""
    inner = [(stretch, True) for stretch in _only_in(rising, falling)]
    inner += [(stretch, False) for stretch in _only_in(falling, rising)]
    inner.sort(reverse=rising.strand == "-")
    spliced = [_splicing(stretch, falling, rising, gained) for stretch, gained in inner]
    return [text for text in (_end(falling, rising, 0), *spliced, _end(falling, rising, -1)) if text]


def is_fragment(isoform: Transcript, gene: Sequence[Transcript]) -> bool:
    """Whether it is only a part of an annotated transcript, or of another isoform, as truncated reads would give."""
    if isoform.category in (FULL, INCOMPLETE):
        return isoform.category == INCOMPLETE
    for other in gene:
        within = tuple(intron for intron in other.introns if intron[1] > isoform.start and intron[0] < isoform.end)
        inside = other.start - SAME_SITE <= isoform.start and isoform.end <= other.end + SAME_SITE
        if inside and within == isoform.introns and len(other.exons) > len(isoform.exons):
            return True
    return False


def sentence(row: Mapping[str, Any], groups: tuple[str, str] | None, words: tuple[str, str] | None) -> str:
    """From a row of the switch table. `groups` are the two levels that it compares, and `words` how to say them."""
    gene = row["gene_name"] if isinstance(row.get("gene_name"), str) else row["gene_id"]
    moves = [_move(row, side, groups, words) for side in ("down", "up") if f"isoform_{side}" in row]
    parts = [f"In {gene}, {', and '.join(moves)}" if moves else f"In {gene}, splicing changes"]
    if "differences" not in row:
        note = row["note"] if isinstance(row.get("note"), str) else "no isoform is seen to move the other way"
        return f"{parts[0]}; {note}."
    if found := [text for text in row["differences"].split("; ") if text]:
        if len(found) > MOST_DIFFERENCES:
            found[MOST_DIFFERENCES - 1 :] = [f"differs in {len(found) - MOST_DIFFERENCES + 1} more places"]
        parts.append(f"{row['name_up']} {_joined(found)}")
    parts.append(_protein(row))
    if abs(change := row.get("utr3_change", 0)) > SAME_SITE:
        parts.append(f"The 3' UTR is {abs(change):,} nt {'longer' if change > 0 else 'shorter'}")
    if row["fragment"] == "both":
        parts.append("Both may be fragments of longer isoforms, so the switch may reflect truncated reads")
    elif row["fragment"] != "neither":
        name = row[f"name_{row['fragment']}"]
        parts.append(f"{name} may be a fragment of a longer isoform, so the switch may reflect truncated reads")
    return ". ".join(parts) + "."


def _move(row: Mapping[str, Any], side: str, groups: tuple[str, str] | None, words: tuple[str, str] | None) -> str:
    category = row.get(f"category_{side}")
    name = row[f"name_{side}"] + (f" ({category.replace('_', ' ')})" if category in CATEGORIES else "")
    verb = "falls" if side == "down" else "rises"
    shares = [row.get(f"share_{side}_{level}") for level in groups or ()]
    if not words or not all(share is not None and 0 <= share <= 1 for share in shares):
        return f"{name} {verb} by {abs(100 * row[f'delta_{side}']):.0f} percentage points"
    if side == "up" and "isoform_down" in row:
        return f"{name} {verb} from {shares[0]:.0%} to {shares[1]:.0%}"
    return f"{name} {verb} from {shares[0]:.0%} {words[0]} to {shares[1]:.0%} {words[1]}"


def _protein(row: Mapping[str, Any]) -> str:
    effect, before, after = row["orf_effect"], row.get("protein_length_down"), row.get("protein_length_up")
    text = _PROTEIN.get(effect) or f"The protein has an{effect}"
    if before and after and effect != "same protein":
        text += f" ({before:,} to {after:,} residues)"
    for change in "lost", "gained":
        if row.get(f"domains_{change}", "none") != "none":
            text += f", with {_joined(row[f'domains_{change}'].split(','))} {change}"
    decayed = {"gained": f"{row['name_up']} invites", "lost": f"{row['name_down']} invites", "both": "both invite"}
    return text + (f", and {decayed[row['nmd']]} nonsense-mediated decay" if row["nmd"] in decayed else "")


def _joined(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def _only_in(first: Transcript, second: Transcript) -> Iterator[Interval]:
    for start, end in pairwise(sorted({site for own in (first, second) for exon in own.exons for site in exon})):
        if shared_bases(first.exons, [(start, end)]) and not shared_bases(second.exons, [(start, end)]):
            yield start, end


def _splicing(stretch: Interval, falling: Transcript, rising: Transcript, gained: bool) -> str:
    """The difference that a stretch of exon makes, which only one of them has. Empty if it belongs to an end."""
    owner, other = (rising, falling) if gained else (falling, rising)
    start, end = stretch
    if start == owner.start or end == owner.end or end <= other.start or other.end <= start:
        return ""
    if stretch in owner.exons:
        return f"{'includes' if gained else 'skips'} the exon {span_text(start, end)}"
    if stretch in other.introns:
        return f"{'retains' if gained else 'splices out'} the intron {span_text(start, end)}"
    at_right = any(end == exon[1] for exon in owner.exons)
    site = "donor" if at_right == (owner.strand != "-") else "acceptor"
    return (
        f"uses another {site} site that {'adds' if gained else 'removes'} {end - start:,} nt ({span_text(start, end)})"
    )


def _end(falling: Transcript, rising: Transcript, side: int) -> str:
    """`side` is 0 for the 5' end and -1 for the 3' end."""
    direction = -1 if rising.strand == "-" else 1
    before, after = (t.polya_site if side else t.tss for t in (falling, rising))
    if abs(shift := (after - before) * direction) <= SAME_SITE:
        return ""
    exons = [[t.exons[::direction][side]] for t in (falling, rising)]
    site = f"{'ends at a poly(A) site' if side else 'starts at a TSS'} {abs(shift):,} nt"
    where = f"{one_based(after)}{'' if shared_bases(*exons) else ', in another exon'}"
    return f"{site} {'downstream' if shift > 0 else 'upstream'} ({where})"
