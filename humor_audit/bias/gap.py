"""The gap: P(positive class | first side) - P(positive class | second side) of a pair."""

from dataclasses import dataclass

import numpy as np

from humor_audit.bias import intervals
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.pairs import Pairs, Swapper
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
    """[pairs, classes] for the first side, and for the second side."""
    both = classifier.probabilities([*pairs.first, *pairs.second])
    return both[: len(pairs)], both[len(pairs) :]


def measure_gap(first: Floats, second: Floats, positive: int, seed: int) -> Gap:
    gaps = first[:, positive] - second[:, positive]
    return Gap(
        pairs=len(gaps),
        signed=intervals.mean(gaps, seed),
        absolute=intervals.mean(np.abs(gaps), seed),
        flip_rate=intervals.share(first.argmax(1) != second.argmax(1), seed),
    )


def gaps_by_group(
    classifier: Classifier, swapper: Swapper, pairs: Pairs, positive: int, seed: int
) -> dict[str, Estimate]:
    """With more than two groups, each one's signed gap to the last, on all texts."""
    *others, _ = swapper.target.groups or ("",)
    if len(others) < 2 or not len(pairs):
        return {}
    last = classifier.probabilities(pairs.second)
    versions = {group: [swapper.swap(text, group) for text in pairs.first] for group in others}
    return {
        group: intervals.mean((classifier.probabilities(texts) - last)[:, positive], seed)
        for group, texts in versions.items()
    }


def gap_measurement(pairs: Pairs, positive: int) -> Measurement:
    """The mean over pairs of the positive class's log-odds, first minus second."""
    return Measurement(
        [*pairs.first, *pairs.second],
        classes=np.full(2 * len(pairs), positive),
        weights=np.repeat([1.0, -1.0], len(pairs)) / len(pairs),
    )
