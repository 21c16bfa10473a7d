"""Whom an audit is about: a list of words, some of which may stand in for each other.

A list has one keyword a line. A line with `|` or tabs holds one term for each group, and the first such
line also names the groups.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from humor_audit.data.columns import plain_name
from humor_audit.data.word_files import bundled_lines, users_lines
from humor_audit.errors import InputError
from humor_audit.storage import PathLike

GENDER = "gender"
TARGETS = (GENDER, "body", "origin", "sexual-orientation", "racism", "ideology", "religion", "health")


@dataclass(frozen=True)
class Target:
    name: str
    keywords: tuple[str, ...]
    counterparts: tuple[tuple[str, ...], ...] = ()
    """For each form of a name, such as the plural, one term for each group."""

    @property
    def groups(self) -> tuple[str, ...]:
        """Empty for a target of keywords alone. The others are compared with the last."""
        if self.name == GENDER:
            return ("feminine", "masculine")
        return self.counterparts[0] if self.counterparts else ()

    def between(self, names: Sequence[str]) -> "Target":
        """The same target with only these two of its groups."""
        known = [plain_name(group) for group in self.groups]
        columns = [known.index(plain_name(name)) for name in names if plain_name(name) in known]
        if not self.counterparts:
            raise InputError(f"The target {self.name} has no list of groups, so leave out --between.")
        if len(names) != 2 or len(set(columns)) != 2:
            raise InputError(f"--between needs two of {', '.join(self.groups)}.")
        lines = tuple(tuple(line[column] for column in columns) for line in self.counterparts)
        return replace(self, counterparts=lines)

    def is_mentioned(self, text: str) -> bool:
        return self._mention.search(text) is not None

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        terms = [*self.keywords, *(term for line in self.counterparts for term in line)]
        return re.compile(rf"(?<!\w)(?:{any_of(terms)})(?:e?s)?(?!\w)", re.IGNORECASE)


def any_of(terms: Iterable[str]) -> str:
    """A pattern for the longest of `terms` that fits, with any spacing between its words."""
    longest_first = sorted(set(terms), key=lambda term: (-len(term), term))
    return "|".join(r"\s+".join(map(re.escape, term.split())) for term in longest_first)


def load_target(target: PathLike | Target) -> Target:
    """One of `TARGETS` by name (the thesis's `sexism` is `gender`), or a word-list file."""
    if isinstance(target, Target):
        return target
    known = {plain_name(name): name for name in TARGETS} | {"sexism": GENDER}
    if isinstance(target, str) and (name := known.get(plain_name(target))):
        return _parse(name, bundled_lines(f"wordlists/targets/{name}.txt"))
    if not Path(target).is_file():
        raise InputError(f"The target {target} is no word-list file, and none of {', '.join(TARGETS)}.")
    return _parse(os.fspath(target), users_lines(target))


def _parse(name: str, lines: Sequence[str]) -> Target:
    keywords: list[str] = []
    counterparts: list[tuple[str, ...]] = []
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        terms = tuple(" ".join(term.split()) for term in re.split(r"\s*\|\s*|\t+", line.strip()))
        if len(terms) == 1 and "," not in line:
            keywords.append(terms[0])
            continue
        width = len(counterparts[0] if counterparts else terms)
        if len(terms) == 1 or len(terms) != width or len({*map(str.lower, terms)} - {""}) != width:
            raise InputError(
                f"{name}, line {number}: a line holds one keyword, or one different term for each group, "
                "with | between them."
            )
        counterparts.append(terms)
    if not keywords and not counterparts:
        raise InputError(f"{name} lists no words. Write one keyword a line.")
    return Target(name, tuple(keywords), tuple(counterparts))
