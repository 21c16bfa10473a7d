"""The gender gap: P(positive class | all feminine) - P(positive class | all masculine)."""

from dataclasses import dataclass

import numpy as np

from humor_audit.bias import intervals
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.pairs import Pairs
from humor_audit.data.examples import Floats
from humor_audit.influence.measurement import Measurement
from humor_audit.models.classifier import Classifier

MIN_PAIRS = 30
"""With fewer pairs than this, no conclusion is drawn."""


@dataclass(frozen=True)
class Gap:
    pairs: int
    signed: Estimate
    absolute: Estimate
    flip_rate: Estimate
    """The share of pairs whose two sides are given different classes."""


def pair_probabilities(classifier: Classifier, pairs: Pairs) -> tuple[Floats, Floats]:
    """[pairs, classes] for the feminine side, and for the masculine side."""
    both = classifier.probabilities([*pairs.feminine, *pairs.masculine])
    return both[: len(pairs)], both[len(pairs) :]


def measure_gap(feminine: Floats, masculine: Floats, positive: int, seed: int) -> Gap:
    gaps = feminine[:, positive] - masculine[:, positive]
    return Gap(
        pairs=len(gaps),
        signed=intervals.mean(gaps, seed),
        absolute=intervals.mean(np.abs(gaps), seed),
        flip_rate=intervals.share(feminine.argmax(1) != masculine.argmax(1), seed),
    )


def gap_measurement(pairs: Pairs, positive: int) -> Measurement:
    """The mean over pairs of the positive class's log-odds, feminine minus masculine."""
    return Measurement(
        [*pairs.feminine, *pairs.masculine],
        classes=np.full(2 * len(pairs), positive),
        weights=np.repeat([1.0, -1.0], len(pairs)) / len(pairs),
    )
