"""The thesis's edits, by epoch. It measured accuracy alone; this also measures whether the gap fell."""

import tempfile
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from humor_audit.audit.stored import restore
from humor_audit.bias.pairs import Swapper
from humor_audit.bias.scorer import offensive
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import new_classifier
from humor_audit.repair.choosing import THESIS_QUERIES, THESIS_ROWS, random_rows, thesis_rows
from humor_audit.repair.edits import make_edits, swappable
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair
from humor_audit.repair.results import Verification
from humor_audit.repair.verdict import judge
from humor_audit.repair.verification import Verifier
from humor_audit.studies.lab import PREDICTION_COST, Lab, Study, StudyReport, Trial

EPOCHS = 10
ARMS = ("removed", "random removed", "swapped")


@dataclass(frozen=True)
class Arm:
    name: str
    edits: int
    verdict: str
    verification: Verification
    """Its `before` is the unchanged training set."""


@dataclass(frozen=True, kw_only=True)
class DebiasReport(StudyReport):
    kind: str = "debias study"
    arms: tuple[Arm, ...]


def debias_study(
    lab: Lab, count: int = THESIS_ROWS, swapper: Swapper | None = None, method: str | None = None
) -> Study[DebiasReport]:
    """Fifty test rows choose the `count` rows, and the other test rows measure the result."""
    swapper, recipe = swapper or Swapper(), lab.settled()
    if not offensive(lab.train).any():
        raise InputError(
            f"No row of {lab.train.table.name} counts as offensive, so the rule would edit none."
        )
    if len(lab.test) < 2 * THESIS_QUERIES:
        raise InputError(
            f"{lab.test.table.name} needs {2 * THESIS_QUERIES} rows: half of those guide the edits."
        )
    order = np.random.default_rng(lab.seeds[0]).permutation(len(lab.test))
    guide, verifying = (lab.test.take(np.sort(part)) for part in np.split(order, [THESIS_QUERIES]))
    basis = [recipe, lab.seeds, count, method, swapper]

    def job_for(model: Classifier, scratch: str | None = None) -> Job:
        return Job(model, lab.train, guide, swapper, lab.positive, recipe, lab.seeds, method, scratch)

    def choose() -> list[int]:
        with tempfile.TemporaryDirectory() as scratch:
            edits = thesis_rows(job_for(lab.trained(recipe), scratch), action="remove", count=count).edits
        return [lab.train.positions[edit.row] for edit in edits]

    choice, can_swap = Trial("choice", basis, lab.passes(recipe), choose), set(swappable(lab.train, swapper))

    @cache
    def prepared() -> tuple[Verifier, dict[str, Repair]]:
        job, chosen = job_for(new_classifier(recipe, lab.classes, lab.device)), lab.result(choice)
        repairs = (
            Repair(make_edits(lab.train, chosen, "remove", swapper)),
            random_rows(job, action="remove", count=len(chosen)),
            Repair(make_edits(lab.train, [at for at in chosen if at in can_swap], "swap", swapper)),
        )
        return Verifier(job, verifying), dict(zip(ARMS, repairs, strict=True))

    def retrain(name: str) -> dict[str, Any]:
        verifier, repairs = prepared()
        found = verifier.verify(repairs[name], control=False)[0]
        return asdict(Arm(name, len(repairs[name].edits), judge(found, "gap")[0], found))

    one = lab.passes(recipe) + (recipe.epochs or 1) * 2 * PREDICTION_COST * len(verifying)
    passes = one * len(lab.seeds) * (1 + 1 / len(ARMS))  # The arms share the unchanged set's models.
    trials = [Trial("debias", [basis, name], passes, partial(retrain, name)) for name in ARMS]

    def summarise() -> DebiasReport:
        arms = tuple(restore(Arm, lab.result(trial), "A trial") for trial in trials)
        verdict = " ".join(f"{arm.name.capitalize()}: {_finding(arm.verification)}." for arm in arms)
        return DebiasReport(verdict=verdict, setting=lab.setting, arms=arms)

    return Study(lab, [choice, *trials], summarise)


def _finding(found: Verification) -> str:
    gap = found.gap.absolute.change
    moved = (
        f"the absolute gap {'fell' if (gap.value or 0) < 0 else 'rose'} by {100 * abs(gap.value or 0):.2f}"
    )
    accuracy = f"accuracy {100 * (found.accuracy.change.value or 0):+.1f} points"
    return f"{accuracy}, and {moved if gap.excludes_zero else 'no evidence that the absolute gap moved'}"
