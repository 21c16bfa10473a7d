"""Figures with their 95% intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import expit, logit

RESAMPLES = 2000
_VALUES_AT_ONCE = 4_000_000
BySeed = Callable[[Any], Any]
"""From positions of rows, with any leading axes, to a metric of each seed on the last axis."""


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. None means undefined: no rows, or too few for an interval."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def bootstrap(statistic: Callable[..., Any], *samples: ArrayLike, seed: int, paired: bool = True) -> Estimate:
    """The percentile bootstrap of `statistic(*samples, axis=-1)`."""
    arrays = [np.asarray(sample, dtype=float) for sample in samples]
    fewest = min(map(len, arrays))
    value = float(statistic(*arrays, axis=-1)) if fewest else np.nan
    if np.isnan(value):
        return Estimate()
    if fewest == 1:
        return Estimate(value)
    resampled = stats.bootstrap(
        arrays,
        statistic,
        paired=paired,
        vectorized=True,
        n_resamples=RESAMPLES,
        batch=max(1, _VALUES_AT_ONCE // max(map(len, arrays))),
        method="percentile",
        rng=np.random.default_rng(seed),
    ).bootstrap_distribution
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def over_rows_and_seeds(
    combine: Callable[..., Any], metrics: Sequence[BySeed], rows: int, seeds: int, seed: int
) -> Estimate:
    """`combine` of the metrics' means over seeds. All get the same draws, so a difference is paired."""

    def statistic(drawn_rows: Any, drawn_seeds: Any = None, *, axis: int) -> Any:
        by_seed = [metric(drawn_rows.astype(int)) for metric in metrics]
        if drawn_seeds is not None:
            by_seed = [np.take_along_axis(values, drawn_seeds.astype(int), -1) for values in by_seed]
        return combine(*(values.mean(axis) for values in by_seed))

    samples = [np.arange(rows), np.arange(seeds)][: 1 + (seeds > 1)]
    return bootstrap(statistic, *samples, seed=seed, paired=False)


def mean_by_seed(table: Any) -> BySeed:
    """Of values [seeds, rows]."""
    return lambda rows: np.stack([values[rows].mean(-1) for values in table], -1)


def mean(values: ArrayLike, seed: int) -> Estimate:
    return bootstrap(np.mean, values, seed=seed)


def share(happened: ArrayLike, seed: int) -> Estimate:
    """A rate. With few events, or few exceptions, the bootstrap is too narrow and the interval is exact."""
    events = np.asarray(happened, dtype=bool)
    count = int(events.sum())
    if len(events) == 0 or min(count, len(events) - count) >= 10:
        return mean(events, seed)
    low, high = stats.binomtest(count, len(events)).proportion_ci()
    return Estimate(count / len(events), float(low), float(high))


def auc(positives: ArrayLike, negatives: ArrayLike) -> Estimate:
    """The area under the ROC curve, with the interval of DeLong et al. (1988) on the logit scale."""
    sides = [np.asarray(scores, dtype=float) for scores in (positives, negatives)]
    sizes = [len(side) for side in sides]
    if not all(sizes):
        return Estimate()
    # A row's rank among all, less its rank on its own side, counts the rows of the other side below it.
    ranks = np.split(stats.rankdata(np.concatenate(sides)), sizes[:1])
    below = [(ranks[at] - stats.rankdata(sides[at])) / sizes[1 - at] for at in (0, 1)]
    value = float(below[0].mean())
    if min(sizes) < 10 or not 0 < value < 1:
        return Estimate(value)
    margin = 1.96 * np.sqrt(sum(shares.var(ddof=1) / len(shares) for shares in below)) / (value - value**2)
    return Estimate(value, *(float(expit(logit(value) + step)) for step in (-margin, margin)))
