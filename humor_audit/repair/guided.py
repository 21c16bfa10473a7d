"""Edit the rows with most influence on the gap, and only as many as it takes to bring it to zero.

Influence ranks the rows and says how their effects compare. Its scale is found by retraining.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from humor_audit.bias.gap import MIN_PAIRS, gap_measurement, pair_probabilities
from humor_audit.data.examples import Floats
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.repair.choosing import candidates, first_rows
from humor_audit.repair.edits import Action
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair

TRIALS = 4
FIRST_TRIAL_SHARE = 0.01
MOST_GROWTH = 4
"""A trial edits at most this many times the rows of the one before, since a small trial is mostly noise."""


def guided_rows(job: Job, *, action: Action = "swap", count: int | None = None) -> Repair:
    """With `count`, that many rows, and no retraining."""
    pairs, positions = job.swapper.pairs(job.guide), np.array(candidates(job, action))
    if len(pairs) < MIN_PAIRS:
        raise InputError(
            f"Not enough evidence to guide a repair: half of the test rows give {len(pairs)} pairs, and it "
            f"takes {MIN_PAIRS}. Add test rows, or use the default --strategy, which needs no guide."
        )

    def gap(model: Classifier) -> float:
        return float(np.mean(np.subtract(*pair_probabilities(model, pairs))[:, job.positive]))

    scores = job.tracer.scores(gap_measurement(pairs, job.positive))[0][positions]
    unrepaired = [gap(job.classifier)] if count else [gap(job.retrain(Repair(), seed)) for seed in job.seeds]
    start = float(np.mean(unrepaired))
    pushes = np.sign(start) * scores
    order = np.argsort(-pushes, kind="stable")[: np.count_nonzero(pushes > 0)]
    ranked = positions[order].tolist()
    if count is not None:
        return first_rows(job, ranked, action, count)

    def closed(rows: int, trial: int) -> float:
        # Against the unrepaired model of the same seed, which takes most of the seed's noise out.
        turn = trial % len(job.seeds)
        after = gap(job.retrain(first_rows(job, ranked, action, rows), job.seeds[turn]))
        return float(np.sign(start) * (unrepaired[turn] - after))

    first = max(1, round(FIRST_TRIAL_SHARE * len(job.train)))
    needed = solve_count(abs(start), pushes[order], closed, first)
    note = (
        f"On the {len(pairs):,} guiding pairs the signed gap was {start:+.4f}. Trial retrainings put the "
        f"number of edits that brings it nearest to zero at {needed:,}."
    )
    return replace(first_rows(job, ranked, action, needed) if needed else Repair(), notes=(note,))


def solve_count(gap: float, pushes: Floats, closed: Callable[[int, int], float], first: int) -> int:
    """How many of the ranked rows close `gap`, if the part closed is proportional to their summed `pushes`.

    `closed(rows, trial)` measures that part. Each trial is made at the best count so far.
    """
    summed = np.concatenate([[0.0], np.cumsum(pushes, dtype=float)])
    rows = min(first, len(pushes))
    trials: list[tuple[float, float]] = []
    while rows and len(trials) < TRIALS:
        trials.append((summed[rows], closed(rows, len(trials))))
        # The first trial is far from the answer, where the proportion holds less well.
        predicted, measured = np.array(trials[1:] or trials).T
        scale = measured.sum() / predicted.sum()
        if scale <= 0 and len(trials) == TRIALS:
            return 0
        best = int(np.abs(gap - scale * summed).argmin()) if scale > 0 else len(pushes)
        rows = min(best, MOST_GROWTH * rows)
    return rows
