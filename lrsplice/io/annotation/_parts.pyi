from lrsplice.io.annotation.repair import Draft
from lrsplice.model.transcript import Interval

EXONS: frozenset[str]
PARTS: frozenset[str]

class Parts:
    def add(self, draft: Draft, kind: str, span: Interval, phase: str, text: str) -> None: ...
    def remember(self, draft: Draft, text: str) -> None: ...
    def add_if_plain(self, line: str) -> bool: ...
