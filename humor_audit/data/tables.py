"""Read any supported source into a table whose cells are as the user wrote them."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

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
Item = TypeVar("Item")
_UNDECODED = re.compile("[\udc80-\udcff]")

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

    modified: int | None = None
    """The file's time stamp when it was read."""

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
        table = replace(_read_file(Path(source), is_header), modified=Path(source).stat().st_mtime_ns)
    else:
        table = _read_hub(str(source), split)
    if table.frame.empty:
        raise InputError(f"{table.name} has no data rows.")
    _check_row_count(len(table.frame), table.name)
    return table


def _check_row_count(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more rows than the limit of {MAX_ROWS:,}. Use a sample of it.")


def _within_limit(rows: Iterable[Item], path: Path) -> list[Item]:
    """Reads no further than the limit, so that a huge file is refused before it fills the memory."""
    kept = list(islice(rows, MAX_ROWS + 1))
    _check_row_count(len(kept), str(path))
    return kept


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Use a sample of it."
        )


def _read_file(path: Path, is_header: IsHeader) -> Table:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    kind = FORMATS.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path} has an unknown format. Save it as one of {', '.join(FORMATS)}.")
    _check_size(path.stat().st_size, str(path))
    try:
        if kind == "parquet":
            return _read_parquet(path)
        if kind == "xlsx":
            return _from_grid(path, _read_sheet(path, is_header))
        if kind == "jsonl":
            return _read_json_lines(path)
        return _from_grid(path, *read_delimited(partial(_lines, path), str(path), is_header, MAX_ROWS))
    except (OSError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as {kind}: {first_line(error)}") from error


def _lines(path: Path) -> Iterator[str]:
    # A strict decoder would fail on a whole block, and could not name the line.
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        for number, line in enumerate(file, 1):
            if not line.isascii() and _UNDECODED.search(line):
                raise InputError(
                    f'{path}, line {number}: not UTF-8. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
                )
            yield line


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    _check_row_count(pyarrow.parquet.read_metadata(path).num_rows, str(path))
    frame = pd.read_parquet(path, dtype_backend="pyarrow")
    return Table(str(path), frame.reset_index(drop=True).rename(columns=str), path)


def _read_sheet(path: Path, is_header: IsHeader) -> Iterator[NumberedRow]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), f"{path}, unpacked,")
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
    # Excel spells a carriage return `_x000D_`, and openpyxl leaves it so.
    rows = book[title].iter_rows(min_row=start, values_only=True)
    return enumerate(([unescape(own) if isinstance(own, str) else own for own in row] for row in rows), start)


def _from_grid(path: Path, numbered: Iterator[NumberedRow], dialect: Dialect | None = None) -> Table:
    """The first row that is not blank is the header. Only a spreadsheet may leave out a row's last cells."""
    filled = (row for row in numbered if not is_blank(row[1]))
    (_, header), body = next(filled, (0, ())), _within_limit(filled, path)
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


def _read_json_lines(path: Path) -> Table:
    records = {}
    for number, line in _within_limit((own for own in enumerate(_lines(path), 1) if own[1].strip()), path):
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
