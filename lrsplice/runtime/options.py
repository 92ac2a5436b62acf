"""An option's default, range and choices, which the command line and the Python API both read.

A feature declares its options in its own `options.py`, which imports nothing heavy so that `--help` stays quick. Its
function takes their defaults and is marked with `@checked`. Its command builds them with `cli.options.option`.
"""

import inspect
import math
import numbers
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Any, Generic, ParamSpec, TypeVar, Union, get_args, get_origin

from lrsplice.runtime.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True)
class Option(Generic[T]):
    """`name` is the function's keyword. A default of None means that the function chooses a value from the data."""

    name: str
    default: T

    def check(self, value: Any) -> Any:
        """The value in its usual form. Raises InputError if it is not allowed."""
        raise NotImplementedError


@dataclass(frozen=True)
class Number(Option[T]):
    low: float | None = None
    high: float | None = None
    low_open: bool = False
    high_open: bool = False
    whole: bool = False

    def check(self, value: Any) -> Any:
        allowed = (
            isinstance(value, numbers.Real)
            and not isinstance(value, bool)
            and math.isfinite(number := float(value))
            and (number.is_integer() or not self.whole)
            and (self.low is None or (number > self.low if self.low_open else number >= self.low))
            and (self.high is None or (number < self.high if self.high_open else number <= self.high))
        )
        if not allowed:
            raise InputError(f"{self.name} must be {self._wanted()}, not {value!r}.")
        return int(value) if self.whole else float(value)

    def _wanted(self) -> str:
        limits = []
        if self.low is not None:
            limits.append(f"{'above' if self.low_open else 'at least'} {self.low:,}")
        if self.high is not None:
            limits.append(f"{'below' if self.high_open else 'at most'} {self.high:,}")
        kind = "a whole number" if self.whole else "a number"
        return f"{kind} that is {' and '.join(limits)}" if limits else kind


@dataclass(frozen=True)
class Choice(Option[T]):
    choices: tuple[str, ...]

    def check(self, value: Any) -> Any:
        for choice in self.choices:
            if isinstance(value, str) and value.strip().casefold() == choice.casefold():
                return choice
        raise InputError(f"{self.name} cannot be {value!r}. Choose from: {', '.join(self.choices)}.")


@dataclass(frozen=True)
class Flag(Option[bool]):
    def check(self, value: Any) -> bool:
        if value not in (True, False):  # the text "false" would count as true
            raise InputError(f"{self.name} must be True or False, not {value!r}.")
        return bool(value)


THREADS = Number("threads", 1, low=1, whole=True)


def checked(*options: Option[Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Check these options, `threads` and every boolean before the function, or its `@writes`, does any work."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)
        parameters = signature.parameters
        flags = [Flag(name, own.default) for name, own in parameters.items() if isinstance(own.default, bool)]
        own = [*options, *flags, *([THREADS] if THREADS.name in parameters else [])]
        if absent := [option.name for option in own if option.name not in parameters]:
            raise TypeError(f"{function.__name__} has no parameter {absent[0]}.")

        @wraps(function)
        def checking(*args: P.args, **kwargs: P.kwargs) -> R:
            call = signature.bind(*args, **kwargs)
            for option in own:
                value = call.arguments.get(option.name, parameters[option.name].default)
                if value is not parameters[option.name].default:
                    call.arguments[option.name] = option.check(value)
            return function(*call.args, **call.kwargs)

        return checking

    return decorate


def one_or_many(function: Callable[P, R]) -> Callable[P, R]:
    """Make a list of each lone file or word whose parameter is annotated as taking several."""
    signature = inspect.signature(function)

    @wraps(function)
    def listing(*args: P.args, **kwargs: P.kwargs) -> R:
        call = signature.bind(*args, **kwargs)
        for name, value in call.arguments.items():
            call.arguments[name] = _listed(value, signature.parameters[name].annotation)
        return function(*call.args, **call.kwargs)

    return listing


def _listed(value: Any, annotation: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = Path(value)  # such as an opened study
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    for choice in choices:
        if get_origin(choice) in (Sequence, Collection) and isinstance(value, str | Path):
            return [value]
        if get_origin(choice) is Mapping and isinstance(value, Mapping):
            return {key: _listed(item, get_args(choice)[1]) for key, item in value.items()}
    return value
