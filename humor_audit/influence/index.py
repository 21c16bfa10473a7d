"""The sketches of all training rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from humor_audit.data.examples import Integers
from humor_audit.influence.calibration import Calibration
from humor_audit.influence.shelf import Shelf, row_hashes
from humor_audit.influence.sketch import Sketcher, Sketches
from humor_audit.models.batching import Row, row_length

SHARD_ROWS = 512
CALIBRATION_ROWS, CALIBRATION_TOKENS = 32, 1024


class Index:
    """Rows are kept in an order that their content decides, so their order in the file changes nothing."""

    def __init__(
        self, sketcher: Sketcher, rows: Sequence[Row], classes: Integers, cache: Path | None, model_key: str
    ) -> None:
        hashes = row_hashes(rows, classes)
        self.order = np.lexsort((hashes, -np.array([row_length(row) for row in rows])))
        """For each place in the index, the position of its row."""
        taps = sketcher.taps
        shape = (len(taps.layers), taps.ranks, taps.word_basis.shape, SHARD_ROWS)
        shelf = Shelf(
            cache, hashes[self.order], model_key, shape, sketcher.precision, taps.replica.device.type
        )

        sample = np.argsort(hashes, kind="stable")[:CALIBRATION_ROWS]
        tokens = np.cumsum([row_length(rows[position]) for position in sample])
        sample = sample[: max(4, int(np.searchsorted(tokens, CALIBRATION_TOKENS)))]
        sampled = [rows[position] for position in sample]
        (calibration,) = shelf.obtain(
            Calibration, 1, lambda _: sketcher.calibrate(sampled, classes[sample]), "Calibrating"
        )
        sketcher.adopt(calibration)

        def make_shard(number: int) -> Sketches:
            positions = self.order[number * SHARD_ROWS : (number + 1) * SHARD_ROWS]
            shard = sketcher.sketch([rows[position] for position in positions], classes[positions])
            return replace(shard, dense=_halved(shard.dense), word_vectors=_halved(shard.word_vectors))

        self.shards = shelf.obtain(
            Sketches, -(-len(rows) // SHARD_ROWS), make_shard, "Indexing training rows"
        )


def _halved(values: Tensor) -> Tensor:
    limit = torch.finfo(torch.float16).max
    return values.clamp(-limit, limit).half()
