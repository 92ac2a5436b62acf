"""The commands read as one tool: their help, the names of their options, and their functions."""

import inspect
import subprocess
import sys
from collections import defaultdict

import click
import pytest
from manual_pages import command_lines, commands, parse

from lrsplice import api
from lrsplice.cli.main import SECTIONS

COMMANDS = commands()
LEAVES = {words: command for words, command in COMMANDS.items() if not isinstance(command, click.Group)}
HEAVY = "numpy pandas scipy pysam mappy ortools pulp matplotlib pyarrow flask rich formulaic distributed".split()


def options(command):
    return [parameter for parameter in command.params if isinstance(parameter, click.Option)]


def test_no_help_imports_a_heavy_library():
    program = (
        "import sys; from lrsplice.cli.main import main\n"
        f"for words in {[(), *COMMANDS]}: main([*words, '--help'], standalone_mode=False)\n"
        f"sys.exit(', '.join(set({HEAVY}) & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("Usage:") == len(COMMANDS) + 1


def test_the_main_help_groups_the_commands(cli):
    text = cli("--help").stdout
    for title, section in SECTIONS.items():
        listed = text.partition(f"\n{title}:\n")[2].partition("\n\n")[0]
        assert [line.split()[0] for line in listed.splitlines() if line[2] != " "] == list(section)
    assert parse(["demo", "-o", "demo"]) in map(parse, command_lines(text.partition("Example:")[2]))


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_each_help_has_examples_that_parse_and_explains_every_option(words, cli):
    examples = command_lines(cli(*words, "--help").stdout.partition("\n  Example")[2])
    assert examples and all(parse(example)[: len(words)] == words for example in examples)
    assert [option.name for option in options(COMMANDS[words]) if not option.help] == []


def test_an_option_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for command in LEAVES.values():
        for option in options(command):
            kind = "flag" if option.is_flag else option.type.name
            kinds[option.name].add({"whole number": "number", "choice": "text"}.get(kind, kind))
            if option.name in ("groups", "names", "covariates"):
                assert option.metavar == "A,B"
            elif option.name in ("compare", "by"):
                assert option.metavar == "COLUMN"
        assert [option.opts for option in options(command) if option.name == "out"] in ([["-o", "--out"]], [])
    # A comparison's reference is a level, and a catalog's a GTF.
    assert {name for name, own in kinds.items() if len(own) > 1} == {"reference"}


@pytest.mark.parametrize("words", LEAVES, ids=" ".join)
def test_each_command_is_a_documented_function_with_the_same_defaults(words):
    function = getattr(api, "import_result" if words == ("import",) else "_".join(words))
    assert function.__name__ in api.__all__ and function.__doc__
    parameters = inspect.signature(function).parameters
    open_ended = any(own.kind == own.VAR_KEYWORD for own in parameters.values())
    for option in options(LEAVES[words]):
        if option.name not in parameters:
            assert open_ended or option.name in ("scheduler", "names", "show", "browse", "share")
        elif isinstance(option.default, int | float | str) and not option.callback and not option.required:
            assert parameters[option.name].default == option.default, option.name
