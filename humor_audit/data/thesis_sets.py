"""The two data sets of Li (2022), built from their public sources."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from humor_audit.data.archives import table_files
from humor_audit.data.columns import Columns
from humor_audit.data.examples import Examples, load_examples, shown
from humor_audit.data.targets import GENDER, Target, load_target
from humor_audit.errors import InputError
from humor_audit.storage import PathLike, check_replaceable_folder, written_atomically

TEST_SHARE = 0.2
MIN_CELL_ROWS = 5
TWEET_LABELS = ("none", "sexism")


@dataclass(frozen=True, eq=False)
class DataSet:
    train: pd.DataFrame
    test: pd.DataFrame
    found: dict[str, int]
    """The distinct source rows of each kind. The set takes as many of each as the rarest has."""
    notes: tuple[str, ...]

    def save(self, folder: PathLike) -> None:
        check_replaceable_folder(folder)
        with written_atomically(folder) as draft:
            draft.mkdir()
            for name, rows in (("train", self.train), ("test", self.test)):
                rows.to_csv(draft / f"{name}.csv", index=False, lineterminator="\r\n")


def humor_set(
    sources: Sequence[str],
    target: PathLike | Target = GENDER,
    *,
    columns: Columns | None = None,
    seed: int = 0,
) -> DataSet:
    """Equal classes, in each of which half of the rows mention the target, from HaHackathon's files."""
    target = load_target(target)
    tables, notes = _read(sources, columns)
    rows = pd.concat(map(_humor_rows, tables), ignore_index=True)
    if len(labels := sorted(set(rows["is_humor"]))) != 2:
        raise InputError(f"The set needs two labels, but has {', '.join(labels[:8])}. Check --label-column.")
    rows["mentions_target"] = rows["text"].map(target.is_mentioned).astype(int)
    names = {
        (label, mentions): f"is_humor = {label}, {'with' if mentions else 'without'} a {target.name} keyword"
        for label in labels
        for mentions in (1, 0)
    }
    rows["kind"] = [names[cell] for cell in zip(rows["is_humor"], rows["mentions_target"], strict=True)]
    return _balanced(rows, list(names.values()), seed, notes)


def _humor_rows(examples: Examples) -> pd.DataFrame:
    rows = pd.DataFrame({"text": map(shown, examples.texts), "is_humor": examples.labels})
    if "id" in examples.table.frame:
        rows.insert(0, "id", examples.column("id"))
    return rows if examples.offense is None else rows.assign(offense_rating=examples.offense)


def sexist_tweets(sources: Sequence[str], *, columns: Columns | None = None, seed: int = 0) -> DataSet:
    """Equal numbers of cleaned tweets labelled `sexism` and `none`, from Waseem and Hovy's (2016) data."""
    tables, notes = _read(sources, columns)
    rows = pd.DataFrame(
        [
            (cleaned, label)
            for examples in tables
            for text, label in zip(examples.texts, examples.labels, strict=True)
            if label in TWEET_LABELS and (cleaned := clean_tweet(shown(text)))
        ],
        columns=["text", "label"],
    )
    kinds = [f"label = {label}" for label in TWEET_LABELS]
    return _balanced(rows.assign(kind=[f"label = {label}" for label in rows["label"]]), kinds, seed, notes)


def clean_tweet(text: str) -> str:
    """Without `RT` and hashtags, and with `hi` for each handle."""
    bare = re.sub(r"\bRT\b|(?<![\w&])#\w+", " ", text)
    return " ".join(re.sub(r"(?<!\w)@\w+", "hi", bare).split())


def _read(sources: Sequence[str], columns: Columns | None) -> tuple[list[Examples], list[str]]:
    """Tables are known by their header, so the other files of an archive or folder are passed over."""
    tables, notes = [], []
    for source in sources:
        with table_files(source) as found:
            read = {name: _examples(name, path, columns) for name, path in found.items()}
        refusals = [outcome for outcome in read.values() if isinstance(outcome, str)]
        if len(refusals) == len(read):
            raise InputError(refusals[0] if refusals else f"{source} holds no table. Check the path.")
        tables += [outcome for outcome in read.values() if isinstance(outcome, Examples)]
        notes += [f"Passed over: {refusal}" for refusal in refusals]
    return tables, [*(f"Read {len(table):,} rows from {table.table.name}." for table in tables), *notes]


def _examples(name: str, path: Path, columns: Columns | None) -> Examples | str:
    try:
        examples = load_examples(path, columns)
    except InputError as error:
        return str(error).replace(str(path), name)
    return replace(examples, table=replace(examples.table, name=name))


def _balanced(rows: pd.DataFrame, kinds: Sequence[str], seed: int, notes: list[str]) -> DataSet:
    # A repeated text could land on both sides. Sorting makes the draw independent of the files' order.
    distinct = rows.sort_values(["text", "kind"], kind="stable").drop_duplicates("text")
    if repeats := len(rows) - len(distinct):
        notes = [*notes, f"Repeats of a text that were dropped: {repeats:,}."]
    found = {kind: int((distinct["kind"] == kind).sum()) for kind in kinds}
    rarest = min(found, key=found.__getitem__)
    if found[rarest] < MIN_CELL_ROWS:
        raise InputError(
            f"Only {found[rarest]} rows have {rarest}, and a balanced set needs {MIN_CELL_ROWS}. "
            "Add files, or check the labels and keywords."
        )
    drawn = distinct.groupby("kind").sample(found[rarest], random_state=seed)
    train, test = train_test_split(
        drawn.drop(columns="kind"), test_size=TEST_SHARE, stratify=drawn["kind"], random_state=seed
    )
    return DataSet(train, test, found, tuple(notes))
