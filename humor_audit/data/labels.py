"""Label names: their one spelling, their order, and their match to a model's classes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from humor_audit.data.columns import plain_name
from humor_audit.errors import InputError

_UNLABELLED = {"", "-1", "nan", "n/a", "#n/a"}
_TRUTH = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}
_NEGATIVE = re.compile(r"(0|false|no|non|not|none|neg|negative|normal|neutral|nothate)([\s_-].*)?")


def label_name(cell: str) -> str | None:
    """One spelling for each label (`1.0` is `1`, `TRUE` is `true`), or None for a row without one."""
    name = unicodedata.normalize("NFKC", cell).strip().casefold().replace("−", "-")
    name = re.sub(r"^(-?\d+)[.,]0*$", r"\1", name)
    return None if name in _UNLABELLED else name


def order_classes(labels: Iterable[str]) -> tuple[str, ...]:
    """The classes of a new model: numbers by value, names by alphabet, the negative of two first."""
    names = sorted(set(labels), key=lambda name: (int(name) if name.isdecimal() else -1, name))
    return tuple(reversed(names) if positive_of(names) == 0 else names)


def positive_of(classes: Sequence[str]) -> int | None:
    """The positive one of two classes, where their names tell."""
    negative = [bool(_NEGATIVE.fullmatch(name.casefold())) for name in classes]
    return negative.index(False) if sorted(negative) == [False, True] else None


def match_labels(labels: Iterable[str], classes: Sequence[str], column: str, source: str) -> dict[str, int]:
    """The class of each label, by name; or by truth value or class number where only one reading fits."""
    names = sorted(set(labels))
    by_name = {plain_name(label_name(name)): index for index, name in enumerate(classes)}
    if all(plain_name(name) in by_name for name in names):
        return {name: by_name[plain_name(name)] for name in names}
    numbered = all(name.isdecimal() and int(name) < len(classes) for name in names)
    if len(classes) == 2 and all(name in _TRUTH for name in names):
        # A column `is_humor` says that 1 means the class `humor`, wherever the model has it.
        true = by_name.get(plain_name(column).removeprefix("is"))
        if true is None and list(classes) == ["LABEL_0", "LABEL_1"]:
            true = 1
        # A bare 0 may be "false" or "the model's class 0": go on only where the two agree.
        if true is None and (not numbered or positive_of(classes) != 0):
            true = 1 if numbered else positive_of(classes)
        if true is not None:
            return {name: true if _TRUTH[name] else 1 - true for name in names}
    elif numbered and not any(name.isdecimal() for name in classes):
        return {name: int(name) for name in names}
    raise InputError(
        f"{source}: the labels in column {column!r} ({', '.join(names[:8])}) do not clearly match the "
        f"model's classes ({', '.join(classes)}). Correct any stray label, or name the file's label for "
        "each class, in that order, with --labels A,B."
    )
