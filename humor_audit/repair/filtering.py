"""What the strategies that only drop rows have in common."""

from collections.abc import Iterable

import numpy as np

from humor_audit.data.examples import Integers
from humor_audit.errors import InputError
from humor_audit.repair.edits import make_edits
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair

KEEP = 0.5


def quotas(targets: Integers, keep: float) -> Integers:
    """How many rows of each class to keep: one share of each, or the easiest class would go."""
    if not 0 < keep < 1:
        raise InputError(f"--keep is a share between 0 and 1, such as 0.5, not {keep}.")
    return np.ceil(keep * np.bincount(targets)).astype(int)


def removal(job: Job, positions: Iterable[int], *notes: str) -> Repair:
    return Repair(
        make_edits(job.train, sorted(positions), "remove", job.swapper), aim="challenge", notes=notes
    )
