"""Labelled texts: what every step of an audit works on."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from humor_audit.data.columns import Columns, find_column, unrated
from humor_audit.data.labels import label_name, match_labels
from humor_audit.data.tables import Table, read_table
from humor_audit.data.writing import excel_spelling
from humor_audit.errors import InputError

Text = str | tuple[str, str]
"""A single text, or a pair such as a premise and its hypothesis."""
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

MAX_TEXT_CHARACTERS = 100_000


def segments(text: Text) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else text


def from_segments(parts: Iterable[str]) -> Text:
    first, *second = parts
    return (first, second[0]) if second else first


def spellings(text: Text) -> tuple[Text, Text]:
    """What a stored fingerprint may be of: release 0.1.0 took a workbook's text in Excel's spelling."""
    return text, from_segments(map(excel_spelling, segments(text)))


def shown(text: Text) -> str:
    return " || ".join(segments(text))


@dataclass(frozen=True, eq=False)
class Examples:
    """The usable rows of a table. A *position* counts these; a *row* counts the table's data rows."""

    table: Table
    columns: Columns
    """The columns as the table spells them."""
    rows: Integers
    texts: list[Text]
    labels: list[str]
    offense: Floats | None
    """NaN where a row has no rating."""

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def left_out(self) -> int:
        """How many of the table's rows lack a label or a text."""
        return len(self.table.frame) - len(self)

    @cached_property
    def positions(self) -> dict[int, int]:
        """The position of each row. An added copy has its original's number, which stays the original's."""
        return {row: position for position, row in reversed(list(enumerate(self.rows.tolist())))}

    def take(self, positions: Sequence[int] | Integers) -> "Examples":
        chosen = np.asarray(positions, dtype=int)
        return replace(
            self,
            rows=self.rows[chosen],
            texts=[self.texts[position] for position in chosen],
            labels=[self.labels[position] for position in chosen],
            offense=None if self.offense is None else self.offense[chosen],
        )

    def column(self, name: str) -> list[str]:
        """Any other column of the table, as text, for these rows."""
        found = find_column([name], list(self.table.frame.columns), self.table.name)
        if found is None:
            raise InputError(f"{self.table.name} has no column {name!r}.")
        cells = _cells(self.table, found)
        return [cells[row] for row in self.rows]

    def targets(self, classes: Sequence[str]) -> Integers:
        """Each label as an index into a model's `classes`."""
        column, labels = str(self.columns.label), self.labels
        class_names = self.table.frame.attrs.get("class_names", {}).get(column)
        # A `datasets` ClassLabel has a number and a name. The name decides, if the model has names.
        if class_names and not any(name.startswith("LABEL_") or name.isdecimal() for name in classes):
            names = [str(label_name(name)) for name in class_names]
            labels = [names[int(label)] for label in labels]
        matched = match_labels(labels, classes, column, self.table.name)
        return np.array([matched[label] for label in labels], dtype=np.int64)


def load_examples(source: Any, columns: Columns | None = None, *, split: str = "train") -> Examples:
    """Read labelled texts from a file, a Hub data set, a DataFrame or a `datasets.Dataset`.

    Rows without a label (empty or -1) or without a text are left out; the others keep their row numbers.
    `split` is used for a Hub data set whose name gives none.
    """
    if isinstance(source, Examples):
        return source
    wanted = columns or Columns()
    table = read_table(source, wanted.is_header, split)
    header = list(table.frame.columns)
    text = wanted.find("text", header, table.name, required=True)
    found = Columns(
        text=text,
        # Someone who names the text column, and no pair column, wants that text alone.
        pair=None if wanted.text and not wanted.pair else wanted.find("pair", header, table.name),
        label=wanted.find("label", header, table.name, required=True),
        offense=wanted.find("offense", header, table.name),
    )
    parts = [_cells(table, column) for column in (found.text, found.pair) if column is not None]
    texts = [from_segments(cells) for cells in zip(*parts, strict=True)]
    labels = [label_name(cell) for cell in _cells(table, str(found.label))]
    rows = [row for row, label in enumerate(labels) if label and "".join(segments(texts[row])).strip()]
    if not rows:
        raise InputError(
            f"{table.name}: no row has both a text in column {found.text!r} and a label in column "
            f"{found.label!r} (empty and -1 mean no label). Use a labelled file, or --label-column."
        )
    offense = None if found.offense is None else _ratings(table, found.offense, rows)
    return Examples(
        table,
        found,
        np.array(rows),
        [texts[row] for row in rows],
        [str(labels[row]) for row in rows],
        offense,
    )


def load_held_out(source: Any, columns: Columns | None) -> Examples:
    """Rows to measure on. Only training rows are rated, so a named offense column need not be here."""
    return load_examples(source, unrated(columns), split="test")


def _cells(table: Table, column: str) -> list[str]:
    cells = []
    for row, value in enumerate(table.frame[column].tolist()):
        if not isinstance(value, str) and not pd.api.types.is_scalar(value):
            raise InputError(
                f"{table.place(row)}: column {column!r} holds a list or object. It needs one value."
            )
        cell = value if isinstance(value, str) else "" if pd.isna(value) else str(value)
        if len(cell) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{table.place(row)}: column {column!r} holds {len(cell):,} characters; "
                f"the limit is {MAX_TEXT_CHARACTERS:,}. Shorten it."
            )
        # JSON can hold half of an emoji, which no tokenizer or UTF-8 file accepts.
        cells.append(cell.encode(errors="replace").decode())
    return cells


def _ratings(table: Table, column: str, rows: list[int]) -> Floats:
    cells, ratings = _cells(table, column), []
    for row in rows:
        cell = unicodedata.normalize("NFKC", cells[row]).strip().replace(",", ".").replace("−", "-")
        try:
            ratings.append(math.nan if cell.casefold() in {"", "na", "n/a", "#n/a", "null"} else float(cell))
        except ValueError:
            ratings.append(math.inf)
        if math.isinf(ratings[-1]):
            raise InputError(
                f"{table.place(row)}: {cells[row]!r} in column {column!r} is not a number. "
                "Correct or empty it."
            )
    return np.array(ratings)
