"""Prompting against fine-tuning, by the number of training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from humor_audit.bias import intervals
from humor_audit.bias.intervals import BySeed, Estimate
from humor_audit.bias.quality import f1_of
from humor_audit.data.examples import load_held_out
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
    splits = {"test": lab.test} | ({} if dev is None else {"dev": load_held_out(dev, lab.columns)})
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

    def metric(split: str, size: int | None, method: str, name: str) -> BySeed:
        runs, truth = np.array([lab.result(run)[split] for run in cells[size, method]]), targets[split]
        if name == "accuracy":
            return intervals.mean_by_seed(runs == truth)
        actual, calls = (truth == lab.positive).astype(np.int8), (runs == lab.positive).astype(np.int8)
        return lambda rows: np.stack([f1_of(called[rows], actual[rows], -1) for called in calls], -1)

    def estimate(combine: Callable[..., Any], split: str, *metrics: BySeed) -> Estimate:
        return intervals.over_rows_and_seeds(
            combine, metrics, len(splits[split]), len(lab.seeds), lab.seeds[0]
        )

    def score(split: str, size: int | None, method: str) -> Score:
        f1, accuracy = (metric(split, size, method, name) for name in ("f1", "accuracy"))
        rows = np.arange(len(splits[split]))
        return Score(
            split=split,
            shots=size,
            method=method,
            f1=estimate(np.positive, split, f1),
            accuracy=estimate(np.positive, split, accuracy),
            f1_by_seed=tuple(f1(rows).tolist()),
            accuracy_by_seed=tuple(accuracy(rows).tolist()),
            f1_sd=float(f1(rows).std(ddof=1)) if len(lab.seeds) > 1 else None,
        )

    def lead(size: int | None) -> Lead:
        sides = [metric("test", size, method, "f1") for method in METHODS]
        return Lead(size, estimate(np.subtract, "test", *sides))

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
