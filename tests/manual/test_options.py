"""Each command's options are its function's keywords, with the same defaults, ranges and choices."""

import inspect

import click
import pytest
from manual_pages import commands

from lrsplice import api
from lrsplice.runtime.errors import InputError

LEAVES = {words: command for words, command in commands().items() if not isinstance(command, click.Group)}
ONLY_IN_A_SHELL = "scheduler", "names", "show", "browse", "share"


def function_of(words):
    return getattr(api, "import_result" if words == ("import",) else "_".join(words))


def options_of(words):
    return [own for own in LEAVES[words].params if isinstance(own, click.Option) and own.name not in ONLY_IN_A_SHELL]


def refused_values(kind):
    """Values just outside what the command line takes."""
    if isinstance(kind, click.Choice):
        return ["no such choice"]
    if not isinstance(kind, click.IntRange | click.FloatRange):
        return []
    step = 1 if isinstance(kind, click.IntRange) else 1e-6
    below = [] if kind.min is None else [kind.min if kind.min_open else kind.min - step]
    above = [] if kind.max is None else [kind.max if kind.max_open else kind.max + step]
    return [*below, *above, float("nan")]


@pytest.mark.parametrize("words", LEAVES, ids=" ".join)
def test_each_command_is_a_documented_function_that_spells_out_the_same_defaults(words):
    function = function_of(words)
    assert function.__name__ in api.__all__ and function.__doc__
    parameters = inspect.signature(function).parameters
    assert not any(own.kind == own.VAR_KEYWORD for own in parameters.values())
    for option in options_of(words):
        assert option.name in parameters
        if isinstance(option.default, int | float | str) and not option.callback and not option.required:
            assert parameters[option.name].default == option.default, option.name


@pytest.mark.parametrize("words", LEAVES, ids=" ".join)
def test_each_function_refuses_what_its_command_refuses_before_it_reads_anything(words, tmp_path):
    function = function_of(words)
    parameters = inspect.signature(function).parameters
    required = {name: tmp_path / name for name, own in parameters.items() if own.default is own.empty}
    for option in options_of(words):
        for value in refused_values(option.type):
            with pytest.raises(InputError, match=f"^{option.name} (must|cannot) be"):
                function(**required | {option.name: value})
    assert not list(tmp_path.iterdir())
