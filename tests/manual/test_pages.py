"""The manual's links lead somewhere, and the commands and options that it names exist."""

import re
import runpy

import pytest
from manual_pages import FENCE, PAGES, ROOT, command_lines, commands, parse

from lrsplice import api

LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in LINK.findall(prose(page))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_and_anchors_exist():
    broken = [
        f"{page.name} -> {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_lists_every_page_and_gives_the_test_command_of_ci():
    readme = ROOT / "README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} == {readme}
    if (ci := ROOT / ".ci/run").exists():  # an sdist has none
        assert f"\n{ci.read_text().splitlines()[-1]}\n" in readme.read_text()


@each_page
def test_commands_parse_and_options_exist(page):
    scripts = "".join(code for kind, code in FENCE.findall(page.read_text()) if kind == "sh")
    for words in command_lines(scripts.replace("$share", "0.5")):
        parse(words)
    ours = {name for own in commands().values() for one in own.params for name in (*one.opts, *one.secondary_opts)}
    named = set(re.findall(r"`(--[a-z][a-z-]*)", prose(page)))
    assert named - ours - {"--help", "--debug", "--version"} == set()


def test_the_option_tables_are_current():
    script = runpy.run_path(str(ROOT / "scripts/option_tables.py"))
    assert script["PAGE"].read_text() == script["page"](), "Run: python scripts/option_tables.py"


def test_the_python_page_names_the_whole_api():
    text = (ROOT / "docs/python.md").read_text()
    assert [name for name in api.__all__ if not re.search(rf"[`.]{name}[(`]", text)] == []
