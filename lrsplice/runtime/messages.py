"""The library's log messages, kept so that they can be said again elsewhere or later."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

Message = tuple[int, str]  # level and text

logger = logging.getLogger("lrsplice")


class _Keeper(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.messages: list[Message] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append((record.levelno, record.getMessage()))


@contextmanager
def overheard(level: int = logging.WARNING) -> Iterator[list[Message]]:
    """A list that grows by each message of at least this level."""
    keeper = _Keeper(level)
    logger.addHandler(keeper)
    try:
        yield keeper.messages
    finally:
        logger.removeHandler(keeper)


@contextmanager
def withheld() -> Iterator[list[Message]]:
    """As `overheard`, but for all messages, and nobody else gets them."""
    usual = logger.handlers, logger.propagate, logger.level
    logger.handlers, logger.propagate = [], False
    logger.setLevel(logging.INFO)
    try:
        with overheard(logging.INFO) as messages:
            yield messages
    finally:
        logger.handlers, logger.propagate = usual[:2]
        logger.setLevel(usual[2])


@contextmanager
def only_warnings(package: str = logger.name) -> Iterator[None]:
    own = logging.getLogger(package)
    usual = own.level
    own.setLevel(max(logging.WARNING, own.getEffectiveLevel()))
    try:
        yield
    finally:
        own.setLevel(usual)


def repeat(messages: Iterable[Message]) -> None:
    for level, text in messages:
        logger.log(level, "%s", text)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 'es' if noun.endswith('ch') else 's'}"


def examples(items: Iterable[object], shown: int = 3) -> str:
    """The first few items, for a message."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:shown]) + (f" and {len(texts) - shown:,} more" if len(texts) > shown else "")


def contents_repr(returned: object) -> str:
    """The `repr` of what an API function returns: each field with the size of its table, and not the table itself."""

    def brief(value: object) -> str:
        if hasattr(value, "columns"):
            return f"<{counted(len(value), 'row')}>"  # type: ignore[arg-type]
        return f"<{counted(len(value), 'item')}>" if isinstance(value, dict | list) else repr(value)

    fields = (f"{name}={brief(getattr(returned, name))}" for name in type(returned).__annotations__)
    return f"{type(returned).__name__}({', '.join(fields)})"
