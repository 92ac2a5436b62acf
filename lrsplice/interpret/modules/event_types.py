"""The 14 types of event within a module. C1 and C2 are the flanking exons, and A lies between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations, pairwise, product
from typing import NamedTuple

from lrsplice.interpret.modules.cutting import ExonGraph, Link, Module

TYPES = (
    "cassette tandem_cassette multi_exon_spanning mutually_exclusive alt5prime alt3prime alt3and5prime "
    "alternative_intron p_alt5prime p_alt3prime alternate_first_exon alternate_last_exon p_alternate_first_exon "
    "p_alternate_last_exon other"
).split()
SOURCE, TARGET = 0, 1

ExonPath = tuple[Link, ...]


class ModuleEvent(NamedTuple):
    """A path is measured by its first link among all that leave the source, and its last among all into the target."""

    type: str
    paths: dict[str, ExonPath]
    views: tuple[int, ...]
    size: int | None = None  # bases by which two paths differ


def module_events(gene: ExonGraph, module: Module, reads: Mapping[int, float]) -> list[ModuleEvent]:
    """Where several junctions join two exons, patterns across exons take the one with most `reads`."""
    finder = _EventFinder(gene, module, reads)
    events = [*finder.skipping(), *finder.exclusive(), *finder.sites(), *finder.introns(), *finder.terminal()]
    used = {link for event in events for path in event.paths.values() for link in path}
    for view in (SOURCE, TARGET):
        rivals = Counter(link[view] for link in module.links)
        for exon in sorted({link[view] for link in module.links if link not in used and rivals[link[view]] > 1}):
            paths = {gene.name(link): (link,) for link in module.links if link[view] == exon}
            events.append(ModuleEvent("other", dict(paths), (view,)))
            used |= {path[0] for path in paths.values()}
    return sorted(events, key=lambda event: TYPES.index(event.type))


def is_complex(events: list[ModuleEvent]) -> bool:
    """Whether there is more than one event. A tandem cassette and its own spanning junction count as one."""
    types = [event.type for event in events]
    return types == ["other"] or (len(types) > 1 and types != ["tandem_cassette", "multi_exon_spanning"])


class _EventFinder:
    def __init__(self, gene: ExonGraph, module: Module, reads: Mapping[int, float]) -> None:
        self.gene, self.module, self.reads = gene, module, reads
        self.junctions: dict[tuple[int, int], list[Link]] = defaultdict(list)  # the strongest first
        self.retained = {link[:2]: link for link in module.links if link.retained}
        self.after: dict[int, set[int]] = defaultdict(set)
        self.before: dict[int, set[int]] = defaultdict(set)
        for link in sorted(module.links, key=lambda link: -reads[link.edges[0]]):
            self.after[link.source].add(link.target)
            self.before[link.target].add(link.source)
            if not link.retained:
                self.junctions[link[:2]].append(link)
        self.junctions = dict(sorted(self.junctions.items()))
        self.downstream = cache(self._downstream)

    def skipping(self) -> Iterator[ModuleEvent]:
        for (c1, c2), (skip, *_) in self.junctions.items():
            for exon in sorted(self.after[c1]):
                chain = [c1, exon]
                while chain[-1] < c2 and len(self.before[chain[-1]]) == len(self.after[chain[-1]]) == 1:
                    chain += self.after[chain[-1]]
                if path := self._spliced(c1, exon, c2):
                    yield ModuleEvent(
                        "cassette", {"included": path, "skipped": (skip,)}, (SOURCE, TARGET), _length(path)
                    )
                elif len(chain) > 3 and chain[-1] == c2 and (path := self._spliced(*chain)):
                    paths = {"included": path, "skipped": (skip,)}
                    yield ModuleEvent("tandem_cassette", paths, (SOURCE, TARGET), _length(path))
            if sum(c1 < exon < c2 for exon in self.module.exons) > 1:
                yield ModuleEvent("multi_exon_spanning", {"spanning": (skip,)}, self._contested(skip))

    def exclusive(self) -> Iterator[ModuleEvent]:
        for c1 in self.module.exons:
            for a1, a2 in combinations(sorted(self.after[c1]), 2):
                for c2 in sorted(self.after[a1] & self.after[a2]) if a2 not in self.downstream(a1) else ():
                    if (one := self._spliced(c1, a1, c2)) and (other := self._spliced(c1, a2, c2)):
                        paths, size = {"first": one, "second": other}, abs(_length(one) - _length(other))
                        yield ModuleEvent("mutually_exclusive", paths, (SOURCE, TARGET), size)

    def sites(self) -> Iterator[ModuleEvent]:
        for links in self.junctions.values():
            for one, other in combinations(sorted(links, key=lambda link: (link.acceptor - link.donor, link)), 2):
                kind = "alt3prime" if one.donor == other.donor else "alt3and5prime"
                kind, view = ("alt5prime", TARGET) if one.acceptor == other.acceptor else (kind, SOURCE)
                size = other.acceptor - other.donor - one.acceptor + one.donor
                yield ModuleEvent(kind, {"long": (one,), "short": (other,)}, (view,), size)

    def introns(self) -> Iterator[ModuleEvent]:
        for (left, right), intron in self.retained.items():
            if spliced := self._spliced(left, right):
                size = spliced[0].acceptor - spliced[0].donor
                yield ModuleEvent("alternative_intron", {"retained": (intron,), "spliced": spliced}, (SOURCE,), size)
            if self.before[right] == {left} and not spliced:
                for c2 in sorted(self.after[right]):
                    if (long := self._spliced(right, c2)) and (short := self._spliced(left, c2)):
                        size = long[0].donor - short[0].donor
                        yield ModuleEvent("p_alt5prime", {"long": (intron, *long), "short": short}, (TARGET,), size)
            if self.after[left] == {right} and not spliced:
                for c1 in sorted(self.before[left]):
                    if (long := self._spliced(c1, left)) and (short := self._spliced(c1, right)):
                        size = short[0].acceptor - long[0].acceptor
                        yield ModuleEvent("p_alt3prime", {"long": (*long, intron), "short": short}, (SOURCE,), size)

    def terminal(self) -> Iterator[ModuleEvent]:
        first, last = self.module.first_exons, self.module.last_exons
        for exon in self.module.exons:
            for far, near in combinations(sorted(self.before[exon]), 2):
                if near in first or (far in first and self.before[near] and near not in self.downstream(far)):
                    yield from self._ends("first", (far, exon), (near, exon), first & {far, near}, TARGET)
            for near, far in combinations(sorted(self.after[exon]), 2):
                if near in last or (far in last and self.after[near] and far not in self.downstream(near)):
                    yield from self._ends("last", (exon, far), (exon, near), last & {far, near}, SOURCE)

    def _ends(
        self, end: str, far: tuple[int, int], near: tuple[int, int], exons: frozenset[int], view: int
    ) -> Iterator[ModuleEvent]:
        if (distal := self._spliced(*far)) and (proximal := self._spliced(*near)):
            half = any(self.gene.exons[exon][1] - self.gene.exons[exon][0] == 1 for exon in exons)
            yield ModuleEvent(f"{'p_' * half}alternate_{end}_exon", {"proximal": proximal, "distal": distal}, (view,))

    def _spliced(self, *exons: int) -> ExonPath:
        """The best supported junctions through these exons that leave each some bases; or none."""
        options = [self.junctions.get(pair, [])[:3] for pair in pairwise(exons)]
        paths = product(*options) if len(options) <= 2 else [tuple(own[0] for own in options)] if all(options) else []
        possible = (path for path in paths if all(a.acceptor < b.donor for a, b in pairwise(path)))
        return max(possible, key=lambda path: min(self.reads[link.edges[0]] for link in path), default=())

    def _contested(self, link: Link) -> tuple[int, ...]:
        links = self.module.links
        return tuple(v for v in (SOURCE, TARGET) if sum(other[v] == link[v] for other in links) > 1) or (SOURCE,)

    def _downstream(self, exon: int) -> set[int]:
        reached = {exon}
        for link in self.module.links:
            if link.source in reached:
                reached.add(link.target)
        return reached


def _length(path: ExonPath) -> int:
    return sum(b.donor - a.acceptor for a, b in pairwise(path))
