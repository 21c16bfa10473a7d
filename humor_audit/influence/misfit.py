"""How badly the trained model fits each row, which is most of a row's influence on itself.

Textbook self-influence is this residual squared, times the size of the row's gradient. That second factor
favours unusual rows over mislabelled ones, so it is left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from humor_audit.data.examples import Floats, Integers
from humor_audit.influence.measurement import log_odds, read_out
from humor_audit.influence.shelf import Shelf, model_fingerprint, row_hashes
from humor_audit.influence.weights import Replica
from humor_audit.models.batching import Row, batches_by_length
from humor_audit.models.hardware import tokens_per_batch
from humor_audit.models.products import fast_products

_BATCHES_PER_SHARD = 16


@dataclass(frozen=True)
class Margins:
    values: Tensor


@torch.no_grad()
def residuals(replica: Replica, rows: Sequence[Row], classes: Integers, cache: Path | None) -> Floats:
    """[rows]: the probability that the model gives to anything but the row's label."""
    tokens = tokens_per_batch(replica.device)
    groups = batches_by_length(rows, tokens)

    def margins(group: Integers) -> Tensor:
        with fast_products(replica.device):
            logits = replica.logits(replica.collate([rows[position] for position in group]))
        return read_out(log_odds, classes[group], logits).float().cpu()

    def make_shard(number: int) -> Margins:
        start = number * _BATCHES_PER_SHARD
        return Margins(torch.cat([*map(margins, groups[start : start + _BATCHES_PER_SHARD])]))

    model_key = model_fingerprint(replica.model) if cache else ""
    shelf = Shelf(cache, row_hashes(rows, classes), model_key, tokens, _BATCHES_PER_SHARD)
    shards = shelf.obtain(
        Margins, -(-len(groups) // _BATCHES_PER_SHARD), make_shard, "Checking training labels"
    )
    found = torch.cat([shard.values for shard in shards]).neg().sigmoid().numpy()
    return found[np.argsort(np.concatenate(groups))]
