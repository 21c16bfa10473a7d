"""Train a model to answer a row and its swapped copy alike.

Counterfactual logit pairing (Garg et al. 2019) adds `weight * |logits(row) - logits(copy)|` to the loss. Its
cheapest remedy is to rely less on every word, which costs accuracy. Tying gives the swapped words one
embedding instead, and leaves to pairing the words that a tokenizer splits.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.cluster.hierarchy import DisjointSet
from torch import Tensor

from humor_audit.data.examples import Examples, Integers
from humor_audit.models.batching import Row
from humor_audit.models.classifier import Classifier
from humor_audit.models.training import Objective, Step
from humor_audit.repair.choosing import swappable_rows
from humor_audit.repair.edits import PAIRED, Edit, make_edits
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair, check_weight

WEIGHT = 0.5


def pair_logits(job: Job, *, weight: float = WEIGHT) -> Repair:
    return from_edits(job, make_edits(job.train, swappable_rows(job), "pair", job.swapper), weight=weight)


def tie_words(job: Job, *, weight: float = WEIGHT) -> Repair:
    if job.swapper.labels:
        note = "With --swap-labels the swapped words can decide the label, so they were paired and not tied."
        return replace(pair_logits(job, weight=weight), notes=(note,))
    return from_edits(job, make_edits(job.train, swappable_rows(job), "tie", job.swapper), weight=weight)


def from_edits(job: Job, edits: Sequence[Edit], *, weight: float = WEIGHT) -> Repair:
    """The repair that a list of edits stands for."""
    check_weight(weight)
    paired = any(edit.action in PAIRED for edit in edits)
    return Repair(tuple(edits), partial(LogitPairing, weight=weight) if paired else None)


class LogitPairing(Objective):
    def __init__(
        self, classifier: Classifier, examples: Examples, edits: Sequence[Edit], *, weight: float
    ) -> None:
        super().__init__()
        self.weight = weight
        word_of = tie_embeddings(classifier, [edit for edit in edits if edit.action == "tie"])
        self.pairs: dict[int, list[Row]] = {}
        for edit in edits:
            if edit.action in PAIRED:
                row, copy = classifier.encode([edit.text, edit.new_text])
                if not np.array_equal(word_of[row["input_ids"]], word_of[copy["input_ids"]]):
                    self.pairs.setdefault(examples.positions[edit.row], []).extend([row, copy])

    def forward(self, classifier: Classifier, step: Step) -> Tensor:
        loss = super().forward(classifier, step)
        rows = [row for position in step.positions for row in self.pairs.get(position, ())]
        if not rows or not self.weight:
            return loss
        # The noise of dropout, and the rounding of bfloat16, are larger than the difference to be measured.
        classifier.eval()
        with torch.autocast(classifier.device.type, enabled=False):
            logits = classifier.read(classifier.collate(rows)).logits
        classifier.train()
        difference = logits[0::2] - logits[1::2]
        # A shift of all logits changes no probability. With two classes this is the change in log-odds.
        return loss + self.weight * (difference - difference.mean(1, keepdim=True)).abs().sum()


def tie_embeddings(classifier: Classifier, edits: Sequence[Edit]) -> Integers:
    """Give the words that `edits` exchange one embedding, their mean, and keep it so through training.

    Returns for each token the one that stands for its group.
    """
    table = classifier.network.get_input_embeddings().weight
    word_of, tokens = np.arange(len(table)), DisjointSet()
    for words in sorted({words for edit in edits for words in edit.exchanged_words}):
        # A byte-level vocabulary has one token for a word after a space, and another at the start of a text.
        for lead in ("", " "):
            old, new = classifier.tokenizer(
                [lead + word for word in words], add_special_tokens=False
            ).input_ids
            if len(old) == len(new) == 1 and classifier.tokenizer.unk_token_id not in old + new:
                tokens.add(old[0])
                tokens.add(new[0])
                tokens.merge(old[0], new[0])
    if not len(tokens):
        return word_of
    ids = sorted(tokens)
    word_of[ids] = [tokens[token] for token in ids]
    tied = torch.tensor(ids, device=table.device)
    groups, member = torch.tensor(word_of[ids], device=table.device).unique(return_inverse=True)
    shares = torch.nn.functional.one_hot(member, len(groups)).T.to(table.dtype)
    shares /= shares.sum(1, keepdim=True)

    def average(values: Tensor) -> None:
        values[tied] = (shares @ values[tied])[member]

    average(table.data)
    # Equal rows with equal gradients get equal updates, so the saved model is an ordinary one.
    table.register_post_accumulate_grad_hook(lambda parameter: average(parameter.grad))
    return word_of
