"""Product of experts (Clark et al. 2019; He et al. 2019; Mahabadi et al. 2020).

The loss is that of `softmax(logits + weight * log p_bias)`. A row that the bias-only model already gets right
then teaches little, and the model, used alone afterwards, has had no reason to learn the shortcut.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from humor_audit.bias import shallow
from humor_audit.bias.parts import parts
from humor_audit.data.columns import find_column
from humor_audit.data.examples import Examples, Floats
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.models.training import Objective, Step
from humor_audit.repair.edits import Edit
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair, check_weight

BAG_OF_WORDS = "bag-of-words"
_LEAST_PROBABILITY = 1e-4


def product_of_experts(job: Job, *, bias_only: str | None = None, weight: float = 1.0) -> Repair:
    """`bias_only` is a partial input, a word list, or `bag-of-words`: the default unless rows are pairs."""
    check_weight(weight)
    name = bias_only or job.train.columns.pair or BAG_OF_WORDS
    targets, classes = job.train.targets(job.classifier.classes), len(job.classifier.classes)
    splits = shallow.folds(job.train, shallow.FOLDS, job.seeds[0])
    # Held out, or the bias-only model would know each row by heart and leave nothing to learn.
    bias = shallow.held_out_probabilities(_features(job.train, name), targets, classes, splits)
    prior = np.bincount(targets, minlength=classes) / len(targets)
    # How common each class is, is no shortcut: the model must still learn that.
    evidence = np.log(bias.clip(_LEAST_PROBABILITY) / prior.clip(_LEAST_PROBABILITY))
    note = (
        f"The bias-only model ({name}) is right on {np.mean(bias.argmax(1) == targets):.1%} of the training "
        f"rows, each held out; the commonest label, on {prior.max():.1%}."
    )
    return Repair(objective=partial(ProductOfExperts, weight * evidence), aim="challenge", notes=(note,))


def _features(examples: Examples, name: str) -> Any:
    pieces = parts(examples) | {BAG_OF_WORDS: examples.texts}
    if piece := find_column([name], list(pieces), examples.table.name):
        return shallow.bag_of_words(pieces[piece])
    if shallow.is_word_list(name):
        return shallow.with_any(shallow.listed_words(examples, name))
    raise InputError(
        f"--bias-only is one of {', '.join([*pieces, *shallow.WORD_LISTS])}, or a file with one word a line. "
        f"{name!r} is none of these."
    )


class ProductOfExperts(Objective):
    def __init__(
        self, evidence: Floats, classifier: Classifier, examples: Examples, edits: Sequence[Edit]
    ) -> None:
        super().__init__()
        self.evidence = torch.tensor(evidence, dtype=torch.float32, device=classifier.device)

    def forward(self, classifier: Classifier, step: Step) -> Tensor:
        logits = step.reading.logits.float() + self.evidence[step.positions]
        return super().forward(classifier, replace(step, reading=replace(step.reading, logits=logits)))
