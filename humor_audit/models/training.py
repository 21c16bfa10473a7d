"""The one training loop. A repair or a study changes its objective or adds callbacks."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from humor_audit import processes
from humor_audit.data.columns import Columns
from humor_audit.data.examples import Examples, Floats, Integers, load_examples
from humor_audit.data.labels import order_classes
from humor_audit.errors import DivergenceError, InputError
from humor_audit.models.batching import batches_by_length
from humor_audit.models.classifier import Classifier, Reading
from humor_audit.models.data_map import DataMap
from humor_audit.models.hardware import has_bfloat16, tokens_per_batch
from humor_audit.models.loading import new_classifier, save_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.models.sparing import sparing
from humor_audit.progress import track
from humor_audit.storage import PathLike, check_replaceable_folder

MAX_CLASSES = 1000
ORDINARY_CLASS_ROWS = 10
"""Among classes of this size, a label that one row has is a stray, and would silently add a class."""


@dataclass(frozen=True)
class Step:
    """One forward pass over a part of a batch."""

    epoch: int
    positions: Integers
    """Which of the training examples the pass read."""
    targets: Tensor
    reading: Reading


class Objective(nn.Module):
    """The loss of a step, summed over its rows. A subclass's own parameters are trained too."""

    def forward(self, classifier: Classifier, step: Step) -> Tensor:
        return nn.functional.cross_entropy(step.reading.logits.float(), step.targets, reduction="sum")


class Callback:
    def after_step(self, step: Step) -> None:
        """Called for each step of this process.

        Keep no tensor of each step: small ones stop the allocator from reusing the large blocks between them,
        and memory then grows by gigabytes in an epoch.
        """

    def after_epoch(self, epoch: int, classifier: Classifier) -> None:
        """Called with the classifier in evaluation mode."""


class MapRecorder(Callback):
    """Records the data map from the training passes themselves, so it needs no pass of its own."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._measured = torch.zeros(2, len(examples))
        self._epochs: list[Floats] = []

    def after_step(self, step: Step) -> None:
        logits, targets = step.reading.logits.detach().float(), step.targets
        probability = logits.softmax(1).gather(1, targets[:, None])[:, 0]
        self._measured = self._measured.to(logits.device)
        self._measured[:, step.positions] = torch.stack([probability, logits.argmax(1) == targets])

    def after_epoch(self, epoch: int, classifier: Classifier) -> None:
        # Each row was read by one process, and is zero in the others.
        self._epochs.append(np.sum(processes.gather(self._measured.cpu().numpy()), 0))
        self._measured.zero_()

    def data_map(self) -> DataMap:
        return DataMap.of(self.examples, *np.stack(self._epochs, 1))


def train(
    data: Any,
    recipe: Recipe | None = None,
    *,
    out: PathLike | None = None,
    columns: Columns | None = None,
    device: str | None = None,
) -> Classifier:
    """Train a classifier on `data` and, with `out`, save it and its data map as a Hugging Face folder."""
    recipe = recipe or Recipe()
    if out:
        check_replaceable_folder(out)
    examples = load_examples(data, columns)
    classifier = new_classifier(recipe, classes_of(examples), device)
    recorder = MapRecorder(draw_shots(examples, recipe))
    fit(classifier, recorder.examples, callbacks=[recorder])
    if out and processes.rank() == 0:
        save_classifier(classifier, out, recorder.data_map())
    classifier.name = str(out or f"{recipe.base_model}, trained on {examples.table.name}")
    return classifier


def classes_of(examples: Examples) -> tuple[str, ...]:
    classes = order_classes(examples.labels)
    if not 2 <= len(classes) <= min(MAX_CLASSES, max(2, len(examples) // 2)):
        raise InputError(
            f"{examples.table.name}: column {examples.columns.label!r} has {len(classes)} different labels "
            f"in {len(examples)} rows. Training needs 2 to {MAX_CLASSES} classes that repeat; "
            "check --label-column."
        )
    *_, (_, next_rarest), (rarest, rows) = Counter(examples.labels).most_common()
    if rows == 1 and next_rarest >= ORDINARY_CLASS_ROWS:
        raise InputError(
            f"{examples.table.place(examples.rows[examples.labels.index(rarest)])}: no other row has the "
            f"label {rarest!r}. Correct or delete that row, which may be a line of totals."
        )
    return classes


def draw_shots(examples: Examples, recipe: Recipe | None) -> Examples:
    """The rows that the recipe trains on: all, or `shots` of each class."""
    if recipe is None or recipe.shots is None:
        return examples
    labels, generator = np.array(examples.labels), np.random.default_rng(recipe.seed)
    chosen: list[int] = []
    for label in order_classes(examples.labels):
        positions = np.flatnonzero(labels == label)
        if len(positions) < recipe.shots:
            raise InputError(
                f"{examples.table.name} has only {len(positions)} rows of {label!r}. Lower --shots."
            )
        chosen.extend(generator.permutation(positions)[: recipe.shots])
    return examples.take(sorted(chosen))


def fit(
    classifier: Classifier,
    examples: Examples,
    objective: Objective | None = None,
    callbacks: Sequence[Callback] = (),
) -> Classifier:
    """Train a `new_classifier` in place by its recipe. Several processes split each batch between them."""
    recipe = (classifier.recipe or Recipe()).settled(len(examples), classifier.network.config.hidden_size)
    assert recipe.epochs and recipe.lr
    device = classifier.device
    objective = (objective or Objective()).to(device)
    rows, targets = classifier.encode(examples.texts), examples.targets(classifier.classes)
    parameters = [*classifier.parameters(), *objective.parameters()]
    batch_count = math.ceil(len(rows) / recipe.batch_size)
    steps = recipe.epochs * batch_count
    optimizer = torch.optim.AdamW(parameters, recipe.lr, weight_decay=0.01, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    order = np.random.default_rng(recipe.seed)
    # Short and long rows of a batch go through apart: the same gradient, with less padding.
    part_tokens = tokens_per_batch(device) // 2

    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []), sparing(classifier):
        torch.manual_seed(recipe.seed + processes.rank())
        for done in track(range(steps), "Training"):
            epoch, number = divmod(done, batch_count)
            if number == 0:
                batches = np.array_split(order.permutation(len(rows)), batch_count)
                classifier.train()
            own = batches[number][processes.rank() :: processes.count()]
            for part in batches_by_length([rows[position] for position in own], part_tokens):
                positions = own[part]
                with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
                    reading = classifier.read(classifier.collate([rows[position] for position in positions]))
                    step = Step(epoch, positions, torch.from_numpy(targets[positions]).to(device), reading)
                    loss = objective(classifier, step)
                (loss / len(batches[number])).backward()
                for callback in callbacks:
                    callback.after_step(step)
            processes.sum_gradients(parameters)
            if not nn.utils.clip_grad_norm_(parameters, 1.0, foreach=device.type != "mps").isfinite():
                raise DivergenceError(
                    f"Training diverged in epoch {epoch + 1}. Use an --lr below {recipe.lr:g}."
                )
            optimizer.step()
            schedule.step()
            optimizer.zero_grad(set_to_none=False)
            if number == batch_count - 1:
                classifier.eval()
                for callback in callbacks:
                    callback.after_epoch(epoch, classifier)
    optimizer.zero_grad()
    classifier.recipe = recipe
    return classifier
