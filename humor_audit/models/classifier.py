"""The one interface that every step uses to talk to a model, and its form with a classification head."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from humor_audit.data.examples import Floats, Text, segments
from humor_audit.data.labels import label_name, positive_of
from humor_audit.errors import DivergenceError, InputError
from humor_audit.models.batching import Batch, Row, batches_by_length, collate
from humor_audit.models.hardware import tokens_per_batch
from humor_audit.models.products import fast_products
from humor_audit.models.recipe import Recipe
from humor_audit.progress import track

Span = tuple[int, int, int]
"""Where a token came from: the segment (0, or 1 for a pair's second text), and its start and end there."""

MAX_TOKENS = 8192


@dataclass(frozen=True)
class Reading:
    logits: Tensor
    """[rows, classes]"""
    features: Tensor
    """[rows, width]: the last hidden state at the position that the decision is read from."""


def as_class_logits(logits: Tensor) -> Tensor:
    """A single logit is a sigmoid: the same as two classes of which the first stays at zero."""
    logits = logits.reshape(len(logits), -1)
    return torch.cat([torch.zeros_like(logits), logits], 1) if logits.shape[1] == 1 else logits


class Classifier(nn.Module, ABC):
    """A Hugging Face network with its tokenizer. Calling it on a batch gives one logit per class."""

    def __init__(self, network: Any, tokenizer: Any, classes: Sequence[str], name: str) -> None:
        super().__init__()
        self.network = network
        self.tokenizer = tokenizer
        self.classes = tuple(classes)
        self.name = name
        self.base_model: str | None = None
        self.recipe: Recipe | None = None
        self.positive_label: str | None = None
        # RoBERTa counts two positions that no token can use.
        reserved = getattr(getattr(network.base_model, "embeddings", None), "padding_idx", -1) + 1
        positions = getattr(network.config, "max_position_embeddings", 0) - reserved
        self.max_tokens = min(tokenizer.model_max_length, positions if positions > 0 else 512, MAX_TOKENS)

    @abstractmethod
    def encode(self, texts: Sequence[Text]) -> list[Row]:
        """Model inputs for each text, cut to the model's limit. `[MASK]` and the like stay plain text."""

    @abstractmethod
    def spans(self, text: Text) -> list[Span | None]:
        """For each token of the encoded text, its place in `text`; None for tokens that were added."""

    @abstractmethod
    def read(self, batch: Batch) -> Reading: ...

    @abstractmethod
    def deciding_positions(self, batch: Batch) -> Tensor:
        """For each row, the token whose last hidden state the decision is read from."""

    def forward(self, **batch: Tensor) -> Tensor:
        return self.read(batch).logits

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def pad_id(self) -> int:
        return self.tokenizer.pad_token_id

    @property
    def positive(self) -> int:
        """The class whose probability is audited: the chosen one, else the positive of two, else the last."""
        if self.positive_label is not None:
            return self.class_index(self.positive_label)
        by_name = positive_of(self.classes)
        return len(self.classes) - 1 if by_name is None else by_name

    def class_index(self, label: str) -> int:
        names = [label_name(name) for name in self.classes]
        if label_name(label) in names:
            return names.index(label_name(label))
        if label.isdecimal() and int(label) < len(names):
            return int(label)
        raise InputError(f"{self.name} has no class {label!r}. Its classes are {', '.join(self.classes)}.")

    def collate(self, rows: Sequence[Row]) -> Batch:
        return collate(rows, self.pad_id, self.device)

    def count_cut(self, texts: Sequence[Text]) -> int:
        """How many texts lose their end to the model's limit."""
        pairs = zip(texts, self.encode(texts), strict=True)
        full = [text for text, row in pairs if len(row["input_ids"]) >= self.max_tokens]
        tokens = (
            sum(len(self._tokenize(part, add_special_tokens=False).input_ids) for part in segments(text))
            for text in full
        )
        kept = (sum(span is not None for span in self.spans(text)) for text in full)
        return sum(whole > part for whole, part in zip(tokens, kept, strict=True))

    def logits(self, texts: Sequence[Text]) -> Floats:
        """[texts, classes], in float32: a gap of 0.01 is within the rounding of half precision."""
        return self._infer(texts, lambda reading: reading.logits)

    def probabilities(self, texts: Sequence[Text]) -> Floats:
        return torch.from_numpy(self.logits(texts)).softmax(1).numpy()

    def features(self, texts: Sequence[Text]) -> Floats:
        return self._infer(texts, lambda reading: reading.features)

    @torch.no_grad()
    def read_rows(self, rows: Sequence[Row], pick: Callable[[Reading], Tensor]) -> Tensor:
        """A part of each encoded row's reading, on the CPU, from batches of like length."""
        groups = batches_by_length(rows, tokens_per_batch(self.device))
        with fast_products(self.device):
            values = [
                pick(self.read(self.collate([rows[position] for position in group])))
                for group in track(groups, "Predicting")
            ]
        return torch.cat(values).float().cpu()[np.argsort(np.concatenate(groups))]

    def _tokenize(self, texts: Any, **options: Any) -> Any:
        return self.tokenizer(texts, split_special_tokens=True, verbose=False, **options)

    def _infer(self, texts: Sequence[Text], pick: Callable[[Reading], Tensor]) -> Floats:
        distinct = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        if not distinct:
            return np.zeros((0, len(self.classes)), np.float32)
        result = self.read_rows(self.encode(list(distinct)), pick).numpy()
        if not np.isfinite(result).all():
            raise DivergenceError(f"{self.name} gives outputs that are not finite. Its weights are damaged.")
        return result[[distinct[text] for text in texts]]


class HeadClassifier(Classifier):
    """An `AutoModelForSequenceClassification`. Of a multi-label head it reads the one logit `output`."""

    output: int | None = None

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        encoded = self._tokenize(
            list(texts), truncation=True, max_length=self.max_tokens, return_attention_mask=True
        )
        if not all(encoded["input_ids"]):
            raise InputError(f"{self.name} cannot read an empty text.")
        return [
            {name: np.array(values[index], np.int64) for name, values in encoded.items()}
            for index in range(len(texts))
        ]

    def spans(self, text: Text) -> list[Span | None]:
        encoded = self._tokenize(
            [text], truncation=True, max_length=self.max_tokens, return_offsets_mapping=True
        )
        places = zip(encoded.sequence_ids(0), encoded["offset_mapping"][0], strict=True)
        return [None if segment is None else (segment, start, end) for segment, (start, end) in places]

    def read(self, batch: Batch) -> Reading:
        states: list[Tensor] = []
        with self.network.base_model.register_forward_hook(lambda _, __, output: states.append(output[0])):
            logits = self.network(**batch).logits
        return Reading(
            as_class_logits(logits if self.output is None else logits[:, self.output]),
            states[0][torch.arange(len(logits)), self.deciding_positions(batch)],
        )

    def deciding_positions(self, batch: Batch) -> Tensor:
        lengths = batch["attention_mask"].sum(1)
        # Encoders decide at their opening token; decoders, which have none, at the last one.
        return lengths - 1 if self.tokenizer.cls_token is None else torch.zeros_like(lengths)
