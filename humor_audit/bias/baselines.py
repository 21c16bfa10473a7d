"""Partial-input baselines (Poliak et al. 2018): how well a piece of the input alone tells the label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from humor_audit.bias import intervals, shallow
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.parts import WHOLE, parts
from humor_audit.data.examples import Examples, Integers, Text
from humor_audit.errors import InputError
from humor_audit.models.loading import new_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import classes_of, fit
from humor_audit.progress import track


@dataclass(frozen=True)
class Baseline:
    part: str
    accuracy: Estimate
    lead: Estimate
    """Over always answering the commonest label, on the same rows."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Whether each judged row was answered right."""

    by_part: dict[str, Any]
    by_majority: Any

    def baselines(self, seed: int) -> tuple[Baseline, ...]:
        return tuple(
            Baseline(part, intervals.share(right, seed), intervals.mean(1.0 * right - self.by_majority, seed))
            for part, right in self.by_part.items()
        )


def answer_from_parts(
    train: Examples, test: Examples | None, recipe: Recipe | None, seed: int, device: str | None = None
) -> Answers:
    """Train on each part, and on the whole, a bag of words or else by `recipe`, and judge it on `test`.

    Without `test`, a bag of words is cross-validated, and a fine-tuned model is judged on one of the folds.
    """
    classes = classes_of(train)
    inputs, targets = parts(train) | {WHOLE: train.texts}, train.targets(classes)
    if test is None:
        splits = shallow.folds(train, shallow.FOLDS, seed)[: 1 if recipe else None]
    else:
        if bool(test.columns.pair) != bool(train.columns.pair):
            raise InputError(
                f"Only one of {train.table.name} and {test.table.name} has pairs. Check --pair-column."
            )
        added = [*parts(test).values(), test.texts]
        inputs = {part: texts + more for (part, texts), more in zip(inputs.items(), added, strict=True)}
        splits = [(np.arange(len(train)), len(train) + np.arange(len(test)))]
        targets = np.concatenate([targets, test.targets(classes)])
    judged = np.sort(np.concatenate([unseen for _, unseen in splits]))

    def predict(texts: Sequence[Text]) -> Integers:
        if recipe is None:
            features = shallow.bag_of_words(texts)
            return shallow.held_out_probabilities(features, targets, len(classes), splits)[judged].argmax(1)
        seen = splits[0][0]
        model = fit(
            new_classifier(recipe, classes, device),
            replace(train.take(seen), texts=[texts[at] for at in seen]),
        )
        return model.logits([texts[at] for at in judged]).argmax(1)

    right = {
        part: predict(texts) == targets[judged] for part, texts in track(list(inputs.items()), "Baselines")
    }
    return Answers(right, targets[judged] == np.bincount(targets[judged]).argmax())
