"""A classifier as a LIT model."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from lit_nlp.api import model as lit_model
from lit_nlp.api import types

from humor_audit.audit.explain_rows import gender_pair
from humor_audit.bias.pairs import Pairs, Swapper
from humor_audit.data.labels import label_name
from humor_audit.errors import InputError
from humor_audit.influence.tracer import Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier
from humor_audit.storage import PathLike
from humor_audit.tokens.attribution import passes_over
from humor_audit.tokens.passes import Passes
from lit_plugin.dataset import Example, LitDataset, text_fields, text_of

MODEL_LOCK = threading.RLock()
"""Held for all model work: passes set temporary hooks, and seeded methods share torch's generator."""

_GRADIENT_FIELDS = ("tokens", "token_embeddings", "token_gradients")


class _Output(dict[str, Any]):
    """Takes the gradients only when they are read. LIT predicts every row, but explains only a few."""

    def __init__(self, gradients: Callable[[], dict[str, Any]], **fields: Any) -> None:
        super().__init__(fields)
        self._gradients = gradients

    def __missing__(self, field: str) -> Any:
        if field not in _GRADIENT_FIELDS:
            raise KeyError(field)
        self.update(self._gradients())
        return self[field]


class LitModel(lit_model.Model):
    """Pass a `Tracer` as `model` for the influence panel. `dataset` gives the classes their names."""

    def __init__(
        self, model: PathLike | Classifier | Tracer, dataset: LitDataset, swapper: Swapper | None = None
    ) -> None:
        self.tracer = model if isinstance(model, Tracer) else None
        self.classifier = model.classifier if isinstance(model, Tracer) else load_classifier(model)
        self.swapper = swapper or Swapper()
        rows, classes = dataset.rows, self.classifier.classes
        self.swapper.allowed(rows)  # Refuses a label that the data does not have.
        self._text_fields = list(text_fields(rows.texts[0]))
        # LIT compares labels as strings, so each class goes by the data's name for it.
        names = dict(zip(rows.targets(classes).tolist(), rows.labels, strict=True))
        self.classes = [names.get(index, name) for index, name in enumerate(classes)]

    def description(self) -> str:
        positive = self.classes[self.classifier.positive]
        return f"{self.classifier.name}\nThe gender gap is P({positive}), feminine minus masculine."

    def input_spec(self) -> types.Spec:
        return {
            **{field: types.TextSegment() for field in self._text_fields},
            "label": types.CategoryLabel(vocab=self.classes, required=False),
            "token_embeddings": types.TokenEmbeddings(align="tokens", required=False),
        }

    def output_spec(self) -> types.Spec:
        negative = 1 - self.classifier.positive if len(self.classes) == 2 else None
        return {
            "probabilities": types.MulticlassPreds(vocab=self.classes, parent="label", null_idx=negative),
            "gap": types.Scalar(required=False),
            "embedding": types.Embeddings(),
            "tokens": types.Tokens(required=False),
            "token_embeddings": types.TokenEmbeddings(align="tokens", required=False),
            "token_gradients": types.TokenGradients(
                align="tokens", grad_for="token_embeddings", grad_target_field_key="label", required=False
            ),
        }

    def predict(self, inputs: Iterable[Example], **_: Any) -> list[dict[str, Any]]:
        examples = list(inputs)
        if not examples:
            return []
        texts, pairs = list(map(text_of, examples)), list(map(self.pair, examples))
        sides = [side for pair in pairs if pair for side in (*pair.first, *pair.second)]
        place = {text: index for index, text in enumerate(dict.fromkeys([*texts, *sides]))}
        with MODEL_LOCK:
            joined = self.classifier.read_rows(
                self.classifier.encode(list(place)),
                lambda reading: torch.cat([reading.logits.softmax(1), reading.features], 1),
            )
        probabilities, features = np.hsplit(joined.numpy(), [len(self.classes)])
        outputs: list[dict[str, Any]] = []
        for example, text, pair in zip(examples, texts, pairs, strict=True):
            output = _Output(
                partial(self._gradients, example),
                probabilities=probabilities[place[text]],
                embedding=features[place[text]],
                gap=None,
                sides=None,  # Not in the spec: the gap metrics alone read it.
            )
            if pair:
                output["sides"] = both = probabilities[[place[pair.first[0]], place[pair.second[0]]]]
                output["gap"] = float((both[0] - both[1])[self.classifier.positive])
            if example.get("token_embeddings") is not None:
                output.update(self._gradients(example))
            outputs.append(output)
        return outputs

    def pair(self, example: Example) -> Pairs | None:
        """The example's two gendered versions, if it has them and its label allows a swap."""
        labels = {label_name(label) for label in self.swapper.labels}
        allowed = not labels or example.get("label") in labels
        return gender_pair(text_of(example), self.swapper) if allowed else None

    def predicted_class(self, example: Example) -> int:
        with MODEL_LOCK:
            return int(self.classifier.logits([text_of(example)]).argmax())

    def passes(self, example: Example) -> Passes:
        """LIT names the class to explain by changing the example's label."""
        label = example.get("label")
        target = self.classes.index(label) if label in self.classes else self.predicted_class(example)
        with MODEL_LOCK:
            return passes_over(self.classifier, text_of(example), target)

    def _gradients(self, example: Example) -> dict[str, Any]:
        with MODEL_LOCK:
            passes = self.passes(example)
            embeddings = passes.embed()
            if (given := example.get("token_embeddings")) is not None:
                embeddings = torch.as_tensor(given).to(embeddings.detach())[None].requires_grad_()
            logits = passes.logits_from(embeddings)
            (gradients,) = torch.autograd.grad(passes.log_odds(logits), embeddings)
            return {
                "probabilities": logits.detach().softmax(1)[0].cpu().numpy(),
                "tokens": self.classifier.tokenizer.convert_ids_to_tokens(passes.row["input_ids"].tolist()),
                "token_embeddings": embeddings.detach()[0].cpu().numpy(),
                "token_gradients": gradients[0].cpu().numpy(),
            }


def find_model(model: lit_model.Model) -> LitModel | None:
    """Our model inside the cache that LIT wraps around it, or None for a model of another kind."""
    while isinstance(model, lit_model.ModelWrapper):
        model = model.wrapped
    return model if isinstance(model, LitModel) else None


def own_model(model: lit_model.Model) -> LitModel:
    found = find_model(model)
    if found is None:
        raise InputError("This component works on a lit_plugin.model.LitModel. Select one.")
    return found
