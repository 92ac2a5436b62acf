"""One file or word where a list is expected. A str is a sequence too, and would else be read letter by letter."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

P = ParamSpec("P")
R = TypeVar("R")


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
