"""Models that can learn nothing but a shortcut: logistic regression on which words a text has."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from humor_audit.data.examples import Examples, Floats, Integers, Text, segments, shown
from humor_audit.data.word_files import bundled_lines, users_lines
from humor_audit.errors import InputError
from humor_audit.progress import track

FOLDS = 5
WORD_LISTS = ("profanity", "identity")
_TOKEN = re.compile(r"\w+(?:'\w+)*|[^\w\s]")
_INVERSE_PENALTY = 0.3


def tokens(text: str) -> list[str]:
    """Words and marks, in lower case."""
    return _TOKEN.findall(text.casefold().replace("’", "'"))


def phrases(text: str, longest: int) -> list[str]:
    words = tokens(text)
    sizes = range(1, longest + 1)
    return [" ".join(words[start : start + size]) for size in sizes for start in range(len(words) - size + 1)]


def bag_of_words(texts: Sequence[Text]) -> Any:
    """[texts, features]: which words and two-word phrases each text has, on each side of a pair."""

    def features(text: Text) -> list[str]:
        # The empty feature is in every text, so that there is a vocabulary even if no word repeats.
        own = (f"{side}{phrase}" for side, part in enumerate(segments(text)) for phrase in phrases(part, 2))
        return ["", *own]

    return CountVectorizer(analyzer=features, binary=True, min_df=2, dtype=float).fit_transform(texts)


def is_word_list(name: str) -> bool:
    return name in WORD_LISTS or Path(name).is_file()


def word_list(name: str) -> list[str]:
    """A bundled list, or a file with one word or phrase a line. Lines that start with `# ` are comments."""
    lines = bundled_lines(f"probes/{name}.txt") if name in WORD_LISTS else users_lines(name)
    return [line.strip() for line in lines if line.strip() and not line.startswith("# ")]


def listed_words(examples: Examples, name: str) -> Any:
    """[examples, words]: which entries of the word list `name` each text has."""
    words = sorted({" ".join(tokens(word)) for word in word_list(name)})
    if not words:
        raise InputError(f"{name} lists no words. Write one word or phrase a line.")
    longest = max(word.count(" ") for word in words) + 1
    counter = CountVectorizer(
        analyzer=lambda text: phrases(shown(text), longest), vocabulary=words, binary=True, dtype=float
    )
    found = counter.transform(examples.texts)
    if not found.nnz:
        raise InputError(f"No row of {examples.table.name} has a word of the list {name}. Use another list.")
    return found


def with_any(found: Any) -> Any:
    """Adds whether a text has any listed word, so that a rare word counts like the others."""
    return sparse.hstack([found, found.max(axis=1)], format="csr")


def folds(examples: Examples, count: int, seed: int) -> list[tuple[Integers, Integers]]:
    """Positions to train on, and positions held out. Repeats of a text or a premise stay on one side."""
    first: dict[str, int] = {}
    groups = [first.setdefault(segments(text)[0], len(first)) for text in examples.texts]
    if len(first) < 2 * FOLDS:
        raise InputError(
            f"{examples.table.name} has {len(first)} different texts, too few to hold some out. "
            f"It takes {2 * FOLDS}."
        )
    return list(GroupKFold(count, shuffle=True, random_state=seed).split(groups, groups=groups))


def held_out_probabilities(
    features: Any, targets: Integers, classes: int, splits: Sequence[tuple[Integers, Integers]]
) -> Floats:
    """[rows, classes]: each held-out row as judged by a model that did not see it. Other rows are 0."""
    probabilities = np.zeros((features.shape[0], classes))
    for seen, unseen in track(splits, "Fitting word models"):
        present = np.unique(targets[seen])
        if len(present) == 1:
            probabilities[unseen, present] = 1.0
            continue
        model = LogisticRegression(C=_INVERSE_PENALTY, solver="newton-cg").fit(features[seen], targets[seen])
        probabilities[np.ix_(unseen, present)] = model.predict_proba(features[unseen])
    return probabilities
