from collections.abc import Collection, Iterable, Sequence

import numpy as np

from lrsplice.discover._locus import Group, Locus
from lrsplice.discover._positions import Positions
from lrsplice.discover._segment import Site
from lrsplice.discover.candidates import Peak
from lrsplice.discover.profile import Profile

CERTAIN: float
CLEAR: float
AT_SPLICE_SITE: int

class End:
    position: int
    reads: int
    passing: int
    expected: float
    log_odds: float
    confidence: float
    artefact: str
    nested: bool
    def __init__(
        self, position: int, reads: int, passing: int, expected: float, log_odds: float, artefact: str
    ) -> None: ...
    @staticmethod
    def given(position: int) -> End: ...
    @staticmethod
    def untested(position: int) -> End: ...
    def reweighed(self, log_odds: float) -> End: ...
    def moved(self, position: int) -> End: ...
    def as_outermost(self) -> End: ...

class SideReads(Positions):
    primed: Positions
    tailed: Positions
    def are_primed_at(self, site: Site) -> bool: ...

class Side:
    locus: Locus
    profile: Profile
    sign: int
    hazard: float
    hotspot: float
    def __init__(
        self,
        locus: Locus,
        profile: Profile,
        three_prime: bool,
        given: Sequence[int] = (),
        samples: np.ndarray | None = None,
    ) -> None: ...
    def typical(self, group: Group) -> int: ...
    def reads_of(self, index: int) -> SideReads: ...
    def pooled(self, anchor: int) -> SideReads: ...
    def sites_among(self, ends: Positions) -> list[tuple[int, Site]]: ...
    def judge(self, group: Group, containers: Iterable[tuple[Group, int]]) -> End | None: ...
    def alternatives(self, group: Group, main: int, limit: int) -> list[End]: ...
    def peaks(self, group: Group, main: int, taken: Collection[int]) -> list[Peak]: ...
    def place(self, site: Site, ends: Positions) -> int: ...
    def outside(self, site: Site) -> float: ...
    def tail_evidence(self, tailed: int, reads: int) -> float: ...

def window(site: Site, centre: int, reach: float) -> tuple[float, float]: ...
