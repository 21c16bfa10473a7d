"""Influence in its kernel form (as in TRAK, Park et al. 2023), with a term for the model's confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from humor_audit.data.examples import Floats, Integers
from humor_audit.errors import InputError
from humor_audit.influence.gradients import GradientTaps
from humor_audit.influence.index import Index
from humor_audit.influence.kernel import Kernel
from humor_audit.influence.layers import Precision, fastest_precision
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.shelf import model_fingerprint
from humor_audit.influence.sketch import Sketcher
from humor_audit.influence.solvers import Solver, solver_for
from humor_audit.influence.weights import Replica
from humor_audit.models.batching import Row, row_length
from humor_audit.progress import track

DAMPING = 10.0
QUERIES_AT_ONCE = 512


@dataclass(frozen=True)
class Fit:
    """What the training rows alone decide. Tensors are in the order of the index."""

    index: Index
    kernel: Kernel
    solve: Solver
    margin: float
    """The training rows' mean absolute log-odds: the unit in which this model's confidence is measured."""
    residuals: Tensor
    """[rows]: how hard each row pulls on the model during training, with a mean of 1."""


class KernelEngine:
    def __init__(
        self,
        replica: Replica,
        rows: Sequence[Row],
        classes: Integers,
        cache: Path | None,
        *,
        exact: bool = False,
    ) -> None:
        self._rows, self._classes, self._cache = rows, classes, cache
        self._model_key = model_fingerprint(replica.model) if cache else ""
        plain = exact or replica.dtype != torch.float32 or not replica.transformer
        precision: Precision = "float32" if plain else fastest_precision(replica.device)
        self._sketcher = Sketcher(GradientTaps(replica), precision)
        # MPS has no sparse matrices.
        self._device = replica.device if replica.device.type == "cuda" else torch.device("cpu")

    @cached_property
    def _fit(self) -> Fit:
        index = Index(self._sketcher, self._rows, self._classes, self._cache, self._model_key)
        kernel = Kernel(index.shards, self._device)
        solve = solver_for(kernel, DAMPING)
        margins = torch.cat([shard.values for shard in index.shards]).to(self._device).float()
        unit = float(margins.abs().mean()) or 1.0
        # A fine-tuned model fits nearly every row, so its margins alone understate how hard a row was.
        # The margin that ridge regression on the kernel reaches shows how much the other rows agree.
        agreed = 1 - DAMPING * solve(torch.ones_like(margins)[:, None])[:, 0]
        residuals = torch.sigmoid(-0.25 * margins / unit - 1.5 * agreed)
        return Fit(index, kernel, solve, unit, residuals / residuals.mean())

    def scores(self, measurement: Measurement) -> Floats:
        """[queries, training rows]: the change in each query that each row's presence makes."""
        fit = self._fit
        count = len(measurement.inputs) if measurement.weights is None else 1
        scores = np.empty((count, fit.kernel.rows), np.float32)
        for queries, features, sharpening in self._queries(measurement):
            combined = self._combine(fit.solve(fit.kernel.against(features)), sharpening)
            scores[np.ix_(queries, fit.index.order)] = combined.T.cpu().numpy()
        return scores

    def _queries(self, measurement: Measurement) -> Iterator[tuple[Integers, list[Tensor], Tensor]]:
        """For groups of queries: their numbers, their features and their sharpening."""
        rows, classes, kernel = measurement.inputs, np.asarray(measurement.classes), self._fit.kernel
        order = np.argsort([-row_length(row) for row in rows], kind="stable")
        totals: list[Any] = []
        for start in track(range(0, len(rows), QUERIES_AT_ONCE), "Scoring queries"):
            group = order[start : start + QUERIES_AT_ONCE]
            sketches = self._sketcher.sketch([rows[at] for at in group], classes[group], measurement.readout)
            features, sharpening = kernel.features(sketches), sketches.sharpening.float().to(self._device)
            if measurement.weights is None:
                yield group, features, sharpening
            else:
                weights = torch.tensor(np.asarray(measurement.weights)[group, None]).to(sharpening)
                sums = (part @ weights for part in (sharpening, *features))
                totals = [new + old for new, old in zip_longest(sums, totals, fillvalue=0)]
        if totals:
            yield np.zeros(1, int), totals[1:], totals[0]

    def token_scores(self, measurement: Measurement, positions: Sequence[int]) -> list[Floats]:
        """Each of these rows' scores, split over its tokens.

        With `alpha = (K + damping)^-1 k_q`, `damping * alpha_i` is row i's sketch times the query's, less the
        part that the training rows explain. A sketch is a sum over tokens, so that product is one too. The
        confidence term belongs to no token, and is spread evenly.
        """
        if measurement.weights is None and len(measurement.inputs) != 1:
            raise InputError(
                "Token scores explain one query. Pass one text, or weights for a sum of several."
            )
        fit, ((_, query, sharpening),) = self._fit, self._queries(measurement)
        alpha = fit.solve(fit.kernel.against(query))
        unexplained = [
            own.to_dense() - rows for own, rows in zip(query, fit.kernel.summed_rows(alpha), strict=True)
        ]
        scores, places = self._combine(alpha, sharpening)[:, 0], np.argsort(fit.index.order)

        def split(position: int) -> Floats:
            tokens = self._sketcher.sketch_tokens(self._rows[position], int(self._classes[position]))
            products = fit.kernel.between(fit.kernel.features(tokens), unexplained)[:, 0]
            shares = fit.margin * fit.residuals[places[position]] * products / DAMPING
            return (shares + (scores[places[position]] - shares.sum()) / len(shares)).cpu().numpy()

        return [split(position) for position in track(positions, "Reading the top rows")]

    def _combine(self, alpha: Tensor, sharpening: Tensor) -> Tensor:
        """[training rows, queries]: a row moves the queries like it, and a hard row dulls them all."""
        fit = self._fit
        residuals = fit.residuals[:, None]
        noise = residuals.square()
        return fit.margin * residuals * alpha - (noise - noise.mean()) * sharpening / len(residuals)
