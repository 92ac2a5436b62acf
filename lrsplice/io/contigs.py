"""Matching the contig names of one file to those of another."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

_ALTERNATE_HAPLOTYPE = re.compile(r"_(alt|fix|hap\d+)$|^(CHR_)?HSCHR|^CHR_|_PATCH$|^HLA-")


def match_contigs(
    contigs: Iterable[str], known: Iterable[str], source: object, target: object = "the genome"
) -> dict[str, str]:
    """Map the names in `contigs` to those in `known`: the same name, or else its only alias (`chr1` and `1`).

    Either may be a mapping to lengths; if both are, lengths must agree. Contigs with no counterpart are left out,
    for the caller to report. Raises InputError, naming `source` and `target`, if none has one, if an alias is
    ambiguous or if lengths differ.
    """
    names, others = dict.fromkeys(contigs), dict.fromkeys(known)
    matches = {name: name for name in names if name in others}
    candidates = _by_alias(name for name in others if name not in matches) if len(matches) < len(names) else {}
    for alias, ours in _by_alias(name for name in names if name not in matches).items():
        if theirs := candidates.get(alias):
            if len(ours) > 1 or len(theirs) > 1:
                raise InputError(
                    f"{source}: cannot tell how {examples(ours)} correspond to {examples(theirs)} in {target}. "
                    "Give the contigs the same names in both."
                )
            matches[ours[0]] = theirs[0]
    if names and not matches:
        raise InputError(
            f"{source}: none of its contigs ({examples(names)}) is in {target} ({examples(others)}). "
            "Use files made for the same genome, or give the contigs the same names in both."
        )
    if isinstance(contigs, Mapping) and isinstance(known, Mapping):
        differing = [
            f"{name} has {contigs[name]:,} bases against {known[other]:,}"
            for name, other in matches.items()
            if contigs[name] != known[other]
        ]
        if differing:
            raise InputError(
                f"{source} was made for another genome build than {target}: {examples(differing)}. "
                "Use the genome that it was made for, or align the reads again."
            )
    return {name: matches[name] for name in names if name in matches}


def alternate_haplotypes(contigs: Iterable[str]) -> list[str]:
    """The contigs that UCSC or Ensembl name as alternate haplotypes or patches."""
    return [name for name in contigs if _ALTERNATE_HAPLOTYPE.search(name)]


def contig_alias(name: str) -> str:
    """What the usual spellings of one contig's name have in common."""
    alias = re.sub("^(chr)+", "", name.lower())  # rMATS and LeafCutter turn Chr1 into chrChr1
    # UCSC's chrUn_KI270302v1 and chr1_KI270706v1_random are the accessions KI270302.1 and KI270706.1.
    if scaffold := re.fullmatch(r"[^_]+_([a-z]{2}\d+)v(\d+)(_random|_alt|_fix)?", alias):
        return f"{scaffold[1]}.{scaffold[2]}"
    return "mt" if alias == "m" else alias


def _by_alias(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[contig_alias(name)].append(name)
    return groups
