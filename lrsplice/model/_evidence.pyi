from lrsplice.model.transcript import Interval

class JunctionTable:
    def __init__(self, evidence: object, near: int, local: int) -> None: ...
    def around(
        self, start: int, end: int, strand: int
    ) -> tuple[int, int, int, tuple[int, int], Interval | None, int, int]: ...
