"""What a strategy works from: the model, its training rows, any guiding rows, and a way to retrain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from humor_audit.bias.pairs import Swapper
from humor_audit.data.examples import Examples, shown
from humor_audit.errors import InputError
from humor_audit.influence.tracer import Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import new_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import Callback, fit
from humor_audit.repair.edits import apply_edits
from humor_audit.repair.plan import Repair
from humor_audit.storage import PathLike


@dataclass(frozen=True, eq=False)
class Job:
    classifier: Classifier
    """The model to repair."""
    train: Examples
    guide: Examples
    """The test rows that a strategy may read. Empty unless it is registered as `guided`."""
    swapper: Swapper
    positive: int
    recipe: Recipe
    """Settled, so that a repair that changes the number of rows leaves the epochs as they are."""
    seeds: tuple[int, ...]
    """Of the retrainings. The first also seeds every other random choice."""
    method: str | None = None
    cache_dir: PathLike | None = None

    @cached_property
    def tracer(self) -> Tracer:
        """Its scores line up with `train`."""
        return Tracer(self.classifier, self.train, method=self.method, cache_dir=self.cache_dir)

    def retrain(self, repair: Repair, seed: int, callbacks: Sequence[Callback] = ()) -> Classifier:
        """A new model from the base model. `Repair()` gives one without a repair."""
        examples = apply_edits(self.train, repair.edits)
        if len(set(examples.labels)) < len(set(self.train.labels)):
            raise InputError("The edits leave a class without any training row. Remove fewer rows.")
        model = new_classifier(
            replace(self.recipe, seed=seed), self.classifier.classes, str(self.classifier.device)
        )
        model.positive_label = self.classifier.positive_label
        objective = repair.objective(model, examples, repair.edits) if repair.objective else None
        return fit(model, examples, objective, callbacks)


def recipe_of(
    classifier: Classifier, rows: int, epochs: int | None, lr: float | None
) -> tuple[Recipe, tuple[str, ...]]:
    """How to retrain the classifier, and what the user should know about that."""
    if classifier.base_model is None:
        raise InputError(
            f"{classifier.name} does not say what it was fine-tuned from, and a repair retrains from there. "
            "Name that model with --base-model."
        )
    own = classifier.recipe or Recipe()
    recipe = replace(
        own, base_model=classifier.base_model, epochs=epochs or own.epochs, lr=lr or own.lr, shots=None
    ).settled(rows, classifier.network.config.hidden_size)
    notes = []
    if classifier.recipe is None:
        notes.append(
            f"The model has no recorded recipe, so every retraining fine-tunes all of {recipe.base_model} by "
            f"the default one: {recipe.epochs} epochs at a learning rate of {recipe.lr:g}. Set yours with "
            "--epochs and --lr."
        )
    if own.shots:
        notes.append(f"Only the model's own {rows} few-shot rows are edited and trained on.")
    return recipe, tuple(notes)


def halves(test: Examples, swapper: Swapper, seed: int) -> tuple[Examples, Examples]:
    """The guiding and the verifying rows, each with half of the rows that a swap changes.

    Repeats of a text and its swapped twin stay on one side, or they would guide and verify at once.
    """
    keys = [tuple(sorted({shown(text), shown(swapper.swap(text))})) for text in test.texts]
    distinct = list(dict.fromkeys(keys))
    shuffled = [distinct[at] for at in np.random.default_rng(seed).permutation(len(distinct))]
    guiding = set(sorted(shuffled, key=len)[1::2])
    guides = np.array([key in guiding for key in keys])
    return test.take(np.flatnonzero(guides)), test.take(np.flatnonzero(~guides))
