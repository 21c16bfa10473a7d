"""Read any supported source into a table whose cells are as the user wrote them."""

import io
import json
import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from humor_audit.data.delimited import (
    HEADER_SEARCH_LINES,
    Dialect,
    IsHeader,
    NumberedRow,
    is_blank,
    read_delimited,
)
from humor_audit.errors import InputError, first_line

MAX_FILE_BYTES = 2**30
MAX_ROWS = 1_000_000

_HUB_DATASET = re.compile(r"(?P<id>[\w.-]+/[\w.-]+)(?::(?P<config>[\w.-]+)(?=:))?(?::(?P<split>.+))?")
FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    frame: pd.DataFrame
    """One row per data row of the source, numbered from 0. Blank lines are no rows."""
    path: Path | None = None
    dialect: Dialect | None = None
    lines: list[int] | None = None
    """The line or spreadsheet row on which each data row starts."""

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}" if self.lines else f"{self.name}, row {row}"


def read_table(source: Any, is_header: IsHeader, split: str = "train") -> Table:
    """Read a file, a Hub data set (`owner/name[:config][:split]`), a DataFrame or a `datasets.Dataset`."""
    if isinstance(source, pd.DataFrame):
        table = Table("the DataFrame", source.reset_index(drop=True).rename(columns=str))
    elif hasattr(source, "features"):
        table = _from_dataset(source, "the data set")
    elif not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A {type(source).__name__} is no table. Pass a path, a DataFrame or one Dataset split."
        )
    elif Path(source).exists() or Path(source).suffix.lower() in FORMATS:
        table = _read_file(Path(source), is_header)
    else:
        table = _read_hub(str(source), split)
    if table.frame.empty:
        raise InputError(f"{table.name} has no data rows.")
    _check_row_count(len(table.frame), table.name)
    return table


def _check_row_count(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has {rows:,} rows; the limit is {MAX_ROWS:,}. Use a sample of it.")


def _read_file(path: Path, is_header: IsHeader) -> Table:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    kind = FORMATS.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path} has an unknown format. Save it as one of {', '.join(FORMATS)}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Use a sample of it."
        )
    try:
        if kind == "parquet":
            return _read_parquet(path)
        if kind == "xlsx":
            return _from_grid(path, _read_sheet(path, is_header))
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path}, line {line}: not UTF-8. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from error
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as {kind}: {first_line(error)}") from error
    if kind == "jsonl":
        return _read_json_lines(path, text)
    return _from_grid(path, *read_delimited(text, str(path), is_header))


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    _check_row_count(pyarrow.parquet.read_metadata(path).num_rows, str(path))
    frame = pd.read_parquet(path, dtype_backend="pyarrow")
    return Table(str(path), frame.reset_index(drop=True).rename(columns=str), path)


def _read_sheet(path: Path, is_header: IsHeader) -> list[NumberedRow]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    found = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs store a size that would hide rows.
        for number, cells in enumerate(sheet.iter_rows(max_row=HEADER_SEARCH_LINES, values_only=True), 1):
            if is_header(cells):
                found[sheet.title] = number
                break
    if len(found) > 1:
        raise InputError(
            f"{path} has data on the sheets {', '.join(found)}. Save the one to use as its own file."
        )
    title, start = next(iter(found.items()), (book.worksheets[0].title, 1))
    return list(enumerate(book[title].iter_rows(min_row=start, values_only=True), start))


def _from_grid(path: Path, numbered: list[NumberedRow], dialect: Dialect | None = None) -> Table:
    """The first row that is not blank is the header. Only a spreadsheet may leave out a row's last cells."""
    (_, header), *body = [row for row in numbered if not is_blank(row[1])] or [(0, [])]
    names = ["" if name is None else str(name) for name in header]
    width = len(names)
    for line, cells in body:
        if dialect and not (is_blank(cells[width:]) and is_blank(names[len(cells) :])):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells where the header has {width}. "
                f"Put a cell that holds {dialect.delimiter!r} or a line break in double quotes."
            )
        width = width if dialect else max(width, len(cells))
    names += [""] * (width - len(names))
    rows = [[*cells[:width], *[None] * (width - len(cells))] for _, cells in body]
    frame = pd.DataFrame(rows, columns=names, dtype=object)
    return Table(str(path), frame, path, dialect, [line for line, _ in body])


def _read_json_lines(path: Path, text: str) -> Table:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError):
            records[number] = None
        if not isinstance(records[number], dict):
            raise InputError(
                f"{path}, line {number}: not a JSON object. JSON Lines has one whole object a line."
            )
    return Table(str(path), pd.DataFrame(list(records.values()), dtype=object), path, lines=list(records))


def _read_hub(name: str, split: str) -> Table:
    parts = _HUB_DATASET.fullmatch(name)
    if not parts:
        raise InputError(f"{name} is neither a file nor a Hub data set (owner/name, or owner/name:split).")
    import datasets

    try:
        dataset = datasets.load_dataset(parts["id"], parts["config"], split=parts["split"] or split)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} is no file, and the Hub did not give it: {first_line(error)}") from error
    return _from_dataset(dataset, name)


def _from_dataset(dataset: Any, name: str) -> Table:
    if not hasattr(dataset, "num_rows"):
        raise InputError(f"{name} is streamed, so its rows have no numbers. Load it without streaming.")
    _check_row_count(dataset.num_rows, name)
    frame = dataset.to_pandas()
    frame.attrs["class_names"] = {
        column: feature.names for column, feature in dataset.features.items() if hasattr(feature, "names")
    }
    return Table(name, frame)
