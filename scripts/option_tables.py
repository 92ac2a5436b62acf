"""Write docs/options.md from the commands' own options: python scripts/option_tables.py"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from lrsplice.cli.main import main

PAGE = Path(__file__).resolve().parents[1] / "docs" / "options.md"
INTRODUCTION = """# Options

`scripts/option_tables.py` generates this page from the commands. `lrsplice COMMAND --help` adds examples and the
allowed ranges. Defaults are in brackets, and options that several commands share are
[listed once, at the end](#shared-options).
"""
STATED_DEFAULT = re.compile(r"\s*\[default: (.*)\]$")


def commands(group: click.Group = main, prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")
        elif command:
            yield prefix + name, command


def default_of(option: click.Option) -> str:
    if option.required:
        return "required"
    if stated := STATED_DEFAULT.search(option.help or ""):
        return stated[1]
    if isinstance(option.show_default, str):
        return option.show_default
    if isinstance(option.default, bool):
        return ("on" if option.default else "off") if option.secondary_opts else ""
    return str(option.default) if isinstance(option.default, int | float | str) else ""


def flags(option: click.Option) -> str:
    return "/".join([*option.opts, *option.secondary_opts])


def row(option: click.Option) -> str:
    if isinstance(option.type, click.Choice):
        value = "\\|".join(option.type.choices)
    else:
        value = "" if option.is_flag else option.make_metavar(click.Context(main))
    usage = f"{flags(option)} {value}".strip()
    meaning = STATED_DEFAULT.sub("", option.help or "")
    if default := default_of(option):
        meaning += f" [{default}]"
    return f"`{usage}` | {meaning}"


def table(columns: list[str], rows: list[str]) -> str:
    return "\n".join([" | ".join(columns), "|".join("---" for _ in columns), *rows])


def page() -> str:
    named = dict(commands())
    users = defaultdict(list)  # the commands that have each row
    for name, command in named.items():
        for option in command.params:
            if isinstance(option, click.Option):
                users[row(option)].append(name)

    sections = [INTRODUCTION.strip()]
    for name in named:
        if rows := [line for line, names in users.items() if names == [name]]:
            sections += [f"## {name}", table(["Option", "Meaning"], rows)]

    shared = sorted(f"{line} | {', '.join(names)}" for line, names in users.items() if len(names) > 1)
    sections += ["## Shared options", table(["Option", "Meaning", "Commands"], shared)]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
