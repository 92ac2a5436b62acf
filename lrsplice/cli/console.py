"""What the user sees on stderr: the library's log messages and, on a terminal, progress bars."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from lrsplice.runtime.progress import listener


class _Echo(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()  # the steps of a run check the same files

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._said:
            self._said.add(message)
            say(message if record.levelno < logging.WARNING else f"Warning: {message}")


def say(message: str) -> None:
    click.echo(message, file=sys.stderr)


def say_fates(reads: dict[str, int]) -> None:
    """Where the long reads went, from a discovery's summary."""
    from lrsplice.store.discovery import FATES

    for status, n in sorted(reads.items(), key=lambda item: -item[1]):
        say(f"  {n:>11,} {n / sum(reads.values()):6.1%}  {FATES.get(status, status.replace('_', ' '))}")


@contextmanager
def messages_and_progress() -> Iterator[None]:
    logger, handler = logging.getLogger("lrsplice"), _Echo()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    with ExitStack() as stack:
        stack.callback(logger.removeHandler, handler)
        if sys.stderr.isatty():
            stack.enter_context(_progress_bars())
        yield


@contextmanager
def _progress_bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress, TaskID, TextColumn

    columns = *Progress.get_default_columns(), TextColumn("{task.fields[detail]}", markup=False)
    bars: dict[str, TaskID] = {}
    # No refresh thread: workers are forked, and must not inherit a lock that it holds.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as progress:

        def show(stage: str, done: int, total: int | None, detail: str) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage, total=total, detail=detail)
            progress.update(bars[stage], completed=done, total=total, detail=detail, visible=done != total)
            progress.refresh()

        token = listener.set(show)
        try:
            yield
        finally:
            listener.reset(token)
