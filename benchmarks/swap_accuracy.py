"""Score the swapper's pronouns against sentence pairs that differ only in their pronouns.

Each CSV file in the folder needs the columns `feminine`, `masculine` and `pronouns_only`.
"""

from __future__ import annotations

import argparse
import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from humor_audit.bias.swap import Direction, swap_gender

PRONOUN = re.compile(r"\b(?:he|she|him|his|her|hers|himself|herself)\b", re.IGNORECASE)
ROWS = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "all": slice(None)}
DIRECTIONS: list[tuple[str, Direction, str]] = [
    ("feminine", "masculine", "her"),
    ("masculine", "feminine", "his"),
]


def outcomes(rows: Sequence[dict[str, str]], source: str, to: Direction) -> Iterator[tuple[str, bool]]:
    """Each pronoun of the source sentences, and whether its swap agrees with the reference."""
    for row in rows:
        if row["pronouns_only"] == "1":
            texts = (row[source], swap_gender(row[source], to), row[to])
            for old, new, expected in zip(*(PRONOUN.findall(text.lower()) for text in texts), strict=True):
                yield old, new == expected


def share(right: Sequence[bool]) -> str:
    return f"{sum(right) / len(right):.1%} ({sum(right)}/{len(right)})" if right else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of CSV files of sentence pairs")
    paths = sorted(parser.parse_args().data.glob("*.csv"))
    if not paths:
        parser.error("the --data folder holds no CSV file")
    print("| file | rows | to masculine: pronouns | `her` | to feminine: pronouns | `his` |")
    print("|---|---|---|---|---|---|")
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        for name, part in ROWS.items():
            cells = [path.stem, name]
            for source, to, ambiguous in DIRECTIONS:
                scored = list(outcomes(rows[part], source, to))
                cells.append(share([right for _, right in scored]))
                cells.append(share([right for pronoun, right in scored if pronoun == ambiguous]))
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
