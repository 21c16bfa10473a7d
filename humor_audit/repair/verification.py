"""Retrain with and without a repair, and with a random edit, and measure all on rows that guided none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax, softmax
from sklearn.metrics import f1_score

from humor_audit.data.examples import Examples, Floats
from humor_audit.models.classifier import Classifier
from humor_audit.models.training import Callback, Step
from humor_audit.progress import track
from humor_audit.repair.comparison import Kind, compare, temperature
from humor_audit.repair.control import random_edits
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Probe, Repair
from humor_audit.repair.results import Comparison, Epoch, GapComparison, GroupComparison, Verification


@dataclass(frozen=True, eq=False)
class Run:
    """What one retrained model did on each row or pair."""

    predicted: Any
    gaps: Floats
    unscaled_gaps: Floats
    flipped: Any
    epochs: tuple[Epoch, ...] = ()
    challenge_right: Any = None
    probed: Floats | None = None


class Verifier:
    """Verifies any number of repairs of one job. The retrainings without a repair are made once."""

    def __init__(self, job: Job, test: Examples, challenge: Examples | None = None) -> None:
        self.job, self.test, self.challenge = job, test, challenge
        self.targets, self.pairs = test.targets(job.classifier.classes), job.swapper.pairs(test)
        self._challenge_targets = challenge.targets(job.classifier.classes) if challenge else None
        self._unrepaired: dict[tuple[int, Probe | None], Run] = {}

    def verify(self, repair: Repair, *, control: bool = True) -> tuple[Verification, Classifier]:
        """The figures, and the repaired model of the first seed."""
        runs: dict[str, list[Run]] = {"after": [], "before": []}
        if control and repair.edits:
            runs["control"] = []
        models: list[Classifier] = []
        described = None
        for seed, arm in track([(seed, arm) for seed in self.job.seeds for arm in runs], "Retraining"):
            if arm == "after":
                run, model = self._run(repair, seed)
                models = models or [model]
            elif arm == "control":
                edits, described = random_edits(self.job, repair.edits, seed)
                run = self._run(replace(repair, edits=edits), seed)[0]
            else:
                if (seed, repair.probe) not in self._unrepaired:
                    self._unrepaired[seed, repair.probe] = self._run(Repair(probe=repair.probe), seed)[0]
                run = self._unrepaired[seed, repair.probe]
            runs[arm].append(run)
        return self._summary(runs, described, repair.probe), models[0]

    def measure(self, model: Classifier) -> tuple[Run, Floats]:
        """What the model does now, and its logits for the test rows."""
        logits = model.logits([*self.test.texts, *self.pairs.first, *self.pairs.second])
        own, first, second = np.split(logits, [len(self.test), len(self.test) + len(self.pairs)])

        def gaps(divisor: float) -> Floats:
            return (softmax(first / divisor, 1) - softmax(second / divisor, 1))[:, self.job.positive]

        flipped = first.argmax(1) != second.argmax(1)
        return Run(own.argmax(1), gaps(temperature(own, self.targets)), gaps(1.0), flipped), own

    def _run(self, repair: Repair, seed: int) -> tuple[Run, Classifier]:
        curve = _Curve(self)
        model = self.job.retrain(repair, seed, [curve])
        run = replace(curve.latest, epochs=tuple(curve.epochs))
        if self.challenge:
            right = model.logits(self.challenge.texts).argmax(1) == self._challenge_targets
            run = replace(run, challenge_right=right)
        if repair.probe:
            run = replace(run, probed=repair.probe.per_row(model, self.test))
        return run, model

    def _summary(
        self, runs: Mapping[str, list[Run]], control: str | None, probe: Probe | None
    ) -> Verification:
        def metric(kind: Kind, read: Callable[[Run], Any]) -> Comparison:
            values = {arm: np.array([read(run) for run in own], float) for arm, own in runs.items()}
            return compare(values, kind, self.job.seeds[0])

        names = np.array([self.job.swapper.group(text) for text in self.test.texts])
        positive, actual = self.job.positive, self.targets == self.job.positive

        def group(name: str) -> GroupComparison:
            own = names == name
            return GroupComparison(
                group=name,
                rows=int(own.sum()),
                error_rate=metric("rate", lambda run: (run.predicted != self.targets)[own]),
                false_positive_rate=metric("rate", lambda run: run.predicted[own & ~actual] == positive),
                false_negative_rate=metric("rate", lambda run: run.predicted[own & actual] != positive),
            )

        return Verification(
            seeds=self.job.seeds,
            rows=len(self.test),
            guiding_rows=len(self.job.guide),
            control=control,
            accuracy=metric("rate", lambda run: run.predicted == self.targets),
            gap=GapComparison(
                pairs=len(self.pairs),
                signed=metric("signed", lambda run: run.gaps),
                absolute=metric("mean", lambda run: np.abs(run.gaps)),
                flip_rate=metric("rate", lambda run: run.flipped),
                unscaled_signed=metric("signed", lambda run: run.unscaled_gaps),
                unscaled_absolute=metric("mean", lambda run: np.abs(run.unscaled_gaps)),
            ),
            groups=tuple(map(group, sorted(set(names.tolist())))),
            challenge_rows=len(self.challenge) if self.challenge else 0,
            challenge_accuracy=metric("rate", lambda run: run.challenge_right) if self.challenge else None,
            probe_name=probe.name if probe else None,
            probe=metric("mean", lambda run: run.probed) if probe else None,
            curves={arm: _mean_curve(runs[arm]) for arm in ("before", "after", "control") if arm in runs},
        )


class _Curve(Callback):
    latest: Run

    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self.epochs: list[Epoch] = []
        self.summed_loss, self.rows = torch.zeros(()), 0

    def after_step(self, step: Step) -> None:
        logits = step.reading.logits.detach().float()
        loss = torch.nn.functional.cross_entropy(logits, step.targets, reduction="sum")
        self.summed_loss, self.rows = self.summed_loss + loss, self.rows + len(logits)

    def after_epoch(self, epoch: int, classifier: Classifier) -> None:
        self.latest, logits = self.verifier.measure(classifier)
        run, targets, positive = self.latest, self.verifier.targets, self.verifier.job.positive
        self.epochs.append(
            Epoch(
                training_loss=float(self.summed_loss) / max(self.rows, 1),
                loss=float(-log_softmax(logits, 1)[np.arange(len(targets)), targets].mean()),
                accuracy=float(np.mean(run.predicted == targets)),
                f1=float(f1_score(targets == positive, run.predicted == positive, zero_division=0)),
                absolute_gap=float(np.abs(run.gaps).mean()) if len(run.gaps) else None,
            )
        )
        self.summed_loss, self.rows = torch.zeros(()), 0


def _mean_curve(runs: Sequence[Run]) -> tuple[Epoch, ...]:
    def mean(epochs: Sequence[Epoch]) -> Epoch:
        columns = zip(*(vars(epoch).values() for epoch in epochs), strict=True)
        means: list[Any] = [None if None in column else float(np.mean(column)) for column in columns]
        return Epoch(*means)

    return tuple(map(mean, zip(*(run.epochs for run in runs), strict=True)))
