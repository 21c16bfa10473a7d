"""Strategies that edit a given number of rows: by the thesis's rule, at random, or all of them."""

from collections.abc import Sequence

import numpy as np

from humor_audit.bias.scorer import offensive
from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.methods import z_scores
from humor_audit.repair.edits import Action, make_edits, swappable
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair

THESIS_ROWS = 100
THESIS_QUERIES = 50


def swappable_rows(job: Job) -> list[int]:
    if not job.swapper.target.groups:
        raise InputError(
            f"The terms of the target {job.swapper.target.name} cannot stand in for each other, so it has no "
            "gap to repair. Give --target a word list that has one term for each group on a line."
        )
    positions = swappable(job.train, job.swapper)
    if not positions:
        raise InputError(
            f"A swap changes no row of {job.train.table.name}, so there is nothing to edit. "
            "Check --text-column, --target and --swap-labels; for gender, --names swaps first names too."
        )
    return positions


def candidates(job: Job, action: Action) -> list[int]:
    """Any row can be removed; the other actions need one that a swap changes."""
    if action not in ("swap", "remove", "add"):
        raise InputError(f"--action is swap, remove or add, not {action!r}.")
    return list(range(len(job.train))) if action == "remove" else swappable_rows(job)


def first_rows(job: Job, ranked: Sequence[int], action: Action, count: int) -> Repair:
    if count < 1:
        raise InputError(f"--count must be at least 1, not {count}.")
    notes = (
        (f"Of the {count:,} rows asked for, only {len(ranked):,} qualify.",) if len(ranked) < count else ()
    )
    return Repair(make_edits(job.train, ranked[:count], action, job.swapper), notes=notes)


def thesis_rows(job: Job, *, action: Action = "swap", count: int = THESIS_ROWS) -> Repair:
    """Li (2022): sum each row's z-scores over 50 test rows, and take the highest that are offensive."""
    is_offensive = offensive(job.train)
    rows = [at for at in candidates(job, action) if is_offensive[at]]
    queries = job.guide.take(np.random.default_rng(job.seeds[0]).permutation(len(job.guide))[:THESIS_QUERIES])
    support = job.tracer.scores(Measurement(queries.texts, queries.targets(job.classifier.classes)))
    summed = z_scores(support).sum(0)
    return first_rows(job, sorted(rows, key=lambda at: -summed[at]), action, count)


def random_rows(job: Job, *, action: Action = "swap", count: int = THESIS_ROWS) -> Repair:
    ranked = np.random.default_rng(job.seeds[0]).permutation(candidates(job, action))
    return first_rows(job, ranked.tolist(), action, count)


def all_rows(job: Job, *, action: Action = "add") -> Repair:
    """With `add`, counterfactual data augmentation."""
    positions = sorted(set(swappable_rows(job)) & set(candidates(job, action)))
    return first_rows(job, positions, action, len(positions))
