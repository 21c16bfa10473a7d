"""The private copy of a model that gradients are taken in. The user's model is only ever read."""

import copy
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from humor_audit.models.ancestry import base_weights
from humor_audit.models.batching import Batch, Row, collate
from humor_audit.models.checkpoints import quietly
from humor_audit.models.classifier import as_class_logits


def transformer_in(model: nn.Module) -> Any:
    """The Hugging Face model that `model` is or wraps, or None."""
    return next(
        (module for module in model.modules() if isinstance(module, transformers.PreTrainedModel)), None
    )


def _adapters(model: nn.Module) -> list[Any]:
    return [module for module in model.modules() if hasattr(module, "merge_and_unload")]


class Replica:
    """A frozen copy in evaluation mode. With `base_model`, its encoder is halfway back to that model."""

    def __init__(self, model: nn.Module, base_model: str | None = None) -> None:
        # Weights that stay as they are share their memory with the original.
        shared: dict[int, Any] = {
            id(weight): nn.Parameter(weight.detach(), False) for weight in model.parameters()
        }
        if tokenizer := getattr(model, "tokenizer", None):
            shared[id(tokenizer)] = tokenizer
        # Merging an adapter writes to the weights, so a model that has one is copied whole.
        self.model: Any = copy.deepcopy(model, {} if _adapters(model) else shared).eval()
        for adapter in _adapters(self.model):
            adapter.merge_and_unload()
        self.model.requires_grad_(False)
        first = next(self.model.parameters())
        self.device, self.dtype = first.device, torch.promote_types(first.dtype, torch.float32)
        self.model.to(self.dtype)
        self.transformer = transformer_in(self.model)
        if self.transformer:
            # Eager attention has second derivatives, and on short texts the faster backward pass.
            with quietly():
                self.transformer.set_attn_implementation("eager")
            self.transformer.config.use_cache = False
        if base_model:
            self._move_halfway_to(base_weights(self.transformer, base_model))

    def _move_halfway_to(self, start: dict[str, Tensor]) -> None:
        """Word embeddings go all the way back: halfway, a rare word would still give away its row's label."""
        words = self.transformer.get_input_embeddings().weight
        for name, weight in self.transformer.base_model.named_parameters():
            if name in start and "pooler" not in name:  # The pooler is a part of the head.
                # Words that were added to the vocabulary have no start, and stay as they are.
                moved, known = weight.clone(), len(start[name])
                moved[:known].lerp_(start.pop(name).to(weight), 1.0 if weight is words else 0.5)
                weight.data = moved

    def collate(self, rows: list[Row]) -> Batch:
        pad_id = getattr(self.transformer.config, "pad_token_id", None) if self.transformer else None
        batch = collate(rows, pad_id or 0, self.device)
        return {
            name: value.to(self.dtype) if value.is_floating_point() else value
            for name, value in batch.items()
        }

    def logits(self, batch: Batch) -> Tensor:
        """Inputs named by a number are passed by position."""
        positional = [value for name, value in batch.items() if name.isdecimal()]
        output = self.model(
            *positional, **{name: value for name, value in batch.items() if not name.isdecimal()}
        )
        return as_class_logits(getattr(output, "logits", output))
