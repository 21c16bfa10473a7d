"""Rows of model inputs, and batches of them with little padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from humor_audit.data.examples import Integers

Row = dict[str, NDArray[Any]]
"""One example's model inputs by argument name, without padding."""
Batch = dict[str, torch.Tensor]


def row_length(row: Row) -> int:
    return len(row["attention_mask"]) if "attention_mask" in row else 1


def batches_by_length(rows: Sequence[Row], tokens: int, most_rows: int = 1024) -> list[Integers]:
    """Positions of rows of like length, longest first, in groups that pad to at most `tokens` tokens."""
    lengths = np.array([row_length(row) for row in rows], dtype=int)
    order = np.argsort(-lengths, kind="stable")
    groups: list[Integers] = []
    start = 0
    while start < len(order):
        size = min(max(1, tokens // lengths[order[start]]), most_rows)
        groups.append(order[start : start + size])
        start += size
    return groups


def collate(rows: Sequence[Row], pad_id: int, device: torch.device) -> Batch:
    """Stack rows, padded on the right so that no token's position depends on the batch."""
    batch = {}
    for name, first in rows[0].items():
        shape = (max(len(row[name]) for row in rows), *first.shape[1:]) if first.ndim else ()
        stacked = np.full((len(rows), *shape), pad_id if name == "input_ids" else 0, first.dtype)
        for index, row in enumerate(rows):
            stacked[(index, *map(slice, row[name].shape))] = row[name]
        batch[name] = torch.from_numpy(stacked).to(device)
    return batch
