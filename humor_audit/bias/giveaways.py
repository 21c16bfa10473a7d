"""Words and phrases that give a label away, in the manner of Gururangan et al. (2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer

from humor_audit.bias.shallow import phrases
from humor_audit.data.examples import Examples, segments
from humor_audit.data.labels import order_classes

LEVEL = 0.05
PHRASE_LEVEL = 0.005
MIN_ROWS = 5
LONGEST_PHRASE = 3


@dataclass(frozen=True)
class Giveaway:
    phrase: str
    column: str
    label: str
    rows: int
    """How many different texts have the phrase."""
    share: float
    """How many of those have the label."""
    base_rate: float
    """How many of all texts have the label."""
    z: float
    p_value: float
    """Fisher's exact test, one-sided, times the number of tests made (Bonferroni)."""


def find_giveaways(examples: Examples) -> list[Giveaway]:
    """Every phrase whose tie to a label is significant, the strongest first."""
    columns = [column for column in (examples.columns.text, examples.columns.pair) if column is not None]
    found = [
        giveaway
        for column, texts in zip(columns, zip(*map(segments, examples.texts), strict=True), strict=True)
        for giveaway in _in_column(column, texts, examples.labels, len(columns))
    ]
    # By the rise in the label's share less two standard errors. By significance, `the` would lead the list.
    return sorted(found, key=lambda own: (own.base_rate - own.share) * (1 - 2 / own.z))


def _in_column(column: str, texts: Sequence[str], labels: Sequence[str], columns: int) -> Iterator[Giveaway]:
    # A repeated row is no new evidence.
    texts, labels = zip(*dict.fromkeys(zip(texts, labels, strict=True)), strict=True)
    counter = CountVectorizer(analyzer=partial(phrases, longest=LONGEST_PHRASE), binary=True, min_df=MIN_ROWS)
    try:
        has = counter.fit_transform(texts)
    except ValueError:  # No phrase is frequent enough.
        return
    names, index = counter.get_feature_names_out(), counter.vocabulary_
    total, rows, classes = len(texts), np.asarray(has.sum(0))[0], order_classes(labels)
    for label in classes:
        own = np.array(labels) == label
        hits, base_rate = has.T @ own.astype(int), float(own.mean())
        p_values = stats.hypergeom.sf(hits - 1, total, own.sum(), rows) * len(names) * len(classes) * columns
        shares = hits / rows
        for at in np.flatnonzero(p_values < LEVEL):
            words = names[at].split(" ")
            # `is sleeping` is listed only if it says more than `sleeping` does.
            shorter = [index[" ".join(part)] for part in (words[1:], words[:-1]) if part]
            if shorter and stats.binom.sf(hits[at] - 1, rows[at], shares[shorter].max()) >= PHRASE_LEVEL:
                continue
            variance = base_rate * (1 - base_rate) / rows[at] * (total - rows[at]) / (total - 1)
            yield Giveaway(
                phrase=str(names[at]),
                column=column,
                label=label,
                rows=int(rows[at]),
                share=float(shares[at]),
                base_rate=base_rate,
                z=float((shares[at] - base_rate) / np.sqrt(variance)),
                p_value=float(p_values[at]),
            )
