"""Compare models that were trained with and without a repair, over rows and over seeds.

The bootstrap draws rows and seeds anew, the same ones for both sides, so that an interval covers both
sources of noise and a difference is paired.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from humor_audit.bias import intervals
from humor_audit.bias.intervals import Estimate
from humor_audit.data.examples import Floats, Integers
from humor_audit.repair.results import Comparison

Kind = Literal["mean", "signed", "rate"]


def temperature(logits: Floats, targets: Integers) -> float:
    """The divisor of the logits that fits the labels best."""
    # As in Platt scaling, labels are softened, or a model without errors would be scaled without end.
    soft = np.full(logits.shape, 1 / (len(targets) + logits.shape[1]))
    soft[np.arange(len(targets)), targets] *= len(targets) + 1

    def loss(log_temperature: float) -> float:
        return -(soft * log_softmax(logits.astype(float) / np.exp(log_temperature), 1)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))


def compare(values: Mapping[str, Floats], kind: Kind, seed: int) -> Comparison:
    """`values` holds [seeds, rows] for `before`, `after` and any `control`."""
    before, after, control = values["before"], values["after"], values.get("control")
    size = np.abs if kind == "signed" else np.positive

    def level(own: Floats) -> Estimate:
        estimate = _over_seeds_and_rows(np.positive, [own], seed)
        return _widened(estimate, own.shape[1], seed) if kind == "rate" else estimate

    def change(other: Floats) -> Estimate:
        return _over_seeds_and_rows(lambda new, old: size(new) - size(old), [after, other], seed)

    return Comparison(
        before=level(before),
        after=level(after),
        change=change(before),
        control=None if control is None else level(control),
        change_from_control=None if control is None else change(control),
        before_by_seed=tuple(float(row.mean()) for row in before if row.size),
        after_by_seed=tuple(float(row.mean()) for row in after if row.size),
    )


def _over_seeds_and_rows(combine: Callable[..., Floats], tables: list[Floats], seed: int) -> Estimate:
    seeds, rows = tables[0].shape
    return intervals.over_rows_and_seeds(combine, [*map(intervals.mean_by_seed, tables)], rows, seeds, seed)


def _widened(rate: Estimate, rows: int, seed: int) -> Estimate:
    """No event in a sample does not show that there is none, so keep at least the interval of one model."""
    if rate.value is None or rate.low is None or rate.high is None:
        return rate
    single = intervals.share(np.arange(rows) < round(rate.value * rows), seed)
    return replace(rate, low=min(rate.low, single.low or 0.0), high=max(rate.high, single.high or 0.0))
