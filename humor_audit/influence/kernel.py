"""Inner products between sketches: the empirical tangent kernel, of which no more than a block is held."""

import warnings
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from humor_audit.influence.sketch import Sketches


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
        dense_total = sum(float(shard.dense.float().square().sum()) for shard in shards)
        share = self.rows / (2 if word_total else 1)
        self._dense_weight = share / (dense_total or 1)
        self._word_factors = (share / (word_total or 1) / sizes).sqrt().nan_to_num(0, 0)
        words = self._word_matrix(counts, ids, vectors)
        self._words, self._words_transposed = _compressed(words), _compressed(words.t())

    def against(self, sketches: Sketches, weights: Tensor | None = None) -> Tensor:
        """[training rows, sketches], or with `weights` [training rows, 1] for their weighted sum."""
        dense, words = self._features(sketches)
        if weights is None:
            return self._from_features(dense.T, words.t().to_dense())
        column = weights.to(dense)[:, None]
        return self._from_features(dense.T @ column, words.t() @ column)

    def between(self, left: Sketches, right: Sketches) -> Tensor:
        """[left, right], for a few sketches on the left."""
        (left_dense, left_words), (right_dense, right_words) = self._features(left), self._features(right)
        return self._dense_weight * left_dense @ right_dense.T + (right_words @ left_words.t().to_dense()).T

    def times(self, vectors: Tensor) -> Tensor:
        """`K @ vectors`, without `K`."""
        parts = vectors.split([len(shard) for shard in self._shards])
        dense = sum(block.T @ part for block, part in zip(self._dense_blocks(), parts, strict=True))
        return self._from_features(torch.as_tensor(dense), self._words_transposed @ vectors)

    def matrix(self) -> Tensor:
        return torch.cat([self.against(shard) for shard in self._shards], 1)

    def _features(self, sketches: Sketches) -> tuple[Tensor, Tensor]:
        words = self._word_matrix(sketches.word_counts, sketches.word_ids, sketches.word_vectors)
        return sketches.dense.to(self.device).float(), words

    def _from_features(self, dense: Tensor, words: Tensor) -> Tensor:
        products = torch.cat([block @ dense for block in self._dense_blocks()])
        return products.mul_(self._dense_weight).add_(self._words @ words.contiguous())

    def _dense_blocks(self) -> Iterator[Tensor]:
        return (shard.dense.to(self.device).float() for shard in self._shards)

    def _word_matrix(self, counts: Tensor, ids: Tensor, vectors: Tensor) -> Tensor:
        """Sparse [rows, words * word rank]. Words that no training row has can match nothing."""
        known, rank = torch.isin(ids, self._vocabulary), vectors.shape[1]
        slots = torch.searchsorted(self._vocabulary, ids[known])
        owners = torch.arange(len(counts)).repeat_interleave(counts)[known].repeat_interleave(rank)
        columns = (slots[:, None] * rank + torch.arange(rank)).flatten()
        values = (vectors[known].float() * self._word_factors[slots, None]).flatten()
        shape = (len(counts), max(1, len(self._vocabulary)) * rank)
        with torch.sparse.check_sparse_tensor_invariants(enable=False):
            return torch.sparse_coo_tensor(torch.stack([owners, columns]), values, shape).to(self.device)


def _compressed(matrix: Tensor) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta.
        return matrix.to_sparse_csr()
