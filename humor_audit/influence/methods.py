"""The influence methods behind one interface, on encoded rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import nn

from humor_audit.data.examples import Floats, Integers
from humor_audit.errors import InputError
from humor_audit.influence.engine import KernelEngine
from humor_audit.influence.lissa import LissaEngine
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.misfit import residuals
from humor_audit.influence.weights import Replica, transformer_in
from humor_audit.models.batching import Row

METHODS = ("midpoint", "final", "lissa")


class RowScorer:
    def __init__(
        self,
        model: nn.Module,
        rows: Sequence[Row],
        classes: Integers,
        *,
        method: str | None,
        base_model: str | None,
        cache: Path | None,
        exact: bool = False,
        damping: float | None = None,
    ) -> None:
        self.method = method or ("midpoint" if base_model else "final")
        if self.method not in METHODS:
            raise InputError(f"The influence method is one of {', '.join(METHODS)}, not {method!r}.")
        if self.method == "midpoint" and not (base_model and transformer_in(model)):
            raise InputError(
                "The method midpoint needs a Hugging Face model and the base that it was fine-tuned from. "
                "Name that with --base-model, or use --method final."
            )
        if len(rows) < 2:
            raise InputError("Influence compares training rows, so it needs at least two.")
        self._model, self._rows, self._classes, self._cache = model, rows, classes, cache
        replica = Replica(model, base_model if self.method == "midpoint" else None)
        self.engine = (
            LissaEngine(replica, rows, classes, damping)
            if self.method == "lissa"
            else KernelEngine(replica, rows, classes, cache, exact=exact)
        )

    def scores(self, measurement: Measurement) -> Floats:
        inputs = len(measurement.inputs)
        per_input = [part for part in (measurement.classes, measurement.weights) if part is not None]
        if not inputs or any(np.shape(part) != (inputs,) for part in per_input):
            raise InputError("A measurement needs at least one input, and one class (and weight) for each.")
        return self.engine.scores(measurement)

    def token_scores(self, measurement: Measurement, positions: Sequence[int]) -> list[Floats]:
        if isinstance(self.engine, LissaEngine):
            raise InputError("LiSSA's scores cannot be split over words. Use the method midpoint or final.")
        return self.engine.token_scores(measurement, positions)

    def self_influence(self, given: tuple[Sequence[Row], Integers] | None = None) -> Floats:
        """Of the training rows, or of the `given` rows and classes. The same for every method."""
        rows, classes = given or (self._rows, self._classes)
        return residuals(Replica(self._model), rows, classes, None if given else self._cache)


def z_scores(scores: Floats) -> Floats:
    """Standardise each query's scores over the training rows. Scores that are all alike become 0."""
    spread = scores.std(-1, keepdims=True)
    return (scores - scores.mean(-1, keepdims=True)) / np.where(spread > 0, spread, 1)
