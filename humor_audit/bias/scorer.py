"""Offense ratings from a sexism or toxicity classifier, for rows that people did not rate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from humor_audit.data.columns import Columns
from humor_audit.data.examples import Examples, load_examples, shown
from humor_audit.data.labels import positive_of
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier
from humor_audit.storage import PathLike

OFFENSIVE_RATING = 1.0
"""On HaHackathon's scale of 0 to 5, Li (2022) counts a rating above this as offensive."""


@dataclass(frozen=True, eq=False)
class ScoredExamples(Examples):
    """Examples whose `offense` is a classifier's probability."""

    scorer: str
    """The model and its class, in words."""


def scored(
    data: Any,
    scorer: PathLike | Classifier,
    *,
    label: str | None = None,
    columns: Columns | None = None,
    device: str | None = None,
) -> ScoredExamples:
    """The rows of `data`, with the probability of the scorer's class `label` in place of any ratings."""
    examples, model = load_examples(data, columns), load_scorer(scorer, label, device)
    probabilities = model.probabilities([shown(text) for text in examples.texts])[:, model.positive]
    name = f'P("{model.classes[model.positive]}") by {model.name}'
    kept = (examples.table, examples.columns, examples.rows, examples.texts, examples.labels)
    return ScoredExamples(*kept, offense=probabilities.astype(float), scorer=name)


def load_scorer(scorer: PathLike | Classifier, label: str | None, device: str | None) -> Classifier:
    """A classifier whose positive class is the offensive one. That class is never guessed from its place."""
    if isinstance(scorer, Classifier):
        return load_classifier(scorer, positive_label=label)
    try:
        model = load_classifier(scorer, positive_label=label, device=device)
    except InputError as error:
        raise InputError(f"--scorer: {str(error).replace('--positive-label', '--scorer-label')}") from error
    if label is None and (len(model.classes) > 2 or positive_of(model.classes) is None):
        raise InputError(
            f"The scorer {model.name} has the classes {', '.join(model.classes)}. "
            "Name the offensive one with --scorer-label."
        )
    return model


def offensive(examples: Examples) -> NDArray[np.bool_]:
    """The rows that are rated above 1, or that the scorer finds more likely offensive than not."""
    if examples.offense is None:
        raise InputError(
            f"{examples.table.name} has no offense ratings. Name their column with --offense-column, or a "
            "sexism or toxicity classifier with --scorer."
        )
    return examples.offense > (0.5 if isinstance(examples, ScoredExamples) else OFFENSIVE_RATING)
