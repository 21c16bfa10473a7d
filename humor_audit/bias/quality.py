"""How often a model is right."""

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
