"""The textbook influence function (Koh and Liang 2017), by LiSSA (Agarwal et al. 2017).

The score of training row z for a measurement m is `-grad m . (H + damping)^-1 . grad loss(z) / rows`, at
the final weights and over all of them but the embeddings.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor, nn

from humor_audit.data.examples import Floats, Integers
from humor_audit.errors import DivergenceError
from humor_audit.influence.measurement import Measurement, Readout, read_out
from humor_audit.influence.weights import Replica
from humor_audit.models.batching import Row
from humor_audit.progress import track

BATCH_ROWS = 16
_PROBED_BATCHES = 3
_MIN_DAMPING_SHARE = 0.05
_MAX_STEPS = 5000
_VALUES_AT_ONCE = 2**26


def _loss(logits: Tensor, classes: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, classes, reduction="none")


class LissaEngine:
    def __init__(
        self, replica: Replica, rows: Sequence[Row], classes: Integers, damping: float | None = None
    ) -> None:
        self._replica, self._rows, self._classes, self._damping = replica, rows, classes, damping
        tables = {id(part.weight) for part in replica.model.modules() if isinstance(part, nn.Embedding)}
        self._weights = [
            weight.requires_grad_() for weight in replica.model.parameters() if id(weight) not in tables
        ]
        self._size = sum(weight.numel() for weight in self._weights)

    @torch.enable_grad()
    def scores(self, measurement: Measurement) -> Floats:
        rows, classes = measurement.inputs, np.asarray(measurement.classes)
        weights = None if measurement.weights is None else np.asarray(measurement.weights)

        def gradient(at: int) -> Tensor:
            return self._gradient(rows, classes, [at], measurement.readout)

        if weights is not None:
            return self._score(
                torch.as_tensor(sum(float(w) * gradient(at) for at, w in enumerate(weights)))[None]
            )
        groups = np.array_split(
            np.arange(len(rows)), min(len(rows), math.ceil(len(rows) * self._size / _VALUES_AT_ONCE))
        )
        parts = [
            self._score(torch.stack([gradient(at) for at in group]))
            for group in track(groups, "Scoring queries")
        ]
        return np.concatenate(parts)

    def _score(self, queries: Tensor) -> Floats:
        solved, rows = self._inverse_hessian_times(queries), self._rows
        columns = [
            solved @ self._gradient(rows, self._classes, [position], _loss)
            for position in track(range(len(rows)), "Scoring training rows")
        ]
        return (torch.stack(columns, 1) / -len(rows)).float().cpu().numpy()

    def _inverse_hessian_times(self, vectors: Tensor) -> Tensor:
        """`h <- h + (v - (H + damping) h) / scale`, with a fresh batch for `H` at each step."""
        damping, scale = self.damping_and_scale
        steps = math.ceil(8 * scale / damping)
        estimate, mean = vectors / scale, torch.zeros_like(vectors)
        for step, batch in enumerate(track(self._batches(steps), "LiSSA")):
            hessian = self._hessian(batch)
            estimate = (
                estimate + (vectors - torch.stack([*map(hessian, estimate)]) - damping * estimate) / scale
            )
            # While H + damping is safely positive, the answer is at most a few times |v| / damping.
            if not (estimate.norm(dim=1) <= 100 * vectors.norm(dim=1) / damping).all():
                raise DivergenceError(
                    f"LiSSA diverged at step {step + 1} of {steps}: the Hessian has curvature that a damping "
                    f"of {damping:.3g} does not cover. Raise it, or use the method midpoint or final."
                )
            if step >= steps // 2:  # Averaging the later steps removes most of the batches' noise.
                mean.lerp_(estimate, 1 / (step - steps // 2 + 1))
        return mean

    @cached_property
    def damping_and_scale(self) -> tuple[float, float]:
        """The scale must exceed the largest curvature, and the damping must lift the most negative."""
        lowest, highest = np.array(
            [self._extreme_curvatures(batch) for batch in self._batches(_PROBED_BATCHES)]
        ).T
        top = max(highest.max(), 1e-12)
        damping = self._damping or max(_MIN_DAMPING_SHARE * top, -2 * lowest.min())
        scale = 2 * top + damping
        if 8 * scale / damping > _MAX_STEPS:
            raise DivergenceError(
                f"LiSSA needs a damping above {8 * scale / _MAX_STEPS:.3g} to converge in time."
            )
        return float(damping), float(scale)

    def _extreme_curvatures(self, batch: Integers) -> Floats:
        hessian = self._hessian(batch)
        operator = LinearOperator(
            (self._size, self._size),
            lambda vector: (
                hessian(torch.from_numpy(vector.ravel()).to(self._weights[0])).float().cpu().numpy()
            ),
            dtype=np.float32,
        )
        start = np.random.default_rng(0).standard_normal(self._size, np.float32)
        if not 0 < np.abs(operator @ start).max() < np.inf:
            raise DivergenceError("The Hessian is zero or not finite here. Use the method midpoint or final.")
        return np.sort(eigsh(operator, 2, which="BE", v0=start, ncv=8, tol=0.1, return_eigenvectors=False))

    def _batches(self, count: int) -> list[Integers]:
        generator, rows = np.random.default_rng(0), len(self._rows)
        per_pass = math.ceil(rows / BATCH_ROWS)
        passes = (
            np.array_split(generator.permutation(rows), per_pass) for _ in range(math.ceil(count / per_pass))
        )
        return [batch for batches in passes for batch in batches][:count]

    def _hessian(self, batch: Integers) -> Callable[[Tensor], Tensor]:
        gradient = self._gradient(self._rows, self._classes, batch, _loss, create_graph=True)
        return lambda vector: self._flat_gradient(gradient @ vector, retain_graph=True)

    def _gradient(
        self,
        rows: Sequence[Row],
        classes: Integers,
        positions: Sequence[int] | Integers,
        readout: Readout,
        **options: bool,
    ) -> Tensor:
        logits = self._replica.logits(self._replica.collate([rows[position] for position in positions]))
        return self._flat_gradient(read_out(readout, classes[positions], logits).mean(), **options)

    def _flat_gradient(self, value: Tensor, **options: Any) -> Tensor:
        parts = torch.autograd.grad(value, self._weights, materialize_grads=True, **options)
        return torch.cat([part.flatten() for part in parts])
