"""What is being explained: any differentiable figure that is computed from a model's logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from humor_audit.data.examples import Integers
from humor_audit.errors import InputError

Readout = Callable[[Tensor, Tensor], Tensor]
"""From logits [inputs, classes] and one class per input to one figure per input."""


def log_odds(logits: Tensor, classes: Tensor) -> Tensor:
    own = torch.nn.functional.one_hot(classes, logits.shape[1]).bool()
    return logits.gather(1, classes[:, None])[:, 0] - logits.masked_fill(own, -torch.inf).logsumexp(1)


def read_out(readout: Readout, classes: Integers, logits: Tensor) -> Tensor:
    if unknown := [int(index) for index in classes if not 0 <= index < logits.shape[1]]:
        raise InputError(f"The model has no class {unknown[0]}: it has {logits.shape[1]}, counted from 0.")
    return readout(logits, torch.as_tensor(classes, dtype=torch.long, device=logits.device))


@dataclass(frozen=True, eq=False)
class Measurement:
    """One query per input: the `readout` of its class. With `weights`, one query: their weighted sum."""

    inputs: Sequence[Any]
    """Texts for a `Tracer`; encoded rows below it."""
    classes: ArrayLike
    weights: ArrayLike | None = None
    readout: Readout = log_odds
