"""The two ways in which a saliency method runs a model: on other embeddings, or without some words."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from humor_audit.influence.measurement import log_odds
from humor_audit.models.batching import Row
from humor_audit.models.classifier import Classifier
from humor_audit.models.hardware import tokens_per_batch
from humor_audit.tokens.words import ADDED, Words


@dataclass(frozen=True, eq=False)
class Passes:
    """One encoded text, and the class whose log-odds are explained."""

    classifier: Classifier
    row: Row
    words: Words
    target: int

    @property
    def batch_size(self) -> int:
        return max(1, tokens_per_batch(self.classifier.device) // len(self.row["input_ids"]))

    def embed(self, ids: ArrayLike | None = None) -> Tensor:
        """[1, tokens, width]: the word embeddings of `ids`, or of the text."""
        tokens = torch.as_tensor(self.row["input_ids"] if ids is None else ids, device=self.classifier.device)
        return self.classifier.network.get_input_embeddings()(tokens[None]).detach().requires_grad_()

    def logits_from(self, embeddings: Tensor) -> Tensor:
        # A hook, not `inputs_embeds`: decoders and prompts find their answer's position in the ids.
        table = self.classifier.network.get_input_embeddings()
        with table.register_forward_hook(lambda *_: embeddings.clone()):
            return self.classifier(**self.classifier.collate([self.row] * len(embeddings)))

    def logits_keeping(self, kept: ArrayLike) -> Tensor:
        """[texts, classes] for [texts, words] flags. The other words are deleted."""
        distinct, copies = np.unique(np.asarray(kept, dtype=bool), axis=0, return_inverse=True)
        rows = [self.keeping(flags).row for flags in distinct]
        return self.classifier.read_rows(rows, lambda reading: reading.logits)[copies.ravel()]

    def log_odds(self, logits: Tensor) -> Tensor:
        return log_odds(logits, torch.full((len(logits),), self.target, device=logits.device))

    def from_embeddings(self, embeddings: Tensor) -> Tensor:
        return self.log_odds(self.logits_from(embeddings))

    def from_flags(self, kept: Tensor) -> Tensor:
        return self.log_odds(self.logits_keeping(kept))

    def keeping(self, kept: ArrayLike) -> "Passes":
        """The same, with only the flagged words' tokens. Every word keeps its index."""
        owners = self.words.owners
        stays = (owners == ADDED) | np.isin(owners, np.flatnonzero(kept))
        if stays.any():
            row = {name: values[stays] for name, values in self.row.items()}
            return replace(self, row=row, words=replace(self.words, owners=owners[stays]))
        # A decoder adds no token of its own, and cannot read nothing.
        row = {name: values[:1] for name, values in self.row.items()}
        row["input_ids"] = np.array([self.classifier.pad_id])
        return replace(self, row=row, words=replace(self.words, owners=np.array([ADDED])))
