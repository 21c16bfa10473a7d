"""A result laid out as sections and tables, ready for any medium."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .text import printable

if TYPE_CHECKING:
    from humor_audit.audit.results import Check
    from humor_audit.bias.intervals import Estimate


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    prose: Sequence[str] = ()
    """The columns that hold running text. They wrap; the others stay on one line."""
    diffs: Sequence[str] = ()
    """The prose columns that hold word diffs, as in `[-he-]{+she+} left`. They are shown in colour."""

    def is_numeric(self, column: int) -> bool:
        figures = (row[column][:1] in "+-0123456789" or row[column] == "undefined" for row in self.rows)
        return self.header[column] not in self.prose and all(figures)


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float] | Sequence[str]
    """Numbers, or the names of categories."""
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    """The ends of each value's interval, if it has one."""


@dataclass(frozen=True)
class Plot:
    """Drawn where the medium has pictures, so whatever a reader needs belongs in a table too."""

    title: str
    kind: Literal["lines", "points", "bars"]
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str = ""
    table: Table | None = None
    bullets: Sequence[str] = ()
    plots: Sequence[Plot] = ()


@dataclass(frozen=True)
class Document:
    title: str
    verdict: str
    sections: Sequence[Section]
    checks: Sequence["Check"] = ()
    """What passed and what failed: the test cases of the JUnit view."""


def figure(estimate: "Estimate", style: str = ".3f") -> str:
    """`0.120 (0.100 to 0.140)`, or `undefined`."""
    if estimate.value is None:
        return "undefined"
    if estimate.low is None or estimate.high is None:
        return format(estimate.value, style)
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"


def estimates(name: str, values: Mapping[str, "Estimate"], scale: float = 100) -> Series:
    """One category for each estimate that has an interval; by default in points."""
    known = {
        category: (scale * estimate.value, scale * estimate.low, scale * estimate.high)
        for category, estimate in values.items()
        if estimate.value is not None and estimate.low is not None and estimate.high is not None
    }
    return Series(name, list(known), *([ends[part] for ends in known.values()] for part in range(3)))


def diff_pieces(cell: str) -> list[tuple[str, str]]:
    """A word diff cut into pieces with their marks, each of the kind `del`, `ins` or none."""
    pieces = re.split(r"(\[-.*?-\]|\{\+.*?\+\})", printable(cell))
    return [
        ("" if index % 2 == 0 else "del" if piece[0] == "[" else "ins", piece)
        for index, piece in enumerate(pieces)
    ]
