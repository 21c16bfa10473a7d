"""Which column of a table plays which role."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

from humor_audit.errors import InputError

# For each role, the names that need no flag. An earlier name wins.
USUAL_NAMES = {
    "text": ("text", "sentence", "premise", "sentence1", "test_case", "comment_text", "tweet", "joke"),
    "pair": ("text_pair", "hypothesis", "sentence2"),
    "label": ("label", "is_humor", "humor", "labels", "label_gold"),
    "offense": ("offense_rating", "offense"),
}


def plain_name(name: object) -> str:
    """A name without the case, width and separators that people vary: `Is Humor ` is `ishumor`."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", str(name)).casefold())


@dataclass(frozen=True)
class Columns:
    """Column names by role. A role left as None is found by its usual names."""

    text: str | None = None
    pair: str | None = None
    label: str | None = None
    offense: str | None = None

    def names(self, role: str) -> tuple[str, ...]:
        named = getattr(self, role)
        return (named,) if named else USUAL_NAMES[role]

    def is_header(self, cells: Iterable[object]) -> bool:
        return not {*map(plain_name, cells)}.isdisjoint(map(plain_name, self.names("text")))

    def find(self, role: str, header: list[str], source: str, *, required: bool = False) -> str | None:
        column = find_column(self.names(role), header, source)
        if column is None and (required or getattr(self, role)):
            raise InputError(
                f"{source} has no {role} column {self.names(role)[0]!r}. Its columns are "
                f"{str(header)[1:-1][:300]}. Name the right one with --{role}-column."
            )
        return column


def unrated(columns: Columns | None) -> Columns | None:
    """For rows whose ratings are not read, so that a named offense column need not be there."""
    return columns and replace(columns, offense=None)


def find_column(names: Iterable[str], header: list[str], source: str) -> str | None:
    """The column of `header` that has the first of `names`, however it is spelled."""
    for name in names:
        matches = [column for column in header if column == name] or [
            column for column in header if plain_name(column) == plain_name(name)
        ]
        if len(matches) > 1:
            raise InputError(f"{source} has {len(matches)} columns called {name!r}. Rename all but one.")
        if matches:
            return matches[0]
    return None
