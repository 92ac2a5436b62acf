"""Progress reports. The library announces them; the CLI decides whether anyone sees them."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Called with the stage, the steps done, the steps in all (None if unknown) and what is under way.
Listener = Callable[[str, int, int | None, str], None]
listener: ContextVar[Listener] = ContextVar("listener", default=lambda *_: None)


def track(
    items: Iterable[T], stage: str, total: int | None = None, detail: Callable[[int], str] = lambda _: ""
) -> Iterator[T]:
    """Yield `items`, reporting each as a step of `stage`. `detail` describes a step by its index."""
    report, done = listener.get(), 0
    report(stage, 0, total, detail(0) if total != 0 else "")
    for done, item in enumerate(items, 1):
        report(stage, done, total, detail(done) if done != total else "")
        yield item
    report(stage, done, done, "")
