"""The engine behind Captum's influence interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from captum.influence import DataInfluence
from captum.influence._utils.common import KMostInfluentialResults
from torch import Tensor, nn
from tqdm.auto import tqdm

from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement, Readout, log_odds
from humor_audit.influence.methods import RowScorer, z_scores
from humor_audit.influence.torch_data import rows_of
from humor_audit.progress import watched_by
from humor_audit.storage import PathLike, index_cache


class Influence(DataInfluence):
    """Training-row influence with the methods of Captum's `TracInCP`. It needs no checkpoints and no loss.

    Args:
        model: A classifier that returns logits or a Hugging Face output. It is never changed.
        train_dataset: A data set or `DataLoader` of tuples `(*inputs, label)`, or of dicts with `labels`.
        base_model: The Hugging Face model that `model` was fine-tuned from; allows the method `midpoint`.
        method: `midpoint`, `final` or `lissa`. By default `midpoint` if there is a base model, else `final`.
        readout: The figure to explain, from logits and labels. By default the label's log-odds.
        normalize: Give each test row's scores as z-scores over the training rows.
        cache_dir: Keep the index in this folder. By default it stays in memory.
        exact: Compute in float32 throughout, where the hardware's faster arithmetic would be used.
        damping: For `lissa`, what is added to the Hessian. By default it is chosen from the curvature.
    """

    def __init__(
        self,
        model: nn.Module,
        train_dataset: Any,
        *,
        base_model: str | None = None,
        method: str | None = None,
        readout: Readout = log_odds,
        normalize: bool = False,
        cache_dir: PathLike | None = None,
        exact: bool = False,
        damping: float | None = None,
    ) -> None:
        # Captum 0.9 misspells the constructor of DataInfluence, so it cannot be called.
        self.model, self.train_dataset = model, train_dataset
        self._readout, self._normalize = readout, normalize
        self._scorer = RowScorer(
            model,
            *rows_of(train_dataset, model),
            method=method,
            base_model=base_model,
            cache=index_cache(cache_dir) if cache_dir else None,
            exact=exact,
            damping=damping,
        )

    def influence(
        self,
        inputs: Any,
        k: int | None = None,
        proponents: bool = True,
        show_progress: bool = False,
        aggregate: bool = False,
    ) -> Tensor | KMostInfluentialResults:
        """[test rows, training rows], positive for proponents; with `aggregate`, their sum as one row.

        With `k`, the indices and scores of the top `k` proponents, or of the opponents, most negative first.
        """
        rows, classes = rows_of(inputs, self.model)
        weights = np.ones(len(rows)) if aggregate else None
        with _progress(show_progress):
            raw = self._scorer.scores(Measurement(rows, classes, weights, self._readout))
        scores = torch.from_numpy(z_scores(raw) if self._normalize else raw)
        if k is None:
            return scores
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        top = scores.topk(min(k, scores.shape[1]), largest=proponents)
        return KMostInfluentialResults(top.indices, top.values)

    def self_influence(self, inputs: Any = None, show_progress: bool = False) -> Tensor:
        """[rows]: one minus the probability of each row's label. Mislabelled rows score highest."""
        given = None if inputs is None else rows_of(inputs, self.model)
        with _progress(show_progress):
            raw = self._scorer.self_influence(given)
        return torch.from_numpy(z_scores(raw) if self._normalize else raw)


@contextmanager
def _progress(shown: bool) -> Iterator[None]:
    with watched_by((lambda items, description: tqdm(items, description, leave=False)) if shown else None):
        yield
