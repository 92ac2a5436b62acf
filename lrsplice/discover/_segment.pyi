from lrsplice.discover._positions import Coverage, Positions

class Site:
    first: int
    last: int
    summit: int
    reads: int
    spread: float

def find_sites(positions: Positions, coverage: Coverage, sign: int, hazard: float) -> list[Site]: ...
