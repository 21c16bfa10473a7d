"""A classifier with no new weights: a masked language model picks between answer words in a template."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from humor_audit.data.examples import Text, segments
from humor_audit.errors import InputError
from humor_audit.models.batching import Batch, Row
from humor_audit.models.classifier import Classifier, Reading, Span
from humor_audit.models.recipe import Recipe

_SLOTS = ("{text}", "{pair}")
Token = tuple[int, Span | None]


class PromptClassifier(Classifier):
    def __init__(
        self, network: Any, tokenizer: Any, classes: Sequence[str], name: str, recipe: Recipe
    ) -> None:
        super().__init__(network, tokenizer, classes, name)
        self.template = recipe.template.replace("[MASK]", "{mask}")
        if self.template.count("{mask}") != 1 or self.template.count("{text}") != 1:
            raise InputError(f"The template {recipe.template!r} needs {{text}} once and {{mask}} once.")
        if tokenizer.mask_token_id is None:
            raise InputError(f"{name} has no mask token, so it cannot be prompted. Use --method finetune.")
        self.answer_ids = [self._answer_id(answer) for answer in recipe.answers]
        if len(self.answer_ids) != len(classes) or len(set(self.answer_ids)) != len(classes):
            raise InputError(
                f"Prompting needs one different answer word for each class ({', '.join(classes)}), in that "
                f"order, but got {', '.join(recipe.answers)}. Give them with --answers A,B."
            )

    def _answer_id(self, answer: str) -> int:
        # Byte-level vocabularies hold a word after a space as a token of its own.
        spelled = " " + answer if " {mask}" in self.template else answer
        ids = self._tokenize(spelled, add_special_tokens=False).input_ids
        if len(ids) != 1 or ids[0] == self.tokenizer.unk_token_id:
            raise InputError(
                f"The answer {answer!r} is not one known token for {self.name}, which reads it as "
                f"{self.tokenizer.convert_ids_to_tokens(ids)}. Choose a commoner word with --answers."
            )
        return ids[0]

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        prompts = (np.array([token for token, _ in self._prompt(text)], np.int64) for text in texts)
        return [{"input_ids": ids, "attention_mask": np.ones_like(ids)} for ids in prompts]

    def spans(self, text: Text) -> list[Span | None]:
        return [span for _, span in self._prompt(text)]

    def _prompt(self, text: Text) -> list[Token]:
        parts = segments(text)
        if self.template.count("{pair}") != len(parts) - 1:
            raise InputError(
                f"The template {self.template!r} needs {{pair}} once for text pairs, and only then."
            )
        before, after = self.template.split("{mask}")
        tokens: list[Token] = [
            (self.tokenizer.cls_token_id, None),
            *self._fill(before.rstrip(" "), parts),
            (self.tokenizer.mask_token_id, None),
            *self._fill(after, parts),
            (self.tokenizer.sep_token_id, None),
        ]
        # Cut the end of the longer text, never the template.
        owned = [[at for at, (_, span) in enumerate(tokens) if span and span[0] == part] for part in (0, 1)]
        excess = len(tokens) - self.max_tokens
        if excess >= sum(map(len, owned)):
            raise InputError(f"The template leaves no room for text in {self.max_tokens} tokens. Shorten it.")
        cut = {max(owned, key=len).pop() for _ in range(excess)}
        return [token for at, token in enumerate(tokens) if at not in cut]

    def _fill(self, template: str, parts: tuple[str, ...]) -> list[Token]:
        filled, places = "", []
        for piece in re.split(r"(\{text\}|\{pair\})", template):
            if piece in _SLOTS:
                segment = _SLOTS.index(piece)
                places.append((segment, len(filled), len(filled) + len(parts[segment])))
                filled += parts[segment]
            else:
                filled += piece
        encoded = self._tokenize(filled, add_special_tokens=False, return_offsets_mapping=True)
        tokens = []
        for token, (start, end) in zip(encoded.input_ids, encoded.offset_mapping, strict=True):
            inside = (
                (segment, max(start, low) - low, min(end, high) - low)
                for segment, low, high in places
                if start < high and end > low
            )
            tokens.append((token, next(inside, None)))
        return tokens

    def deciding_positions(self, batch: Batch) -> torch.Tensor:
        return (batch["input_ids"] == self.tokenizer.mask_token_id).int().argmax(1)

    def read(self, batch: Batch) -> Reading:
        position = self.deciding_positions(batch)
        states = []

        def keep_mask_only(_module: Any, _inputs: Any, output: Any) -> Any:
            # Scoring the whole vocabulary at every position would cost more than the encoder.
            states.append(output.last_hidden_state[torch.arange(len(position)), position])
            output.last_hidden_state = states[0][:, None]
            return output

        with self.network.base_model.register_forward_hook(keep_mask_only):
            return Reading(self.network(**batch).logits[:, 0, self.answer_ids], states[0])
