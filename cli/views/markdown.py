"""A document as GitHub-flavoured Markdown, for a pull request or a job summary."""

import re
from collections.abc import Iterable

from .document import Document, Table
from .text import printable, shortened

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]")
# No escape keeps GitHub from making these a mention, an issue's link or an address. A word joiner does.
_LINK = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|[a-z_]+:)|\bwww(?=\.)", re.IGNORECASE)


def markdown(document: Document) -> str:
    blocks = [f"## {_escaped(document.title)}", f"**{_escaped(document.verdict)}**"]
    for section in document.sections:
        parts = [
            _escaped(section.introduction),
            _table(section.table) if section.table else "",
            "\n".join(f"- {_escaped(bullet)}" for bullet in section.bullets),
        ]
        if any(parts):
            blocks += [f"### {_escaped(section.title)}", *filter(None, parts)]
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINK.sub("\\g<0>\u2060", printable(text).strip()))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(table: Table) -> str:
    rule = ("---:" if table.is_numeric(column) else "---" for column in range(len(table.header)))
    rows = (_line(_escaped(shortened(cell)) for cell in row) for row in table.rows)
    return "\n".join([_line(map(_escaped, table.header)), _line(rule), *rows])
