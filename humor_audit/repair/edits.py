"""Edits of training rows, and the training set and file that result from them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any, Literal

from humor_audit.bias.pairs import Swapper
from humor_audit.data.examples import Examples, Text, segments, shown
from humor_audit.data.writing import Changes

Action = Literal["swap", "remove", "add", "pair", "tie"]
"""Replace the row's text; drop the row; add a copy; add a copy that must get the row's logits; or do that
and give the words in which the two differ one embedding."""
PAIRED = ("pair", "tie")
WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Edit:
    row: int
    """Counts the data rows of the user's training file from 0."""
    action: Action
    label: str
    """The label of the row that results, which a person may have corrected."""
    text: Text
    new_text: Text
    """The same as `text` for a removal."""

    @property
    def diff(self) -> str:
        """`[-he-]{+she+} left`, as `git diff --word-diff` writes it."""
        if self.action == "remove":
            return f"[-{shown(self.text)}-]"
        return "".join(
            old if old == new else (old and f"[-{old}-]") + (new and f"{{+{new}+}}")
            for old, new in self._aligned()
        )

    @property
    def exchanged_words(self) -> list[tuple[str, str]]:
        """Each place where one word took the place of one other."""
        pieces = self._aligned()
        return [(old, new) for old, new in pieces if old != new and all(map(WORD.fullmatch, (old, new)))]

    def _aligned(self) -> list[tuple[str, str]]:
        old, new = (re.findall(r"\w+|\W", shown(text)) for text in (self.text, self.new_text))
        if len(old) == len(new):
            # A word-for-word swap. A diff would read `he, she` -> `she, he` as one word that moved.
            return list(zip(old, new, strict=True))
        blocks = SequenceMatcher(None, old, new).get_opcodes()
        return [("".join(old[start:end]), "".join(new[low:high])) for _, start, end, low, high in blocks]


def swappable(examples: Examples, swapper: Swapper) -> list[int]:
    """The positions of the examples that a swap changes, and whose label allows one."""
    return [at for at in swapper.allowed(examples) if swapper.swap(examples.texts[at]) != examples.texts[at]]


def make_edits(
    examples: Examples, positions: Iterable[int], action: Action, swapper: Swapper
) -> tuple[Edit, ...]:
    return tuple(
        Edit(
            row=int(examples.rows[at]),
            action=action,
            label=examples.labels[at],
            text=examples.texts[at],
            new_text=examples.texts[at] if action == "remove" else swapper.swap(examples.texts[at]),
        )
        for at in positions
    )


def apply_edits(examples: Examples, edits: Sequence[Edit]) -> Examples:
    """The rows to train on. A copy goes last and keeps its original's row number, and so its other columns.

    A paired copy is not among them: the objective reads it together with its original.
    """
    position = examples.positions
    own = {position[edit.row]: edit for edit in edits if edit.action in ("swap", "remove")}
    rows = [(at, own.get(at)) for at in range(len(examples)) if at not in own or own[at].action == "swap"]
    rows += [(position[edit.row], edit) for edit in edits if edit.action == "add"]
    return replace(
        examples.take([at for at, _ in rows]),
        texts=[edit.new_text if edit else examples.texts[at] for at, edit in rows],
        labels=[edit.label if edit else examples.labels[at] for at, edit in rows],
    )


def table_changes(examples: Examples, edits: Sequence[Edit]) -> Changes:
    """The edits as changes to the cells of the user's table."""
    columns, position = examples.columns, examples.positions
    label_cells = examples.table.frame[columns.label].tolist()
    spelling = {label: label_cells[row] for label, row in zip(examples.labels, examples.rows, strict=True)}

    def cells(edit: Edit) -> dict[str, Any]:
        parts = zip((columns.text, columns.pair), segments(edit.text), segments(edit.new_text), strict=False)
        changed: dict[str, Any] = {str(column): new for column, old, new in parts if new != old}
        if edit.label != examples.labels[position[edit.row]]:
            changed[str(columns.label)] = spelling[edit.label]
        return changed

    return Changes(
        changed={edit.row: cells(edit) for edit in edits if edit.action == "swap"},
        removed={edit.row for edit in edits if edit.action == "remove"},
        added=[(edit.row, cells(edit)) for edit in edits if edit.action in ("add", *PAIRED)],
    )
