"""What a strategy returns: a change to the training rows, to the loss, or to both."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from humor_audit.data.examples import Examples, Floats
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.models.training import Objective
from humor_audit.repair.edits import Edit

Aim = Literal["gap", "challenge", "probe"]
"""What a repair is judged by: a smaller gap, a higher accuracy on the challenge set, or a lower probe."""

MakeObjective = Callable[[Classifier, Examples, Sequence[Edit]], Objective]
"""Called before each retraining, with the new classifier, the edited rows (which a `Step`'s positions count)
and the edits. For the control, those are the random edits."""


@dataclass(frozen=True)
class Probe:
    """A further figure that verification takes of every model. Lower is better."""

    name: str
    per_row: Callable[[Classifier, Examples], Floats]
    """One value from 0 to 1 for each verifying row, such as whether an attribute could be read from it."""
    check: Callable[[Examples], object] | None = None
    """Refuses verifying rows that cannot give the figure, before any retraining."""


@dataclass(frozen=True)
class Repair:
    edits: tuple[Edit, ...] = ()
    objective: MakeObjective | None = None
    aim: Aim = "gap"
    probe: Probe | None = None
    notes: tuple[str, ...] = ()


def check_weight(weight: float) -> None:
    if not 0 <= weight < math.inf:
        raise InputError(f"--weight must be 0 or more, not {weight}.")
