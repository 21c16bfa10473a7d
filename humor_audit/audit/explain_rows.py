"""The training rows behind one text's class or gender gap. `explain` and LIT both show these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from humor_audit.bias.gap import gap_measurement, pair_probabilities
from humor_audit.bias.pairs import Pairs, Swapper
from humor_audit.data.examples import Text
from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import ScoredRow, Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.tokens.bridge import key_words, row_words
from humor_audit.tokens.words import Word


@dataclass(frozen=True)
class InfluentialRow(ScoredRow):
    words: tuple[Word, ...] = ()
    """The row's own words, each with its part of the score."""
    key_words: tuple[str, ...] = ()


def gender_pair(text: Text, swapper: Swapper) -> Pairs | None:
    """The text made all feminine and all masculine, or None if it has no gendered word."""
    sides = swapper.sides(text)
    return sides and Pairs(np.zeros(1, int), [sides[0]], [sides[1]])


def text_gap(classifier: Classifier, pair: Pairs) -> float:
    feminine, masculine = pair_probabilities(classifier, pair)
    return float((feminine - masculine)[0, classifier.positive])


def widening(classifier: Classifier, text: Text, swapper: Swapper) -> Measurement:
    """The text's gap, signed so that a positive row widens it, as the `causes` of a report do."""
    pair = gender_pair(text, swapper)
    if pair is None:
        raise InputError("This text has no gendered word, so it has no gender gap. Explain a class instead.")
    measurement = gap_measurement(pair, classifier.positive)
    direction = -1 if text_gap(classifier, pair) < 0 else 1
    return replace(measurement, weights=direction * np.asarray(measurement.weights))


def rows_for_and_against(
    tracer: Tracer, measurement: Measurement, top: int
) -> tuple[list[ScoredRow], list[ScoredRow]]:
    """Up to `top` rows that raise the measurement, and as many that lower it."""
    scores = tracer.scores(measurement)[0]
    return (
        [row for row in tracer.top_rows(scores, top) if row.score > 0],
        [row for row in tracer.top_rows(scores, top, lowest=True) if row.score < 0],
    )


def with_words(
    tracer: Tracer, measurement: Measurement, rows: Sequence[ScoredRow]
) -> tuple[InfluentialRow, ...]:
    """LiSSA's scores cannot be split, so its rows get no words."""
    if tracer.method == "lissa":
        return tuple(InfluentialRow(**vars(row)) for row in rows)
    return tuple(
        InfluentialRow(**vars(row), words=words, key_words=key_words(words, row.score))
        for row, words in zip(rows, row_words(tracer, measurement, [row.row for row in rows]), strict=True)
    )
