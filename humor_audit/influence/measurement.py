"""What is being explained: any differentiable figure that is computed from a model's logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

Readout = Callable[[Tensor, Tensor], Tensor]
"""From logits [inputs, classes] and one class per input to one figure per input."""


def log_odds(logits: Tensor, classes: Tensor) -> Tensor:
    own = torch.nn.functional.one_hot(classes, logits.shape[1]).bool()
    return logits.gather(1, classes[:, None])[:, 0] - logits.masked_fill(own, -torch.inf).logsumexp(1)


@dataclass(frozen=True, eq=False)
class Measurement:
    """One query per input: the `readout` of its class. With `weights`, one query: their weighted sum."""

    inputs: Sequence[Any]
    """Texts for a `Tracer`; encoded rows below it."""
    classes: ArrayLike
    weights: ArrayLike | None = None
    readout: Readout = log_odds
