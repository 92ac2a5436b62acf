"""A task's way to another process and back, with what it logged and raised."""

import pickle
import traceback
from contextvars import Context
from typing import Any, Protocol

from lrsplice.runtime.executor import one_blas_thread
from lrsplice.runtime.messages import repeat, withheld


class Workers(Protocol):
    """Processes that run `perform` on one function's tasks."""

    @property
    def count(self) -> int: ...

    def submit(self, task: bytes) -> Any: ...

    def result(self, future: Any) -> bytes: ...

    def stop(self) -> None: ...


def perform(function: bytes, task: bytes) -> bytes:
    result, failure = None, None
    with withheld() as messages:
        try:
            work = pickle.loads(function)  # which imports its libraries
            with one_blas_thread():
                # In an empty context, the task draws no progress bars and holds none of its parent's folders.
                result = Context().run(work, pickle.loads(task))
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            failure = error
    return pickle.dumps((result, failure, messages))


def outcome(answer: bytes) -> Any:
    """Log, raise and return what the task did."""
    result, failure, messages = pickle.loads(answer)
    repeat(messages)
    if failure:
        raise failure
    return result
