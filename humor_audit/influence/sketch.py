"""A row's gradient in a few kilobytes: all layers added into one dense vector, and its words kept apart."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from humor_audit.data.examples import Integers
from humor_audit.errors import DivergenceError
from humor_audit.influence.calibration import Calibration, calibrated
from humor_audit.influence.gradients import WORD_RANK, Gradients, GradientTaps
from humor_audit.influence.layers import Precision
from humor_audit.influence.measurement import Readout, log_odds, read_out
from humor_audit.models.batching import Batch, Row, batches_by_length
from humor_audit.models.hardware import tokens_per_batch

MAX_WORDS = 128
"""A longer row keeps the words with the largest gradients, so that no row takes more than 16 KB."""
MIN_ROUNDED_COSINE = 0.9
"""Rounded arithmetic is used only if its sketches of a sample agree this well with those in float32."""


@dataclass(frozen=True)
class Sketches:
    dense: Tensor
    """[rows, input rank * output rank]"""
    sharpening: Tensor
    """[rows]"""
    values: Tensor
    """[rows]"""
    word_counts: Tensor
    """[rows]: how many of the entries below belong to each row."""
    word_ids: Tensor
    """[entries]"""
    word_vectors: Tensor
    """[entries, word rank]"""

    def __len__(self) -> int:
        return len(self.dense)

    @staticmethod
    def join(parts: Sequence["Sketches"]) -> "Sketches":
        return Sketches(
            *(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(Sketches))
        )


class Sketcher:
    def __init__(self, taps: GradientTaps, precision: Precision) -> None:
        self.taps, self.precision = taps, precision
        self.batch_tokens = tokens_per_batch(taps.replica.device)
        self._scales: list[float] = []

    def calibrate(self, rows: Sequence[Row], classes: Integers) -> Calibration:
        """Measure on a small sample of training rows."""
        taps, groups = self.taps, batches_by_length(rows, self.batch_tokens // 4)
        taps.use_precision("float32")
        exact = [
            self._differentiate(rows, classes, group, log_odds, whole_inputs=True)[1] for group in groups
        ]
        calibration, projected = calibrated(taps, exact)
        if self.precision == "float32":
            return calibration
        rounded = replace(calibration, rounded=torch.tensor(True))
        self.adopt(rounded)
        fast = [self._differentiate(rows, classes, group, log_odds)[1] for group in groups]
        wanted, found = (torch.cat([*map(self._dense, side)]) for side in (projected, fast))
        agreement = torch.cosine_similarity(wanted, found)
        return rounded if agreement.mean() >= MIN_ROUNDED_COSINE else calibration

    def adopt(self, calibration: Calibration) -> None:
        self._scales = calibration.scales.tolist()
        self.taps.standardise(calibration.input_means, calibration.input_sizes)
        self.taps.use_precision(self.precision if calibration.rounded else "float32")
        for layer, unread in zip(self.taps.layers, calibration.first_token_only.tolist(), strict=True):
            layer.first_token_only = unread

    def sketch(self, rows: Sequence[Row], classes: Integers, readout: Readout = log_odds) -> Sketches:
        """Sketches in the order of `rows`, which is fastest when that is the order of falling length."""
        groups = batches_by_length(rows, self.batch_tokens)
        parts = []
        for group in groups:
            batch, gradients = self._differentiate(rows, classes, group, readout)
            parts.append(self._assemble(self._dense(gradients), gradients, *self._words(batch, gradients)))
        return _reordered(Sketches.join(parts), torch.from_numpy(np.argsort(np.concatenate(groups))))

    def sketch_tokens(self, row: Row, label: int) -> Sketches:
        """One sketch for each token of a row. They add up to the row's."""
        batch, gradients = self._differentiate([row], np.array([label]), np.array([0]), log_odds)
        ids = batch["input_ids"][0]
        dense = gradients.values.new_zeros(len(ids), *self.taps.ranks)
        for number, inputs, outputs in gradients.factors:
            dense[: inputs.shape[1]] += inputs[0, :, :, None] * outputs[0, :, None, :] / self._scales[number]
        assert gradients.words is not None
        kept = torch.isin(ids, self._words(batch, gradients)[1])
        shares = Gradients(dense.new_zeros(len(ids)), dense.new_zeros(len(ids)), [], None)
        return self._assemble(
            dense.flatten(1), shares, kept, ids[kept], gradients.words[0, kept] / self._scales[-1]
        )

    def _differentiate(
        self, rows: Sequence[Row], classes: Integers, group: Integers, readout: Readout, **options: bool
    ) -> tuple[Batch, Gradients]:
        replica = self.taps.replica
        batch = replica.collate([rows[position] for position in group])
        return batch, self.taps.differentiate(batch, partial(read_out, readout, classes[group]), **options)

    def _dense(self, gradients: Gradients) -> Tensor:
        """Each layer counts equally, as under Adam, whose steps do not depend on a gradient's size."""
        dense = gradients.values.new_zeros(len(gradients.values), *self.taps.ranks)
        for number, inputs, outputs in gradients.factors:
            dense.baddbmm_(inputs.mT, outputs, alpha=1 / self._scales[number])
        return dense.flatten(1)

    def _words(self, batch: Batch, gradients: Gradients) -> tuple[Tensor, Tensor, Tensor]:
        """Counts per row, ids and vectors of each row's distinct words. Repeats of a word are added."""
        rows = len(gradients.values)
        if gradients.words is None:
            return (
                torch.zeros(rows),
                torch.zeros(0),
                gradients.values.new_zeros(0, WORD_RANK),
            )
        ids = batch["input_ids"]
        real = batch.get("attention_mask", torch.ones_like(ids)).bool()
        keys = (torch.arange(rows, device=ids.device)[:, None] << 32) + ids
        distinct, slots = keys[real].unique(return_inverse=True)
        vectors = gradients.words.new_zeros(len(distinct), gradients.words.shape[2])
        vectors.index_put_((slots,), gradients.words[real] / self._scales[-1], accumulate=True)
        owners = distinct >> 32
        order = vectors.norm(dim=1).argsort(descending=True, stable=True)
        order = order[owners[order].argsort(stable=True)]
        place = torch.arange(len(order), device=ids.device) - torch.searchsorted(owners, owners)
        kept = order[place < MAX_WORDS]
        return owners[kept].bincount(minlength=rows), distinct[kept] & 0xFFFFFFFF, vectors[kept]

    @staticmethod
    def _assemble(
        dense: Tensor, gradients: Gradients, counts: Tensor, ids: Tensor, vectors: Tensor
    ) -> Sketches:
        if not (dense.sum() + vectors.sum()).isfinite():
            raise DivergenceError("The model's gradients are not finite, so no influence can be computed.")
        parts = (dense, gradients.sharpening, gradients.values, counts.long(), ids.int(), vectors)
        return Sketches(*(part.cpu() for part in parts))


def _reordered(sketches: Sketches, order: Tensor) -> Sketches:
    entries = order.argsort().repeat_interleave(sketches.word_counts).argsort(stable=True)
    parts = vars(sketches).items()
    by_entry = ("word_ids", "word_vectors")
    return Sketches(**{name: part[entries if name in by_entry else order] for name, part in parts})
