"""`edits.csv`: the edits as a table that a person can review, in a spreadsheet too."""

import csv
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from humor_audit.data.columns import plain_name
from humor_audit.data.examples import Examples, from_segments, segments, spellings
from humor_audit.data.labels import label_name
from humor_audit.data.tables import read_table
from humor_audit.errors import InputError
from humor_audit.repair.edits import PAIRED, Action, Edit
from humor_audit.storage import PathLike, written_atomically

EDITS_SCHEMA = 1
_BOOKKEEPING = ("check", "guide_seed", "schema")

# A spreadsheet takes such a cell for a formula, a number or a date, unless an apostrophe leads it.
_NOT_TEXT = re.compile(r"'*(?:\s*[=+\-@\d]|[\t\r])")


def _guarded(text: str) -> str:
    return "'" + text if _NOT_TEXT.match(text) else text


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell) else cell


def _fingerprints(examples: Examples, position: int) -> list[str]:
    """Of the row that an edit was made for. The letter keeps a spreadsheet from reading a number."""
    row, label = int(examples.rows[position]), examples.labels[position]
    rows = (json.dumps([row, text, label]) for text in spellings(examples.texts[position]))
    return ["r" + hashlib.sha256(own.encode()).hexdigest()[:12] for own in rows]


def _text_columns(examples: Examples) -> list[str]:
    return ["new_text", "new_pair"] if examples.columns.pair else ["new_text"]


def write_edits(edits: Sequence[Edit], examples: Examples, path: PathLike, guide_seed: int | None) -> None:
    """`guide_seed` chose the test rows that guided the edits. Those rows must never verify them."""
    # Without the byte-order mark, Excel reads UTF-8 as a local code page.
    with written_atomically(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["row", "action", "label", "change", *_text_columns(examples), *_BOOKKEEPING])
        for edit in edits:
            label = edit.label if re.fullmatch(r"0|[1-9]\d*", edit.label) else _guarded(edit.label)
            texts = map(_guarded, (edit.diff, *segments(edit.new_text)))
            check = _fingerprints(examples, examples.positions[edit.row])[0]
            writer.writerow([edit.row, edit.action, label, *texts, check, guide_seed, EDITS_SCHEMA])


def read_edits(path: PathLike, examples: Examples) -> tuple[tuple[Edit, ...], int | None]:
    """The edits that a person left standing, and their guide seed. Refuses a file made for other data."""
    if not Path(path).is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    table = read_table(path, lambda cells: "action" in map(plain_name, cells))
    needed = ["row", "action", "label", *_text_columns(examples), *_BOOKKEEPING]
    if missing := [column for column in needed if list(table.frame.columns).count(column) != 1]:
        raise InputError(
            f"{path} needs exactly one column {missing[0]!r}. Start from the edits.csv that --dry-run writes."
        )
    labels = set(examples.labels)
    edits: list[Edit] = []
    actions: dict[int, list[Action]] = {}
    for line, record in enumerate(table.frame[needed].to_dict("records")):
        cells = {column: "" if cell is None else _unguarded(str(cell)) for column, cell in record.items()}
        if plain_name(cells["action"]) in ("", "keep"):
            continue
        try:
            edit = _edit(cells, examples, labels)
            on_row = actions.setdefault(edit.row, [])
            on_row.append(edit.action)
            if len(on_row) > 1 and {"swap", "remove"} & set(on_row):
                raise InputError(
                    f"row {edit.row} is swapped or removed, so it takes no other edit. Keep one."
                )
        except InputError as error:
            raise InputError(f"{table.place(line)}: {error}") from error
        edits.append(edit)
    if not edits:
        raise InputError(f"Every line of {path} is struck, so there is nothing to apply.")
    seeds = {label_name("" if cell is None else str(cell)) for cell in table.frame["guide_seed"]} - {None}
    if len(seeds) > 1 or not all(str(seed).isdecimal() for seed in seeds):
        raise InputError(f"{path}: the column guide_seed was changed, or mixes two runs. Restore it.")
    return tuple(edits), int(str(seeds.pop())) if seeds else None


def _edit(cells: dict[str, str], examples: Examples, labels: set[str]) -> Edit:
    if label_name(cells["schema"]) != str(EDITS_SCHEMA):
        raise InputError(
            f"the schema is {cells['schema']!r}, and this release reads {EDITS_SCHEMA}. "
            "Restore the cell, or upgrade humor-audit."
        )
    action: Any = plain_name(cells["action"])
    if action not in get_args(Action):
        raise InputError(f"{cells['action']!r} is no action. Use {', '.join(get_args(Action))} or keep.")
    number = label_name(cells["row"]) or ""
    at = examples.positions.get(int(number)) if number.isdecimal() else None
    if at is None or cells["check"].strip() not in _fingerprints(examples, at):
        raise InputError(
            f"this edit was not made for what is now row {cells['row']} of {examples.table.name}. "
            "Use the training file that it was made for, or make new edits with --dry-run."
        )
    text, old_label = examples.texts[at], examples.labels[at]
    if action == "remove":
        return Edit(int(number), action, old_label, text, text)
    label = label_name(cells["label"])
    if label is None or label not in labels:
        raise InputError(f"{cells['label']!r} is no label. Use one of {', '.join(sorted(labels))}.")
    if action in PAIRED and label != old_label:
        raise InputError("a paired copy has the label of its row. To change it, use the action swap or add.")
    new_text = from_segments(cells[column] for column in _text_columns(examples))
    if not "".join(segments(new_text)).strip():
        raise InputError("new_text is empty. Fill it in, or use the action remove.")
    return Edit(int(number), action, label, text, new_text)
