"""The manual's commands parse, its Python compiles, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import click
import pytest
from humor_audit_cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def parse(command, arguments):
    if isinstance(command, click.Group):
        return parse(command.commands[arguments[0]], arguments[1:])
    return command.make_context(command.name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_are_valid(page):
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if language == "python":
            compile(block, page.name, "exec")
        for line in re.findall(r"^humor-audit (.*)", block.replace("\\\n", ""), re.MULTILINE):
            assert parse(main, shlex.split(line, comments=True)).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings]
