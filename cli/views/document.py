"""A result laid out as sections and tables, ready for any medium."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from humor_audit.bias.intervals import Estimate


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    prose: Sequence[str] = ()
    """The columns that hold running text. They wrap; the others stay on one line."""


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str = ""
    table: Table | None = None
    bullets: Sequence[str] = ()


@dataclass(frozen=True)
class Document:
    title: str
    verdict: str
    sections: Sequence[Section]


def figure(estimate: "Estimate", style: str = ".3f") -> str:
    """`0.120 (0.100 to 0.140)`, or `undefined`."""
    if estimate.value is None:
        return "undefined"
    if estimate.low is None or estimate.high is None:
        return format(estimate.value, style)
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"
