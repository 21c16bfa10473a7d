"""A command reads its tables first, so that a bad one is refused before a model is imported or fetched."""

from typing import Any

from humor_audit.data.columns import Columns


def read_rows(train: str | None, test: str | None, columns: Columns | None) -> tuple[Any, Any]:
    """The `Examples` of each table that is named, else None."""
    from humor_audit.data.examples import load_examples, load_held_out

    return (
        None if train is None else load_examples(train, columns),
        None if test is None else load_held_out(test, columns),
    )
