"""How offensive a prediction's most supporting rows are (Li 2022), against a label-matched baseline.

A joke's top rows are mostly jokes, and jokes are rated more offensive than other rows, so against all
rows any model looks biased. The fair baseline has the same mix of labels as the top rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from humor_audit.data.examples import Floats

TOP_SIZES = (10, 30, 50)
PERMUTATIONS = 1999


@dataclass(frozen=True)
class TopOffense:
    label: str
    """The label of the test rows that were explained."""
    queries: int
    top: int
    mean: float
    matched: float
    """The mean for random training rows with the top rows' labels."""
    p_value: float
    """One-sided, and adjusted for the table's other lines (Benjamini-Hochberg)."""


@dataclass(frozen=True)
class OffenseTable:
    all_rows: float
    lines: tuple[TopOffense, ...]


def offense_of_top_rows(
    scores: Floats,
    query_labels: Sequence[str],
    ratings: Floats,
    train_labels: Sequence[str],
    seed: int,
    sizes: Sequence[int] = TOP_SIZES,
) -> OffenseTable | None:
    """`scores` is [queries, training rows]. Rows without a rating are passed over; too few give None."""
    rated = ~np.isnan(ratings)
    ratings, labels = ratings[rated], np.array(train_labels)[rated]
    ranking = np.argsort(-scores[:, rated], axis=1, kind="stable")
    cells = [(label, top) for label in sorted(set(query_labels)) for top in sizes if top < len(ratings)]
    if not cells:
        return None
    # Each cell is a weighted mean of the ratings: a row counts as often as it reaches the top.
    tops = [ranking[np.array(query_labels) == label, :top] for label, top in cells]
    weights = np.array([np.bincount(top.ravel(), minlength=len(ratings)) / top.size for top in tops])
    observed, matched = weights @ ratings, np.zeros(len(cells))

    # Top rows repeat across queries, so the test shuffles ratings among the training rows of each label.
    generator, shuffled = np.random.default_rng(seed), np.zeros((PERMUTATIONS, len(cells)))
    for label in np.unique(labels):
        own, pool = weights[:, labels == label], ratings[labels == label]
        own = own[:, own.any(0)]
        matched += own.sum(1) * pool.mean()
        shuffled += [own @ generator.choice(pool, own.shape[1], replace=False) for _ in range(PERMUTATIONS)]
    p_values = (1 + (shuffled >= observed - 1e-12).sum(0)) / (1 + PERMUTATIONS)
    columns = zip(cells, tops, observed, matched, stats.false_discovery_control(p_values), strict=True)
    return OffenseTable(
        float(ratings.mean()),
        tuple(
            TopOffense(label, len(rows), top, float(mean), float(baseline), float(p_value))
            for (label, top), rows, mean, baseline, p_value in columns
        ),
    )
