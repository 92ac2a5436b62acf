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
        self._warned: set[str] = set()  # the steps of a run check the same files

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            say(message)
        elif message not in self._warned:
            self._warned.add(message)
            say(f"Warning: {message}")


def say(message: str) -> None:
    click.echo(message, file=sys.stderr)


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
