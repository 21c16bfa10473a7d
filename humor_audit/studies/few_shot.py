"""Prompting against fine-tuning, by the number of training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from humor_audit.bias import intervals
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.quality import f1_of
from humor_audit.data.examples import Floats, Integers, load_examples
from humor_audit.models.recipe import Recipe
from humor_audit.studies.lab import PREDICTION_COST, Lab, Study, StudyReport, Trial, content

METHODS = ("prompt", "finetune")
SHOTS = (16, 32, 64, 128, None)


@dataclass(frozen=True)
class Score:
    """Means over seeds. Intervals cover the choice of rows and of seeds."""

    split: str
    """`test` or `dev`."""
    shots: int | None
    """Rows of each class; None for all rows."""
    method: str
    f1: Estimate
    accuracy: Estimate
    f1_by_seed: tuple[float, ...]
    accuracy_by_seed: tuple[float, ...]
    f1_sd: float | None


@dataclass(frozen=True)
class Lead:
    shots: int | None
    f1: Estimate
    """Prompting minus fine-tuning, on the test rows."""


@dataclass(frozen=True, kw_only=True)
class FewShotReport(StudyReport):
    kind: str = "few-shot study"
    scores: tuple[Score, ...]
    leads: tuple[Lead, ...]


def size_name(shots: int | None) -> str:
    return "all rows" if shots is None else f"{shots}-shot"


def few_shot_study(
    lab: Lab, shots: Sequence[int | None] = SHOTS, methods: Sequence[str] = METHODS, dev: Any = None
) -> Study[FewShotReport]:
    """`dev` holds further rows to measure on, so that settings can be chosen without the test rows."""
    lab.check_methods(methods)
    splits = {"test": lab.test} | ({} if dev is None else {"dev": load_examples(dev, lab.unrated)})
    targets = {split: rows.targets(lab.classes) for split, rows in splits.items()}

    def predict(recipe: Recipe) -> dict[str, list[int]]:
        model = lab.trained(recipe)
        return {split: model.logits(rows.texts).argmax(1).tolist() for split, rows in splits.items()}

    def trial(recipe: Recipe) -> Trial:
        passes = lab.passes(recipe) + PREDICTION_COST * sum(map(len, splits.values()))
        return Trial("few-shot", [recipe, *map(content, splits.values())], passes, partial(predict, recipe))

    cells = {
        (size, method): [trial(lab.settled(shots=size, method=method, seed=seed)) for seed in lab.seeds]
        for size in shots
        for method in methods
    }

    def metric(split: str, size: int | None, method: str, name: str) -> Callable[[Integers], Floats]:
        """From positions of rows, with any leading axes, to the metric of each seed on the last axis."""
        runs, truth = np.array([lab.result(run)[split] for run in cells[size, method]]), targets[split]
        if name == "accuracy":
            return lambda rows: np.stack([right[rows].mean(-1) for right in runs == truth], -1)
        actual, calls = (truth == lab.positive).astype(np.int8), (runs == lab.positive).astype(np.int8)
        return lambda rows: np.stack([f1_of(called[rows], actual[rows], -1) for called in calls], -1)

    def score(split: str, size: int | None, method: str) -> Score:
        f1, accuracy = (metric(split, size, method, name) for name in ("f1", "accuracy"))
        rows = np.arange(len(splits[split]))
        return Score(
            split=split,
            shots=size,
            method=method,
            f1=_estimate([f1], len(rows), lab.seeds),
            accuracy=_estimate([accuracy], len(rows), lab.seeds),
            f1_by_seed=tuple(f1(rows).tolist()),
            accuracy_by_seed=tuple(accuracy(rows).tolist()),
            f1_sd=float(f1(rows).std(ddof=1)) if len(lab.seeds) > 1 else None,
        )

    def lead(size: int | None) -> Lead:
        sides = [metric("test", size, method, "f1") for method in METHODS]
        return Lead(size, _estimate(sides, len(lab.test), lab.seeds, np.subtract))

    def summarise() -> FewShotReport:
        scores = tuple(score(split, *cell) for split in splits for cell in cells)
        leads = tuple(map(lead, dict.fromkeys(shots))) if set(methods) == set(METHODS) else ()
        return FewShotReport(verdict=_verdict(scores, leads), setting=lab.setting, scores=scores, leads=leads)

    return Study(lab, [run for runs in cells.values() for run in runs], summarise)


def _verdict(scores: Sequence[Score], leads: Sequence[Lead]) -> str:
    best = max((score for score in scores if score.split == "test"), key=lambda score: score.f1.value or 0)
    sentences = [f"The highest mean F1 is {best.f1.value:.3f} ({best.method}, {size_name(best.shots)})."]
    sizes: dict[str, list[str]] = {}
    for lead in leads:
        winner = "Prompting" if (lead.f1.value or 0) > 0 else "Fine-tuning"
        sizes.setdefault(winner if lead.f1.excludes_zero else "Neither", []).append(size_name(lead.shots))
    sentences += [f"{who} is ahead beyond noise at: {', '.join(own)}." for who, own in sizes.items()]
    return " ".join(sentences)


def _estimate(
    metrics: Sequence[Callable[[Integers], Floats]],
    rows: int,
    seeds: Sequence[int],
    combine: Callable[..., Floats] = np.positive,
) -> Estimate:
    """Bootstrap rows and seeds. F1 is no mean over rows, so each seed's is taken anew for each draw."""

    def statistic(drawn_rows: Floats, drawn_seeds: Floats | None = None, *, axis: int) -> Floats:
        by_seed = combine(*(metric(drawn_rows.astype(int)) for metric in metrics))
        drawn = by_seed if drawn_seeds is None else np.take_along_axis(by_seed, drawn_seeds.astype(int), -1)
        return drawn.mean(axis)

    samples = [np.arange(rows), np.arange(len(seeds))][: 1 + (len(seeds) > 1)]
    return intervals.bootstrap(statistic, *samples, seed=seeds[0], paired=False)
