"""The candidates of a locus, and what it costs to explain each group of reads by them: MErCI's input."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import log, prod, sqrt
from typing import NamedTuple

import numpy as np

from lrsplice.discover import parameters
from lrsplice.discover._ends import CERTAIN, CLEAR, End, Side
from lrsplice.discover._locus import Group, Locus
from lrsplice.discover.candidates import Candidate, Stitcher
from lrsplice.discover.junctions.evidence import Junction
from lrsplice.discover.monoexon import NEGLIGIBLE, single_exon_candidates
from lrsplice.discover.odds import probability
from lrsplice.discover.profile import Profile
from lrsplice.discover.variants import Contrast, Parent, SplicingTests, Variant
from lrsplice.discover.verdicts import Flag, Rejection
from lrsplice.model.transcript import Chain, Interval

MOST_CONTAINERS = 16  # of a read group, among which the programme chooses
MOST_INFERRED = 100  # candidates of a locus
RECOMBINING = 6  # the strongest chains of a locus, between which templates may switch
DOUBTFUL = 3.0  # log odds; a test that is passed by more is not named as a cause
FEW = 3  # reads or introns
MORE_DEGRADED = 1.5  # times the hazard of the most intact sample
CAUSES = {"recombination": Rejection.RECOMBINATION, "retention": Rejection.UNSPLICED}


class Outside(NamedTuple):
    """What an annotation and given peaks say of a locus, in its coordinates."""

    known: Mapping[Chain, Interval] = {}  # the start and end of each annotated chain
    starts: list[int] = []
    ends: list[int] = []


@dataclass(eq=False, slots=True)
class Explanations:
    """Where a group of reads may come from, each at a cost in log-likelihood. Being an isoform itself costs nothing."""

    own: Candidate | None
    noise: float  # the cost of recycling it
    sources: dict[Candidate, float] = field(default_factory=dict)


class Proposals:
    """Candidates that cannot reach the threshold of confidence are rejected at once. The others have `priors`."""

    def __init__(
        self,
        locus: Locus,
        junctions: Mapping[Interval, Junction],
        profile: Profile,
        error: float,
        outside: Outside,
        strands: np.ndarray,
        threshold: float,
    ) -> None:
        self.locus, self.junctions, self.profile, self.outside = locus, junctions, profile, outside
        self.threshold = min(threshold, 1 - 1e-9)
        self.starts, self.ends = Side(locus, profile, False, outside.starts), Side(locus, profile, True, outside.ends)
        for group in locus.groups:
            group.span = self.starts.typical(group), self.ends.typical(group)
        self.tests = SplicingTests(locus, junctions, profile, error)
        self.candidates: list[Candidate] = []
        self.priors: dict[Candidate, float] = {}  # of those in the programme, as log odds
        self.requires: dict[Candidate, Candidate] = {}
        self.explanations: list[Explanations] = []
        self.parents: dict[Group, Parent] = {}
        self._doubts: dict[Candidate, list[tuple[float, Rejection]]] = defaultdict(list)
        # The groups whose splicing is believed, each with its candidate unless it is clearly a fragment.
        self._sound: dict[Group, Candidate | None] = {}
        self._unspanned: dict[Group, list[Candidate]] = defaultdict(list)  # that hold a group's chain
        self._overlap_weight: dict[Candidate, float] = {}  # of inferred chains: what each read adds to them
        self._not_misread: dict[Interval, float] = {}  # the chance of that, as an intron's strongest chain shows it
        self._splicing_odds: dict[Group, tuple[float, float]] = {}  # against noise, and against its parent

        for group in locus.groups:
            self._propose(group)
        self._stitcher = Stitcher(locus, self._sound)
        self._propose_known()
        self._propose_inferred()
        for group, candidate in self._sound.items():
            self._explain(group, candidate)
        for candidate in [candidate for candidate in self.priors if candidate.full_reads]:
            self._propose_alternatives(candidate)
        for candidate in single_exon_candidates(locus, self.starts, self.ends, self.tests, strands):
            self._doubts[candidate].append((0.0, candidate.rejection or Rejection.NO_END_PEAKS))
            candidate.rejection = None
            self._enter(candidate, 0.0)
            self.explanations.append(Explanations(candidate, logit(candidate.confidence)))

    def _propose(self, group: Group) -> None:
        """Tests a chain that reads show, and enters it in the programme if it has a chance."""
        known = group.chain in self.outside.known
        junction_confidence = min([self.junctions[intron].confidence for intron in group.chain])
        variants = [self._reconsidered(variant, group, known) for variant in self.tests.variants_of(group)]
        soundness = junction_confidence * prod([probability(variant.log_odds) for variant in variants])
        if self._not_misread:
            soundness *= min([self._not_misread.get(intron, 1.0) for intron in group.chain])
        if soundness > self.threshold:
            self._sound[group] = None
        if group.reads == 1 and not known and (soundness < NEGLIGIBLE or self._is_fragment(group)):
            return
        untested = End.untested(group.span[0]), End.untested(group.span[1])
        candidate = Candidate(group, *untested, group.reads, junction_confidence, soundness, known)
        self._doubts[candidate].append((logit(junction_confidence), Rejection.ALIGNMENT_ERROR))
        contrasts = [variant.contrast() for variant in variants]
        prior = 0.0
        if soundness > self.threshold and group.reads == 1 and not known and self.tests.is_stray(group):
            contrasts.append(self.tests.stray(group, 0.0, 1))
            candidate.soundness = min(contrasts[-1].confidence, self.threshold)
        elif soundness > self.threshold or group.reads >= FEW:
            contrasts += self._test_fully(candidate, variants)
            prior = _weigh_outer_ends(candidate)
        if contrasts:
            weakest = candidate.contrast = min(contrasts, key=lambda contrast: contrast.log_odds)
            self._doubts[candidate].append((weakest.log_odds, CAUSES.get(weakest.kinds[0], Rejection.SPLICING_NOISE)))
        self._enter(candidate, prior)

    def _test_fully(self, candidate: Candidate, variants: list[Variant]) -> list[Contrast]:
        """Places and tests a chain's ends, and then tests its splicing against the stronger chains."""
        group, contrasts = candidate.group, []
        start, end = candidate.start, candidate.end = self._judge_ends(group)
        self._doubts[candidate].append((start.log_odds, Rejection(f"start_{start.artefact}")))
        self._doubts[candidate].append((end.log_odds, Rejection(f"end_{end.artefact}")))
        group.span = start.position, end.position
        for variant in self.tests.retained_by_ends(group, start.reads, end.reads):
            variants.append(self._reconsidered(variant, group, candidate.known))
            candidate.soundness *= probability(variants[-1].log_odds)
            contrasts.append(variants[-1].contrast())
        if candidate.soundness > self.threshold:
            contrasts += self._test_splicing(candidate, variants)
        if candidate.soundness > self.threshold:
            self._sound[group] = candidate
        else:
            self._sound.pop(group, None)
        return contrasts

    def _is_fragment(self, group: Group) -> bool:
        """Whether a chain that at least as many reads show holds all of this one."""
        return group not in self.tests.retained and any(
            other.reads > 1 or other in self._sound for other, _ in self.locus.containers(group)
        )

    def _reconsidered(self, variant: Variant, group: Group, known: bool) -> Variant:
        """A variant's odds for one chain, which may be annotated or have the variant much more often than others."""
        odds = variant.log_odds
        if odds < CLEAR and group.reads >= FEW and (parent := self._parent(group)):
            odds = max(odds, self.tests.focused(variant, group, parent))
        if known:
            odds -= min(variant.prior, 0.0)
        return variant._replace(log_odds=odds) if odds != variant.log_odds else variant

    def _parent(self, group: Group) -> Parent | None:
        if group not in self.parents and (parent := self.tests.parent(group)):
            self.parents[group] = parent
        return self.parents.get(group)

    def _test_splicing(self, candidate: Candidate, variants: list[Variant]) -> list[Contrast]:
        """Given that its variants are real, whether this combination of them is."""
        group, tests = candidate.group, self.tests
        noise = parameters.LONE_CHAIN + parameters.READ_WEIGHT * group.reads + parameters.KNOWN_CHAIN * candidate.known
        noise += parameters.INTRON_WEIGHT * min(len(group.chain) - 1, FEW)
        from_parent, contrasts, parent = noise, [], self._parent(group)
        # If only its ends tell it from stronger chains, only the reads at those ends speak for it.
        at_ends = [end.reads for end in (candidate.start, candidate.end) if end.passing > group.reads]
        if parent or variants or at_ends:
            share = group.reads / max([tests.depth[intron] for intron in group.chain])
            candidate.soundness *= 1 - parameters.SYSTEMATIC * (1 - sqrt(min(share / parameters.MAJOR_SHARE, 1)))
            first = any(variant.strongest is group for variant in variants)  # some isoform must have a real variant
            prior = 0.0 if first or candidate.known else log(parameters.COMBINATION_ODDS)
            if not candidate.known:
                reads = group.reads if parent else max(1, min([group.reads, *at_ends]))
                outside = min(
                    [self.junctions[v.intron].outside_odds for v in variants if v.kind != "retention"], default=1.0
                )
                contrasts.append(tests.stray(group, prior + first * log(max(outside, 1.0)), reads))
                stronger = [other for other in self.locus.groups[:RECOMBINING] if other.reads > group.reads]
                if parent and not first and (switch := tests.recombination(group, stronger)):
                    contrasts.append(switch)
            noise = min([noise, *[contrast.log_odds for contrast in contrasts]])
            contrasts = [contrast for contrast in contrasts if contrast.log_odds < DOUBTFUL]
            if parent:
                contrasts.append(tests.contrast(group, parent, prior))
                from_parent = contrasts[-1].log_odds
                self._doubt_close_sites(candidate, parent, probability(from_parent))
        if not contrasts or noise < contrasts[0].log_odds:
            self._doubts[candidate].append(
                (noise, Rejection.SINGLE_READ if group.reads == 1 else Rejection.TOO_FEW_READS)
            )
        self._splicing_odds[group] = noise, from_parent
        return contrasts

    def _doubt_close_sites(self, candidate: Candidate, parent: Parent, chance: float) -> None:
        """If a chain's reads are misaligned, so are those of its fragments and of weaker chains with its introns."""
        for difference in parent.differences:
            if difference.bases <= parameters.CLOSE:
                candidate.soundness = min(candidate.soundness, chance)
                for intron in difference.introns:
                    if self.locus.carriers[intron][0][0] is candidate.group and intron not in self.tests.slips:
                        self._not_misread[intron] = chance

    def _judge_ends(self, group: Group) -> tuple[End, End]:
        containers = self.locus.containers(group) if len(self.locus.groups) > 1 else []
        start, end = self._judge(False, group, containers), self._judge(True, group, containers)
        # Reads with an end of their own cannot be fragments of chains that run past it.
        if start.nested and end.nested:
            if start.artefact == "unspliced" and start.log_odds > DOUBTFUL:
                end = self._judge(True, group, [pair for pair in containers if pair[0].chain[0] == group.chain[0]])
            elif end.artefact == "unspliced" and end.log_odds > DOUBTFUL:
                start = self._judge(False, group, [pair for pair in containers if pair[0].chain[-1] == group.chain[-1]])
        if annotated := self.outside.known.get(group.chain):
            return _known_end(start, annotated[0]), _known_end(end, annotated[1])
        # With no read running on, only the annotation can tell that these are fragments.
        for known in self.outside.known:
            if group.chain[0] in known and known[known.index(group.chain[0]) :][: len(group.chain)] == group.chain:
                doubt = -parameters.KNOWN_CHAIN
                start = start.reweighed(doubt * (not start.passing and known[0] != group.chain[0]))
                return start, end.reweighed(doubt * (not end.passing and known[-1] != group.chain[-1]))
        return start, end

    def _judge(self, three_prime: bool, group: Group, containers: list[tuple[Group, int]]) -> End:
        """A degraded sample must not hide a start that intact ones show, so these also get a hearing alone."""
        end = (self.ends if three_prime else self.starts).judge(group, containers)
        if not three_prime and end and end.nested and end.log_odds < CLEAR and group.reads >= FEW:
            for side in self._intact_starts:
                if (alone := side.judge(group, containers)) and alone.log_odds - log(2) > end.log_odds:
                    end = alone.reweighed(-log(2))  # the price of a second hearing
        assert end
        return end

    @cached_property
    def _intact_starts(self) -> list[Side]:
        if not self.tests.several_samples:
            return []
        present = np.bincount(self.locus.ends["sample"], minlength=len(self.profile.start_hazard)) > 0
        intact = present & (self.profile.start_hazard < MORE_DEGRADED * self.profile.start_hazard[present].min())
        if self.profile.start_hazard[intact].mean() * MORE_DEGRADED > self.starts.hazard:
            return []
        return [Side(self.locus, self.profile, False, self.outside.starts, intact)]

    def _propose_known(self) -> None:
        for chain, (start, end) in sorted(self.outside.known.items()):
            if chain not in self.locus.group_of and (parts := list(self._stitcher.parts(chain))):
                candidate = Candidate(Group(chain, 0), End.given(start), End.given(end), 0, known=True)
                self._enter_unspanned(candidate, parts, parameters.KNOWN_UNSPANNED)

    def _propose_inferred(self) -> None:
        """Extends each truncated chain that no sound, longer one can stand in for."""
        seeds = [
            c
            for c in self._sound.values()
            if c and c.soundness > self.threshold and (c.truncated(False) or c.truncated(True))
        ]
        made: set[Chain] = set()
        for seed in sorted(seeds, key=lambda seed: -seed.full_reads * len(seed.chain)):
            open_start, open_end = seed.truncated(False), seed.truncated(True)
            longer = [other.chain for other, _ in self.locus.containers(seed.group) if self._stands(other)]
            longer += [other.chain for other in self._unspanned.get(seed.group, ()) if other in self.priors]
            if len(made) == MOST_INFERRED or any(
                (open_start or other[0] == seed.chain[0]) and (open_end or other[-1] == seed.chain[-1])
                for other in longer
            ):
                continue
            chain, chance = seed.chain, 1.0
            for three_prime in [False] * open_start + [True] * open_end:
                chain, share = self._stitcher.extended(chain, three_prime)
                chance *= share
            if (
                chain in made
                or chain in self.locus.group_of
                or chain in self.outside.known
                or not self._infer(seed, chain, chance)
            ):
                self._reinstate(seed)
            made.add(chain)

    def _stands(self, group: Group) -> bool:
        candidate = self._sound.get(group)
        return candidate is not None and candidate.soundness > self.threshold

    def _infer(self, seed: Candidate, chain: Chain, chance: float) -> bool:
        """Proposes the extension of a seed, and says whether that has entered the programme."""
        group = Group(chain, 0)
        start = self.starts.judge(group, ()) if chain[0] != seed.chain[0] else seed.start
        end = self.ends.judge(group, ()) if chain[-1] != seed.chain[-1] else seed.end
        if not start or not end:
            return False
        candidate = Candidate(group, start, end, 0, soundness=seed.soundness, contrast=seed.contrast)
        self._overlap_weight[candidate] = parameters.FRAGMENT_WEIGHT * (1 - self._spanning(seed))
        prior = log(parameters.INFERRED_ODDS * max(chance, NEGLIGIBLE) ** 2)
        self._enter_unspanned(candidate, list(self._stitcher.parts(chain)), prior)
        return candidate in self.priors

    def _spanning(self, seed: Candidate) -> float:
        """The share of the reads at a truncated chain's outer introns that reach a true end from there."""
        shares = []
        for three_prime in (False, True):
            if seed.truncated(three_prime):
                intron = seed.chain[-three_prime]
                others = [self._sound.get(group) for group, _ in self.locus.carriers.get(intron, ())]
                whole = sum([other.full_reads for other in others if other and not other.truncated(three_prime)])
                shares.append(whole / (self.locus.support.get(intron, 0) + 1))
        return min(shares)

    def _reinstate(self, candidate: Candidate) -> None:
        """Nothing longer is believed, so a truncated chain is the best that can be said of its reads."""
        candidate.start, candidate.end = (
            end.as_outermost() if end.nested and end.log_odds < 0 else end for end in (candidate.start, candidate.end)
        )
        candidate.soundness = min(candidate.soundness, parameters.LONGEST_SEEN)
        if candidate.ceiling > self.threshold:
            self.priors[candidate] = 0.0

    def _enter_unspanned(self, candidate: Candidate, parts: list[Group], prior: float) -> None:
        candidate.junction_confidence = min([self.junctions[intron].confidence for intron in candidate.chain])
        candidate.soundness = parameters.INFERRED_CHANCE * min(
            candidate.soundness, 1.0 if candidate.known else candidate.junction_confidence
        )
        candidate.flags.append(Flag.INFERRED)
        self._doubts[candidate].append((0.0, Rejection.NEVER_SPANNED))
        self._enter(candidate, prior + _weigh_outer_ends(candidate))
        self._stitcher.explained.update(parts)
        for group in parts:
            self._unspanned[group].append(candidate)

    def _propose_alternatives(self, main: Candidate) -> None:
        if main.full_reads <= parameters.ALTERNATIVE_READS or main.truncated(False) or main.truncated(True):
            return
        group, chain = main.group, main.chain
        starts = self.starts.alternatives(group, main.start.position, chain[0][0])
        ends = self.ends.alternatives(group, main.end.position, chain[-1][1])
        for side, flag, others in (("start", Flag.ALTERNATIVE_START, starts), ("end", Flag.ALTERNATIVE_END, ends)):
            for other in others:
                start, end = (other, main.end) if side == "start" else (main.start, other)
                candidate = Candidate(group, start, end, other.reads, main.junction_confidence, main.soundness)
                candidate.known, candidate.flags = main.known, [flag]
                self._doubts[candidate].append((0.0, Rejection(f"{side}_{other.artefact}")))
                self._enter(candidate, 0.0)
                self.requires[candidate] = main
                self.explanations.append(Explanations(candidate, other.log_odds))

    def _enter(self, candidate: Candidate, prior: float) -> None:
        self.candidates.append(candidate)
        if candidate.ceiling > self.threshold:
            self.priors[candidate] = prior
        else:
            candidate.confidence, candidate.rejection = candidate.ceiling, self.cause(candidate)

    def _explain(self, group: Group, candidate: Candidate | None) -> None:
        """Lists the isoforms that a group's reads may come from: as truncated reads, or as mis-spliced ones."""
        support = parameters.FRAGMENT_WEIGHT * min(group.reads, FEW)
        holding = self._holding(group)
        if not candidate:
            if holding:
                costs = {source: -self._overlap_weight.get(source, support) for source in holding}
                self.explanations.append(Explanations(None, 0.0, costs))
            return

        start, end = candidate.start, candidate.end

        def ends_cost(source: Candidate) -> float:
            """For the ends that the source does not share, and at which the reads must therefore have broken off."""
            other_start = start.nested and source.chain[0][0] != group.chain[0][0]
            other_end = end.nested and source.chain[-1][1] != group.chain[-1][1]
            return other_start * start.log_odds + other_end * end.log_odds

        noise, from_parent = self._splicing_odds[group]
        recycling = noise + sum([min(side.log_odds, 0.0) for side in (start, end) if side.nested])
        sources = {}
        if parent := self.parents.get(group):
            for source in filter(None, [self._sound.get(parent.group), *self._holding(parent.group)[:2]]):
                sources[source] = from_parent + ends_cost(source)
        if group not in self.tests.retained:
            for source in holding:
                cost = ends_cost(source)
                sources[source] = cost + (cost < 0) * min(0.0, min(noise, from_parent) - support)
                if source in self._overlap_weight:  # that the reads are real says little of how they go on
                    sources[source] = max(sources[source], recycling - self._overlap_weight[source] * group.reads)
        self.explanations.append(Explanations(candidate, recycling, sources))

    def _holding(self, group: Group) -> list[Candidate]:
        """The candidates in the programme whose chain holds this one and more."""
        if len(self.candidates) == 1:
            return []
        spanned = [c for other, _ in self.locus.containers(group) if (c := self._sound.get(other)) in self.priors]
        if len(spanned) > MOST_CONTAINERS:
            spanned.sort(key=lambda candidate: candidate.truncated(False) or candidate.truncated(True))
        return spanned[:MOST_CONTAINERS] + self._unspanned.get(group, [])

    def cause(self, candidate: Candidate) -> Rejection:
        if (main := self.requires.get(candidate)) and main.rejection:
            return main.rejection
        odds, cause = min(self._doubts[candidate])
        return cause if odds < DOUBTFUL else Rejection.EXPLAINED_BY_OTHERS


def _weigh_outer_ends(candidate: Candidate) -> float:
    """Lowers its soundness for the ends that no read runs past, and returns what is left over as log prior odds.

    The longest chain of a gene may be incomplete. It must still stay in the programme, or the gene would be lost.
    """
    complete = prod([end.confidence for end in (candidate.start, candidate.end) if not end.nested])
    granted = max(complete, parameters.LONGEST_SEEN)
    candidate.soundness *= granted
    return log(complete / granted)


def _known_end(seen: End, annotated: int) -> End:
    """An end of an annotated chain. Reads place it if they agree with each other or with the annotation."""
    if abs(seen.position - annotated) <= parameters.END_TOLERANCE:
        return seen.reweighed(log(parameters.KNOWN_SITE))
    seen = seen.reweighed(log(2))
    return seen if seen.reads > 1 else seen.moved(annotated)


def logit(chance: float) -> float:
    return log(chance / (1 - chance)) if 0 < chance < 1 else CERTAIN if chance > 0 else -CERTAIN
