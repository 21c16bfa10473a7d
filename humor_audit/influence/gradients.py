"""Per-row gradients, projected as they are made, from one forward and one backward pass of a batch.

A linear layer's weight gradient for one row is `a^T g`, over the row's inputs `a` and output gradients
`g`. With fixed random orthonormal `P` and `Q`, `(aP)^T (gQ)` keeps its inner products in expectation and
never forms it (LoGra: Choe et al. 2024).
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from humor_audit.errors import InputError
from humor_audit.influence.layers import FrozenLinear, Precision, linear_layers
from humor_audit.influence.weights import Replica
from humor_audit.models.batching import Batch

# Inputs vary in far more directions than the gradients of one figure do.
INPUT_RANK, OUTPUT_RANK = 144, 36
WORD_RANK = 16
# In narrower layers, rounding the inputs costs more than the cheaper product saves.
_MIN_ROUNDED_WIDTH = 256


def sketched_blocks(depth: int) -> int:
    """The upper half of a deep model predicts retraining as well as the whole, at half the backward pass."""
    return min(depth, max(2, math.ceil(depth / 2)))


@dataclass(frozen=True)
class Gradients:
    values: Tensor
    """[rows]: the figure that was differentiated."""
    sharpening: Tensor
    """[rows]: its derivative with respect to a common factor on all logits."""
    factors: list[tuple[int, Tensor, Tensor]]
    """For each use of a layer: the layer's number, `aP` and `gQ`, both [rows, tokens, rank]."""
    words: Tensor | None
    """[rows, tokens, word rank]: the projected gradient where each token enters the sketched blocks."""


class GradientTaps:
    """Takes over a replica's linear layers: a transformer's upper blocks, or all of a plain module's."""

    def __init__(self, replica: Replica, ranks: tuple[int, int] = (INPUT_RANK, OUTPUT_RANK)) -> None:
        self.replica, self.ranks = replica, ranks
        self._entry: nn.Module | None = None
        scope = upper = replica.model
        if replica.transformer:
            lists = (
                part for part in replica.transformer.base_model.modules() if isinstance(part, nn.ModuleList)
            )
            scope = max(lists, key=len)
            upper = scope[-sketched_blocks(len(scope)) :]
            self._entry = upper[0]
        elif isinstance(scope, nn.Linear):
            scope = upper = replica.model = nn.Sequential(scope)
        for name, layer in linear_layers(scope).items():
            # Attention modules of torch read their output layer's weight without calling it.
            if not isinstance(scope.get_submodule(name.rpartition(".")[0]), nn.MultiheadAttention):
                scope.set_submodule(name, FrozenLinear.like(layer))
        self._frozen = [layer for layer in scope.modules() if isinstance(layer, FrozenLinear)]
        self.layers = [layer for layer in upper.modules() if isinstance(layer, FrozenLinear)]
        if not self.layers:
            raise InputError("The model has no linear layers, which influence is computed from.")
        self._generator = torch.Generator().manual_seed(0)
        self.input_bases = [self._orthonormal(layer.weight.shape[1], ranks[0]) for layer in self.layers]
        self.output_bases = [self._orthonormal(layer.weight.shape[0], ranks[1]) for layer in self.layers]
        self.word_basis = self._orthonormal(self.layers[0].weight.shape[1], WORD_RANK)
        self.projections = [FrozenLinear(basis.T, None) for basis in self.input_bases]

    def _orthonormal(self, width: int, rank: int) -> Tensor:
        """[width, rank]. A layer narrower than the rank is embedded whole, so nothing of it is lost."""
        shape = (max(width, rank), min(width, rank))
        columns = torch.linalg.qr(torch.randn(shape, generator=self._generator, dtype=self.replica.dtype)).Q
        return (columns if width >= rank else columns.T).contiguous().to(self.replica.device)

    def use_precision(self, precision: Precision) -> None:
        for layer in self._frozen:
            layer.precision = precision if min(layer.weight.shape) >= _MIN_ROUNDED_WIDTH else "float32"
        for layer, projection in zip(self.layers, self.projections, strict=True):
            projection.precision = layer.precision

    def standardise(self, means: Tensor, sizes: Tensor) -> None:
        """From now on use `(a - mean) / size` for `a`. Both hold the layers' inputs end to end."""
        widths = [len(basis) for basis in self.input_bases]
        parts = (values.to(self.word_basis).split(widths) for values in (means, sizes))
        self.projections = [
            FrozenLinear(basis.T / size, -(mean / size) @ basis)
            for basis, mean, size in zip(self.input_bases, *parts, strict=True)
        ]

    def differentiate(
        self, batch: Batch, readout: Callable[[Tensor], Tensor], *, whole_inputs: bool = False
    ) -> Gradients:
        """With `whole_inputs`, the factors hold `a` in place of `aP`."""
        rows = len(next(iter(batch.values())))
        factors: list[tuple[int, Tensor, Tensor]] = []
        leaves: list[Tensor] = []

        def enter(_block: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
            if leaves:  # A block that is used again, as in ALBERT.
                return inputs
            leaves.append(inputs[0].detach().requires_grad_())
            return (leaves[0], *inputs[1:])

        def tap(number: int, layer: FrozenLinear, inputs: tuple[Tensor], output: Tensor) -> Tensor:
            if self._entry and not output.requires_grad:
                return output  # Applied to something other than the rows, such as DeBERTa's positions.
            if len(output) != rows:
                raise InputError(
                    "Influence needs each linear layer's input to have the rows as its first axis."
                )
            if not output.requires_grad:
                leaves.append(output.requires_grad_())
                output = output.clone()

            def by_token(values: Tensor) -> Tensor:
                if layer.first_token_only:
                    return values[:, :1]
                return values if values.ndim == 3 else values.reshape(rows, -1, values.shape[-1])

            with torch.no_grad():
                left = by_token(inputs[0])
                left = left.detach() if whole_inputs else self.projections[number](left)
            basis = self.output_bases[number]
            output.register_hook(lambda gradient: factors.append((number, left, by_token(gradient) @ basis)))
            return output

        with ExitStack() as hooks, torch.enable_grad():
            if self._entry:
                hooks.enter_context(self._entry.register_forward_pre_hook(enter))
            for number, layer in enumerate(self.layers):
                hooks.enter_context(layer.register_forward_hook(partial(tap, number)))
            logits = self.replica.logits(batch)
            values = readout(logits)
            slope, entering, *_ = torch.autograd.grad(values.sum(), [logits, *leaves], allow_unused=True)
        words = entering @ self.word_basis if self._entry and "input_ids" in batch else None
        return Gradients(values.detach(), (slope * logits.detach()).sum(1), factors, words)
