"""Write a table back in the format that it came in, with some rows changed and all else as it was."""

import codecs
import csv
import io
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from humor_audit.data.tables import FORMATS, Table
from humor_audit.errors import InputError, first_line
from humor_audit.storage import PathLike, check_output_file, written_atomically

Cells = Mapping[str, Any]
"""New values by column name."""


@dataclass(frozen=True)
class Changes:
    changed: Mapping[int, Cells]
    removed: Collection[int]
    added: Sequence[tuple[int, Cells]]
    """Changed copies of rows. They go last, so that the other rows keep their numbers."""


def suffix_of(table: Table) -> str:
    """A table that came from no file is written as Parquet, which keeps its types."""
    return table.path.suffix if table.path else ".parquet"


def write_table(table: Table, changes: Changes, path: PathLike) -> None:
    check_output_file(path, [table.path])
    if table.path and table.path.stat().st_mtime_ns != table.modified:
        raise InputError(f"{table.name} was changed after it was read, so the edits may not fit. Run again.")
    kind = FORMATS[suffix_of(table).lower()]
    write = {"parquet": _write_parquet, "xlsx": _write_sheet}.get(kind, _write_lines)
    with written_atomically(path) as draft:
        write(table, changes, draft)


def _write_lines(table: Table, changes: Changes, path: Path) -> None:
    """Splice the source's own lines, so that a diff of the two files shows the edits and nothing else."""
    assert table.path and table.lines
    source = table.path.read_bytes()
    lines = list(io.StringIO(source.decode("utf-8-sig"), newline=""))
    ending = _ending(lines[0]) or "\n"
    pieces = lines.copy()
    for row in {*changes.changed, *changes.removed}:
        start, end = _extent(table, lines, row)
        pieces[start:end] = [""] * (end - start)
        if row not in changes.removed:
            pieces[start] = _record(table, lines, row, changes.changed[row]) + _ending(lines[end - 1])
    text = "".join(pieces)
    if changes.added and not _ending(text):
        text += ending
    text += "".join(_record(table, lines, row, cells) + ending for row, cells in changes.added)
    path.write_bytes(text.encode("utf-8-sig" if source.startswith(codecs.BOM_UTF8) else "utf-8"))


def _ending(line: str) -> str:
    return next((ending for ending in ("\r\n", "\n", "\r") if line.endswith(ending)), "")


def _extent(table: Table, lines: list[str], row: int) -> tuple[int, int]:
    """A row takes one line, and one more for each line break inside its cells."""
    assert table.lines
    start = table.lines[row] - 1
    if table.dialect is None:
        return start, start + 1
    cells = ",".join(cell or "" for cell in table.frame.iloc[row]) + ","
    return start, start + len(list(io.StringIO(cells, newline="")))


def _record(table: Table, lines: list[str], row: int, cells: Cells) -> str:
    if table.dialect is None:
        line = lines[_extent(table, lines, row)[0]]
        record = json.loads(line) | dict(cells)
        return json.dumps(record, ensure_ascii=line.isascii() or "\\ud" in line.lower())
    values = [cells.get(column, value) or "" for column, value in table.frame.iloc[row].items()]
    if not table.dialect.quoted:
        if any(character in value for value in values for character in "\t\r\n"):
            raise InputError(
                f"{table.place(row)}: this file has no quoting, so the new text cannot hold a tab or a "
                "line break. Remove it from the edit."
            )
        return table.dialect.delimiter.join(values)
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=table.dialect.delimiter).writerow(values)
    return buffer.getvalue().removesuffix("\r\n")


def _write_parquet(table: Table, changes: Changes, path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    rows = [
        (row, changes.changed.get(row, {})) for row in range(len(table.frame)) if row not in changes.removed
    ]
    rows += changes.added
    try:
        source = pyarrow.parquet.read_table(table.path) if table.path else pyarrow.table(table.frame)
    except pyarrow.ArrowException as error:
        raise InputError(
            f"{table.name} cannot be written as Parquet ({first_line(error)}). Pass it as a file."
        ) from error
    result = source.take(pyarrow.array([row for row, _ in rows], pyarrow.int64()))
    for column in {column for _, cells in rows for column in cells}:
        index = result.schema.get_field_index(column)
        field, old = result.field(index), result[column].to_pylist()
        values = [cells.get(column, value) for (_, cells), value in zip(rows, old, strict=True)]
        result = result.set_column(index, field, pyarrow.array(values).cast(field.type))
    pyarrow.parquet.write_table(result, path)


def excel_spelling(text: str) -> str:
    """With each control character but a tab or line feed spelled out, as in `_x000D_`."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", lambda code: f"_x{ord(code[0]):04X}_", text)


def _write_sheet(table: Table, changes: Changes, path: Path) -> None:
    """Formulas become their values: moving rows would leave them pointing at the wrong cells."""
    import openpyxl
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet.cell_range import CellRange

    assert table.path and table.lines
    book = openpyxl.load_workbook(io.BytesIO(table.path.read_bytes()), data_only=True)
    columns = list(table.frame.columns)
    sheet = next(
        sheet
        for sheet in book.worksheets
        for cells in sheet.iter_rows(max_row=table.lines[0] - 1, values_only=True)
        if set(columns) - {""} <= {unescape(str(cell)) for cell in cells}
    )

    def put(line: int, column: int, value: Any) -> None:
        cell = sheet.cell(line, column + 1)
        if not isinstance(value, str):
            cell.value = value
        else:
            cell.value = excel_spelling(value)
            cell.data_type = "s"  # Or else a text that starts with = would be saved as a formula.

    for line, (row, cells) in enumerate(changes.added, table.lines[-1] + 1):
        for column, (name, value) in enumerate(table.frame.iloc[row].items()):
            put(line, column, cells.get(name, value))
            original = sheet.cell(table.lines[row], column + 1)
            sheet.cell(line, column + 1).number_format = original.number_format
    for row, cells in changes.changed.items():
        for name, value in cells.items():
            put(table.lines[row], columns.index(name), value)
    # Closing each hole with one move is linear in the rows; deleting them one by one is quadratic.
    holes, end = sorted(table.lines[row] for row in changes.removed), sheet.max_row + 1
    for shift, (hole, following) in enumerate(pairwise([*holes, end]), 1):
        if following > hole + 1:
            block = CellRange(min_col=1, min_row=hole + 1, max_col=len(columns), max_row=following - 1)
            sheet.move_range(block, rows=-shift)
    if holes:
        sheet.delete_rows(end - len(holes), len(holes))
    book.save(path)
