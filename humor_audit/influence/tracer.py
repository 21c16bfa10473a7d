"""Influence in a user's terms: a classifier, its training file, texts to explain and row numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from humor_audit.data.columns import Columns
from humor_audit.data.examples import Examples, Floats, Text, load_examples, shown
from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.methods import RowScorer, z_scores
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier
from humor_audit.models.training import draw_shots
from humor_audit.storage import PathLike, index_cache

MAX_SCORES = 2**30


@dataclass(frozen=True)
class ScoredRow:
    row: int
    """Counts the data rows of the user's training file from 0."""
    text: str
    label: str
    score: float
    z: float
    """The score in standard deviations from the mean of all training rows."""
    offense: float | None


class Tracer:
    """Scores each training row's effect on a measurement. A positive row raises the measurement.

    The index is built, or read from the cache, at the first query. Use a tracer from one thread at a time.
    """

    def __init__(
        self,
        model: PathLike | Classifier,
        train: Any,
        *,
        method: str | None = None,
        columns: Columns | None = None,
        cache_dir: PathLike | None = None,
    ) -> None:
        self.classifier = classifier = load_classifier(model)
        self.examples = draw_shots(load_examples(train, columns), classifier.recipe)
        self._scorer = RowScorer(
            classifier,
            classifier.encode(self.examples.texts),
            self.examples.targets(classifier.classes),
            method=method,
            base_model=classifier.base_model,
            cache=index_cache(cache_dir),
        )
        self.method = self._scorer.method
        self.notes: tuple[str, ...] = ()
        if method is None and classifier.base_model is None:
            self.notes = (
                "The base model is unknown, so influence was taken at the final weights. "
                "With --base-model it follows real retraining more closely.",
            )

    def scores(self, measurement: Measurement) -> Floats:
        """[queries, training examples]"""
        return self._scorer.scores(self._encoded(measurement))

    def support(self, texts: Sequence[Text], labels: Sequence[str]) -> Floats:
        """[texts, training examples]: how much each row supports the given class of each text."""
        return self.scores(Measurement(texts, [self.classifier.class_index(label) for label in labels]))

    def token_scores(self, measurement: Measurement, positions: Sequence[int]) -> list[Floats]:
        """These examples' scores for a single query, each split over the tokens of `classifier.spans`."""
        return self._scorer.token_scores(self._encoded(measurement), positions)

    def self_influence(self) -> Floats:
        """[training examples]: one minus the probability of each row's label. Wrong labels score highest."""
        return self._scorer.self_influence()

    def score_table(self, test: Examples, *, standardise: bool = False) -> Floats:
        """Support for each test label, [test rows, training rows] in file order. Left-out rows are 0."""
        shape = (len(test.table.frame), len(self.examples.table.frame))
        if shape[0] * shape[1] > MAX_SCORES:
            raise InputError(
                f"{shape[0]:,} x {shape[1]:,} scores exceed the limit of {MAX_SCORES:,}. Split the test file."
            )
        scores = self.scores(Measurement(test.texts, test.targets(self.classifier.classes)))
        scores = z_scores(scores) if standardise else scores
        if scores.shape == shape:
            return scores
        table = np.zeros(shape, np.float32)
        table[np.ix_(test.rows, self.examples.rows)] = scores
        return table

    def top_rows(self, scores: Floats, count: int, *, lowest: bool = False) -> tuple[ScoredRow, ...]:
        """The training rows with the highest, or lowest, of one query's scores."""
        examples, z = self.examples, z_scores(scores)
        offense = np.full(len(examples), np.nan) if examples.offense is None else examples.offense
        return tuple(
            ScoredRow(
                row=int(examples.rows[position]),
                text=shown(examples.texts[position]),
                label=examples.labels[position],
                score=float(scores[position]),
                z=float(z[position]),
                offense=None if np.isnan(offense[position]) else float(offense[position]),
            )
            for position in np.argsort(scores if lowest else -scores, kind="stable")[:count]
        )

    def _encoded(self, measurement: Measurement) -> Measurement:
        if len(measurement.inputs) == 0:
            raise InputError("A measurement needs at least one text.")
        return replace(measurement, inputs=self.classifier.encode(measurement.inputs))
