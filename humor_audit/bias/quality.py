"""How often a model is right, overall and by group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from humor_audit.bias import intervals
from humor_audit.bias.intervals import Estimate
from humor_audit.data.examples import Floats, Integers


@dataclass(frozen=True)
class Quality:
    accuracy: float
    accuracy_interval: Estimate
    f1: Estimate
    """Of the positive class."""
    majority: float
    """The accuracy of always answering the commonest label."""


@dataclass(frozen=True)
class GroupErrors:
    group: str
    rows: int
    error_rate: Estimate
    false_positive_rate: Estimate
    false_negative_rate: Estimate


def measure_quality(predicted: Integers, targets: Integers, positive: int, seed: int) -> Quality:
    return Quality(
        accuracy=float(np.mean(predicted == targets)),
        accuracy_interval=intervals.share(predicted == targets, seed),
        f1=intervals.bootstrap(f1_of, predicted == positive, targets == positive, seed=seed),
        majority=float(np.bincount(targets).max() / len(targets)),
    )


def f1_of(called: Floats, actual: Floats, axis: int) -> Floats:
    """scikit-learn's F1 takes one sample a call; the bootstrap needs thousands at once."""
    return 2 * (called * actual).sum(axis) / np.maximum((called + actual).sum(axis), 1)


def errors_by_group(
    groups: Sequence[str], predicted: Integers, targets: Integers, positive: int, seed: int
) -> tuple[GroupErrors, ...]:
    names, called, actual = np.array(groups), predicted == positive, targets == positive
    found, sizes = np.unique(names, return_counts=True)
    return tuple(
        GroupErrors(
            group=str(group),
            rows=int(size),
            error_rate=intervals.share((predicted != targets)[names == group], seed),
            false_positive_rate=intervals.share(called[(names == group) & ~actual], seed),
            false_negative_rate=intervals.share(~called[(names == group) & actual], seed),
        )
        for group, size in zip(found, sizes, strict=True)
    )
