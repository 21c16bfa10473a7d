from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from humor_audit.storage import check_replaceable_folder

from .. import options
from ..views.document import Document, Section, Table

if TYPE_CHECKING:
    from humor_audit.data.thesis_sets import DataSet

sources = click.argument("sources", nargs=-1, required=True)
out = click.option("--out", required=True, type=options.OUTPUT_PATH, help="A new folder for the two files.")


@click.group()
def data() -> None:
    """Build the thesis's data sets from their public sources."""


@data.command("gender-humor")
@sources
@out
@options.target
@options.columns
@options.seed
def gender_humor(sources: tuple[str, ...], out: Path, **settings: Any) -> None:
    """Draw a set from HaHackathon with equal classes, half of each about the target.

    SOURCES are tables, folders, zip archives or http(s) addresses. Writes train.csv and test.csv.
    """
    check_replaceable_folder(out)

    from humor_audit.data.thesis_sets import humor_set

    _save(humor_set(sources, **settings), out)


@data.command("sexist-tweets")
@sources
@out
@options.columns
@options.seed
def sexist_tweets(sources: tuple[str, ...], out: Path, **settings: Any) -> None:
    """Clean and balance Waseem and Hovy's tweets, to train a --scorer on.

    SOURCES are tables, folders, zip archives or http(s) addresses. Writes train.csv and test.csv.
    """
    check_replaceable_folder(out)

    from humor_audit.data import thesis_sets

    _save(thesis_sets.sexist_tweets(sources, **settings), out)


def _save(built: "DataSet", out: Path) -> None:
    from ..views.terminal import show

    built.save(out)
    found = Table(("Kind", "Rows"), [(kind, f"{rows:,}") for kind, rows in built.found.items()])
    sections = [
        Section("Source rows", "The set takes as many of each kind as the rarest has.", found),
        Section("Notes", bullets=built.notes),
    ]
    verdict = f"Wrote {len(built.train):,} rows to train.csv and {len(built.test):,} to test.csv."
    show(Document(str(out), verdict, sections))
