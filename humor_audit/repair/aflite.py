"""AFLite (Le Bras et al. 2020): drop the rows that linear models on fixed embeddings predict too easily."""

import math
from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import ridge_regression

from humor_audit.bias.shallow import folds
from humor_audit.data.examples import Floats, Integers
from humor_audit.progress import track
from humor_audit.repair.filtering import KEEP, quotas, removal
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair

MODELS = 64
THRESHOLD = 0.75
SLICE = 0.025
"""The share of the rows that one round drops."""
MOST_DIMENSIONS = 128
MOST_FITTED_ROWS = 2000


def filter_easy_rows(job: Job, *, keep: float = KEEP) -> Repair:
    """Each half of the rows is embedded by a model trained on the other half.

    A model's own training rows would all look easy. The paper discards the rows that its embedder saw.
    """
    targets, seed = job.train.targets(job.classifier.classes), job.seeds[0]
    halves = [(seen, own, quotas(targets[own], keep)) for seen, own in folds(job.train, 2, seed)]
    dropped: list[int] = []
    for seen, own, fewest in halves:
        embedder = replace(job, train=job.train.take(seen)).retrain(Repair(), seed)
        embeddings = embedder.features(job.train.take(own).texts)
        dropped.extend(own[aflite(embeddings, targets[own], fewest, seed)])
    note = (
        f"AFLite dropped {len(dropped):,} of {len(job.train):,} rows, each predicted right by at least "
        f"{THRESHOLD:.0%} of the linear models that had not seen it."
    )
    return removal(job, dropped, note)


def aflite(embeddings: Floats, targets: Integers, fewest: Integers, seed: int) -> Integers:
    """The positions to drop, until no row is predictable or class `c` is down to `fewest[c]` rows."""
    generator = np.random.default_rng(seed)
    points = PCA(min(MOST_DIMENSIONS, *embeddings.shape), random_state=seed).fit_transform(embeddings)
    points = points.astype(float) / (np.linalg.norm(points) / math.sqrt(len(points)) or 1.0)
    left, spare = np.ones(len(targets), bool), np.bincount(targets) - fewest
    size = math.ceil(SLICE * len(targets))
    for _ in track(range(math.ceil(spare.sum() / size)), "Filtering"):
        rows = generator.permutation(np.flatnonzero(left))  # Many rows tie, and file order must not decide.
        scores = predictability(points[rows], targets[rows], generator)
        dropped = 0
        for row in rows[np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= THRESHOLD)]]:
            if dropped < size and spare[targets[row]]:
                left[row], dropped = False, dropped + 1
                spare[targets[row]] -= 1
        if dropped < size:
            break
    return np.flatnonzero(~left)


def predictability(points: Floats, targets: Integers, generator: np.random.Generator) -> Floats:
    """For each row, the share of right answers among linear models fitted to random other rows."""
    right, asked = np.zeros((2, len(targets)))
    inputs, outputs = np.c_[points, np.ones(len(points))], np.eye(targets.max() + 1)[targets]
    for _ in range(MODELS):
        seen, unseen = np.split(
            generator.permutation(len(targets)), [min(len(targets) // 2, MOST_FITTED_ROWS)]
        )
        sizes = np.bincount(targets[seen])
        if np.count_nonzero(sizes) > 1:
            # Balanced, or a row would be easy merely for having the commonest label.
            weights = sizes.max() / sizes[targets[seen]]
            model = ridge_regression(
                inputs[seen], outputs[seen], 1.0, sample_weight=weights, check_input=False
            )
            right[unseen] += ((inputs @ model.T).argmax(1) == targets)[unseen]
            asked[unseen] += 1
    return right / np.maximum(asked, 1)
