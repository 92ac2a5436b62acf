"""The manual's pages, the code in them, and the commands that they describe."""

import re
import shlex
from pathlib import Path

import click

from lrsplice.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DECIMAL = re.compile(r"-?\d+\.\d+(e-?\d+)?")


def commands(group=main, words=()):
    """Every command and subcommand, by the words that call it."""
    found, context = {}, click.Context(group)
    for name in group.list_commands(context):
        found[(*words, name)] = command = group.get_command(context, name)
        if isinstance(command, click.Group):
            found |= commands(command, (*words, name))
    return found


def command_lines(text):
    """The words after `lrsplice` in each line of a script that calls it."""
    lines = re.findall(r"^\s*(?:\.venv/bin/)?lrsplice (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def parse(words):
    """Check the words as the command would, without running it, and return its name."""
    command, name = main, ()
    while isinstance(command, click.Group):
        found, command, words = command.resolve_command(click.Context(command), words)
        name += (found,)
    command.make_context(" ".join(name), list(words))
    return name


def steps(page, language):
    """Each block of code, with the output that the page shows under it."""
    blocks = [*FENCE.findall(page.read_text()), ("", "")]
    for (kind, code), (next_kind, shown) in zip(blocks, blocks[1:], strict=False):
        if kind == language:
            yield code, shown if next_kind == "text" else ""


def assert_shown(shown, printed):
    """The shown lines are among the printed ones, in order. Spacing may differ, and decimals by 2%."""
    remaining = iter(printed.splitlines())
    for line in shown.splitlines():
        found = line.strip() == "..." or any(_alike(line.split(), other.split()) for other in remaining)
        assert found, f"The page shows\n{line}\nbut the output is\n{printed}"


def _alike(ours, theirs):
    return len(ours) == len(theirs) and all(
        a == b or (DECIMAL.fullmatch(a) and DECIMAL.fullmatch(b) and abs(float(a) - float(b)) <= 0.02 * abs(float(a)))
        for a, b in zip(ours, theirs, strict=True)
    )
