"""CSV and TSV as people save them. Every line becomes part of a row, or the file is refused by line."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from humor_audit.errors import InputError

IsHeader = Callable[[Iterable[object]], bool]
NumberedRow = tuple[int, Sequence[Any]]

HEADER_SEARCH_LINES = 30


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quoted: bool = True
    """False for a TSV file in which a double quote is an ordinary character."""


def is_blank(cells: Iterable[object]) -> bool:
    return all(cell is None or not str(cell).strip() for cell in cells)


def read_delimited(
    lines: Callable[[], Iterator[str]], name: str, is_header: IsHeader, most_rows: int
) -> tuple[Iterator[NumberedRow], Dialect]:
    """The rows from the header on, each with the line that it starts on. `lines()` reads the file anew."""
    head = list(islice(lines(), HEADER_SEARCH_LINES))
    start, delimiter = _find_header(head, is_header)
    body = islice(lines(), start, None)
    filled = filter(str.strip, islice(lines(), start, None))
    if delimiter == "\t" and _has_bare_quotes(list(islice(filled, 1 + most_rows))):
        rows = (line.rstrip("\r\n").split("\t") for line in body)
        return enumerate(rows, start + 1), Dialect(delimiter, quoted=False)
    # `text, label` in the header shows that the space belongs to the separator, not to the cell.
    spaced = bool(head) and 0 < head[start].count(delimiter) == head[start].count(delimiter + " ")
    reader = csv.reader(body, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    return _numbered(reader, start, name), Dialect(delimiter)


def _numbered(reader: Any, start: int, name: str) -> Iterator[NumberedRow]:
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quoted cell is not closed properly, or is too long ({error}). "
            'Close the quote, and write a quote inside a cell as "".'
        ) from error


def _find_header(lines: list[str], is_header: IsHeader) -> tuple[int, str]:
    """The header's line and delimiter. Without a known name, the first line stands in, for the message."""
    splits = [
        (number, delimiter, next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter)))
        for number, line in enumerate(lines)
        for delimiter in ",\t;|"
        if line.strip()
    ]
    headers = [split for split in splits if is_header(cell.strip(' "') for cell in split[2])] or splits
    if not headers:
        return 0, ","
    number, delimiter, _ = min(headers, key=lambda split: (split[0], -len(split[2])))
    return number, delimiter


def _has_bare_quotes(lines: list[str]) -> bool:
    """Whether each line is a whole row, and reading quotes as CSV does would merge or reject some."""
    if len({line.count("\t") for line in lines}) > 1:
        return False
    try:
        return sum(1 for _ in csv.reader(lines, delimiter="\t", strict=True)) != len(lines)
    except csv.Error:
        return True
