"""Inner products between sketches: the empirical tangent kernel, of which no more than a block is held."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import torch
from torch import Tensor

from humor_audit.influence.sketch import Sketches

Features = Iterable[Tensor]
"""Gradients as the kernel compares them, one to a column: the dense part, then those of the words."""


class Kernel:
    """Half dense, half words, with a mean diagonal of 1 over the training rows.

    A word's gradient is divided by the root of its total size over the training rows, so that in a
    product the size enters once, as in Adam's steps: rare words move furthest.
    """

    def __init__(self, shards: Sequence[Sketches], device: torch.device) -> None:
        self._shards, self.device = shards, device
        self.rows = sum(map(len, shards))
        counts, ids, vectors = (
            torch.cat([getattr(shard, name) for shard in shards])
            for name in ("word_counts", "word_ids", "word_vectors")
        )
        self._vocabulary, slots = ids.unique(return_inverse=True)
        squares = torch.zeros(len(self._vocabulary)).index_add_(0, slots, vectors.float().square().sum(1))
        sizes = squares.sqrt() + 0.001 * squares.sqrt().mean()
        word_total = float((squares / sizes).nansum())
        dense_total = sum(float(block.square().sum()) for block in self._dense_blocks())
        share = self.rows / (2 if word_total else 1)
        self._dense_weight = share / (dense_total or 1)
        self._word_factors = (share / (word_total or 1) / sizes).sqrt().nan_to_num(0, 0)
        self._words = self._word_matrices(counts, ids, vectors)
        self._words_transposed = self._word_matrices(counts, ids, vectors, transposed=True)

    def features(self, sketches: Sketches) -> list[Tensor]:
        words = self._word_matrices(
            sketches.word_counts, sketches.word_ids, sketches.word_vectors, transposed=True
        )
        return [sketches.dense.to(self.device).float().T, *words]

    def summed_rows(self, weights: Tensor) -> Features:
        """For each column of `weights`, the training rows' features, summed with those weights."""
        weights = weights.contiguous()
        parts = weights.split([len(shard) for shard in self._shards])
        dense = sum(block.T @ part for block, part in zip(self._dense_blocks(), parts, strict=True))
        # One at a time: each is as large as the vocabulary times the columns.
        return chain([torch.as_tensor(dense)], (part @ weights for part in self._words_transposed))

    def against(self, features: Features) -> Tensor:
        """[training rows, columns]"""
        words = iter(features)
        dense = next(words)
        products = dense.new_empty(self.rows, dense.shape[1])
        parts = products.split([len(shard) for shard in self._shards])
        for block, part in zip(self._dense_blocks(), parts, strict=True):
            part.addmm_(block, dense, beta=0, alpha=self._dense_weight)
        for own, other in zip(self._words, words, strict=True):
            products += own @ other.to_dense()
        return products

    def between(self, left: Features, right: Features) -> Tensor:
        """[left, right], for a few columns on each side."""
        dense, *words = (own.to_dense().T @ other.to_dense() for own, other in zip(left, right, strict=True))
        return sum(words, self._dense_weight * dense)

    def times(self, vectors: Tensor) -> Tensor:
        """`K @ vectors`, without `K`."""
        return self.against(self.summed_rows(vectors))

    def matrix(self) -> Tensor:
        return torch.cat([self.against(self.features(shard)) for shard in self._shards], 1)

    def _dense_blocks(self) -> Iterator[Tensor]:
        """Each shard in float32, in one buffer that the next overwrites."""
        buffer = torch.empty(self._shards[0].dense.shape, device=self.device)
        return (buffer[: len(shard)].copy_(shard.dense) for shard in self._shards)

    def _word_matrices(
        self, counts: Tensor, ids: Tensor, vectors: Tensor, *, transposed: bool = False
    ) -> list[Tensor]:
        """A sparse [rows, words] for each place in a word's vector. Words in no training row match none."""
        known = torch.isin(ids, self._vocabulary)
        slots = torch.searchsorted(self._vocabulary, ids[known])
        places = torch.stack([torch.arange(len(counts)).repeat_interleave(counts)[known], slots])
        values = vectors[known].float() * self._word_factors[slots, None]
        shape = (len(counts), max(1, len(self._vocabulary)))
        if transposed:
            places, shape = places.flip(0), (shape[1], shape[0])
        order = (places[0] * shape[1] + places[1]).argsort()
        starts = torch.searchsorted(places[0, order], torch.arange(shape[0] + 1))
        layout = [part.int().to(self.device) for part in (starts, places[1, order])]
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta.
            return [
                torch.sparse_csr_tensor(layout[0], layout[1], part, shape, check_invariants=False)
                for part in values[order].T.contiguous().to(self.device)
            ]
