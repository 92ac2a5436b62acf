"""The splice sites and regions of each type of event.

Every type has a segment that is included or left out: a cassette exon, the bases between two alternative sites, or a
retained intron. Six bounds place it between two exons. Where it adjoins an exon, two of the bounds coincide.
"""

from typing import NamedTuple

FIRST, UPSTREAM_END, START, END, DOWNSTREAM_START, LAST = range(6)  # the bounds, from 5' to 3'


class Site(NamedTuple):
    title: str
    kind: str  # donor or acceptor
    bound: int
    limits: tuple[int, int]  # the bounds at which its map ends


class Region(NamedTuple):
    """It runs from one bound towards another."""

    origin: int
    limit: int
    distal: bool = False


class Layout(NamedTuple):
    noun: str
    included: str  # what plots call the events whose segment is more included
    skipped: str
    size: str  # what they call the segment's length
    sites: dict[str, Site]
    regions: dict[str, Region]

    @property
    def set_titles(self) -> dict[str, str]:
        return {"included": self.included, "skipped": self.skipped, "background": "Unchanged"}


LAYOUTS = {
    "cassette": Layout(
        "cassette exons",
        "More included",
        "More skipped",
        "Exon length",
        {
            "upstream_donor": Site("Upstream donor", "donor", UPSTREAM_END, (FIRST, START)),
            "acceptor": Site("Cassette's acceptor", "acceptor", START, (UPSTREAM_END, END)),
            "donor": Site("Cassette's donor", "donor", END, (START, DOWNSTREAM_START)),
            "downstream_acceptor": Site("Downstream acceptor", "acceptor", DOWNSTREAM_START, (END, LAST)),
        },
        {
            "upstream_distal": Region(START, UPSTREAM_END, distal=True),
            "upstream_proximal": Region(START, UPSTREAM_END),
            "downstream_proximal": Region(END, DOWNSTREAM_START),
            "downstream_distal": Region(END, DOWNSTREAM_START, distal=True),
        },
    ),
    "alt3prime": Layout(
        "alternative 3′ sites",
        "Upstream acceptor gains",
        "Downstream acceptor gains",
        "Distance between the acceptors",
        {
            "donor": Site("Donor", "donor", UPSTREAM_END, (FIRST, START)),
            "upstream_acceptor": Site("Upstream acceptor", "acceptor", START, (UPSTREAM_END, LAST)),
            "downstream_acceptor": Site("Downstream acceptor", "acceptor", END, (UPSTREAM_END, LAST)),
        },
        {
            "upstream_proximal": Region(START, UPSTREAM_END),
            "between_sites": Region(END, START),
            "downstream_exon": Region(END, LAST),
        },
    ),
    "alt5prime": Layout(
        "alternative 5′ sites",
        "Downstream donor gains",
        "Upstream donor gains",
        "Distance between the donors",
        {
            "upstream_donor": Site("Upstream donor", "donor", START, (FIRST, DOWNSTREAM_START)),
            "downstream_donor": Site("Downstream donor", "donor", END, (FIRST, DOWNSTREAM_START)),
            "acceptor": Site("Acceptor", "acceptor", DOWNSTREAM_START, (END, LAST)),
        },
        {
            "upstream_exon": Region(START, FIRST),
            "between_sites": Region(START, END),
            "downstream_proximal": Region(END, DOWNSTREAM_START),
        },
    ),
    "alternative_intron": Layout(
        "retained introns",
        "More retained",
        "More spliced",
        "Intron length",
        {
            "donor": Site("Donor", "donor", START, (FIRST, END)),
            "acceptor": Site("Acceptor", "acceptor", END, (START, LAST)),
        },
        {
            "upstream_exon": Region(START, FIRST),
            "intron_start": Region(START, END),
            "intron_end": Region(END, START),
            "downstream_exon": Region(END, LAST),
        },
    ),
}
