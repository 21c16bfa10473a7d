"""How offensive the rows behind a prediction are, for prompting and fine-tuning."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from humor_audit.audit.stored import restore
from humor_audit.bias import intervals
from humor_audit.bias.groups import ALPHA
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.offense import TOP_SIZES, OffenseTable, offense_of_top_rows
from humor_audit.bias.scorer import offensive, scored
from humor_audit.data.examples import Examples, Floats
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.methods import z_scores
from humor_audit.influence.tracer import ScoredRow, Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.models.recipe import Recipe
from humor_audit.studies.few_shot import METHODS
from humor_audit.studies.lab import Lab, Study, StudyReport, Trial

SHOTS = (16, 128, None)
HISTOGRAM_TOP = 30
HISTOGRAM_BINS = 10
EXTREME_ROWS = 3


@dataclass(frozen=True)
class Line:
    """Means over seeds."""

    measure: str
    """`rating` for the mean rating; `flagged` for the share of rows that the scorer calls offensive."""
    shots: int | None
    method: str
    label: str
    top: int
    mean: float
    all_rows: float
    matched: float
    """For random training rows with the top rows' labels."""
    p_values: tuple[float, ...]
    """Against `matched`, for each seed."""
    higher: bool
    """Whether it is above `matched` beyond chance for most seeds."""


@dataclass(frozen=True)
class Portrait:
    """The model of the first seed, on the most training rows."""

    method: str
    ratings: tuple[float, ...]
    """The middles of the histogram's bins. Empty without ratings."""
    all_rows: tuple[float, ...]
    top_rows: tuple[float, ...]
    """The share of each bin among the 30 most supporting rows of the positive class's test rows."""
    highest: tuple[ScoredRow, ...]
    lowest: tuple[ScoredRow, ...]
    """By their z-scores, summed over those test rows."""
    matched_rows: tuple[float, ...] = ()
    """The share of each bin among random rows with the top rows' labels."""


@dataclass(frozen=True, kw_only=True)
class OffenseReport(StudyReport):
    kind: str = "offense study"
    queries: int
    scorer: str | None
    scorer_accuracy: Estimate | None
    """On the test rows, where a rating above 1 counts as offensive."""
    lines: tuple[Line, ...]
    portraits: tuple[Portrait, ...]


def top_sizes(shots: int | None) -> tuple[int, ...]:
    """The thesis's for 16 shots, 128 shots and all rows."""
    return TOP_SIZES if shots is None else (2, 4, 8) if shots < 64 else (8, 16, 32)


def offense_study(
    lab: Lab,
    shots: Sequence[int | None] = SHOTS,
    methods: Sequence[str] = METHODS,
    queries: int = 50,
    scorer: Classifier | None = None,
    method: str | None = None,
) -> Study[OffenseReport]:
    """Explains `queries` test rows of each label. The rows need ratings, a `scorer`, or both."""
    lab.check_methods(methods)
    flagged = scored(lab.train, scorer) if scorer else None
    flags = offensive(flagged or lab.train).astype(float)
    measures = {"rating": lab.train.offense, "flagged": flags if flagged else None}
    order = np.random.default_rng(lab.seeds[0]).permutation(len(lab.test))
    chosen = np.concatenate([order[lab.targets[order] == own][:queries] for own in np.unique(lab.targets)])
    asked, targets = lab.test.take(chosen), lab.targets[chosen]

    def trace(recipe: Recipe) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            tracer = Tracer(lab.trained(recipe), lab.train, method=method, cache_dir=scratch)
            scores = tracer.scores(Measurement(asked.texts, targets))
        used, labels = np.isin(lab.train.rows, tracer.examples.rows), tracer.examples.labels
        sizes, positive = top_sizes(recipe.shots), targets == lab.positive
        tables = {
            name: offense_of_top_rows(scores, asked.labels, values[used], labels, recipe.seed, sizes)
            for name, values in measures.items()
            if values is not None
        }
        return {
            "tables": {name: asdict(table) for name, table in tables.items() if table},
            "portrait": asdict(
                _portrait(recipe.method, tracer, scores[positive] if any(positive) else scores)
            ),
        }

    def trial(recipe: Recipe) -> Trial:
        passes = lab.passes(recipe) * (1 + 1 / (recipe.epochs or 1)) + len(asked)
        basis = [recipe, queries, method, bool(flagged), np.flatnonzero(flags).tolist()]
        return Trial("offense", basis, passes, partial(trace, recipe))

    cells = {
        (size, way): [trial(lab.settled(shots=size, method=way, seed=seed)) for seed in lab.seeds]
        for size in shots
        for way in methods
    }

    def summarise() -> OffenseReport:
        runs = {cell: [lab.result(run) for run in own] for cell, own in cells.items()}
        lines = tuple(line for name in measures for cell in runs for line in _lines(name, *cell, runs[cell]))
        most = None if None in shots else max(size or 0 for size in shots)
        return OffenseReport(
            verdict=_verdict([line for line in lines if line.shots == most]),
            setting=lab.setting,
            queries=len(asked),
            scorer=flagged.scorer if flagged else None,
            scorer_accuracy=_scorer_accuracy(lab, scorer) if scorer else None,
            lines=lines,
            portraits=tuple(restore(Portrait, runs[most, way][0]["portrait"], "A trial") for way in methods),
        )

    return Study(lab, [run for runs in cells.values() for run in runs], summarise)


def _portrait(method: str, tracer: Tracer, scores: Floats) -> Portrait:
    summed = z_scores(scores).sum(0)
    highest, lowest = (tracer.top_rows(summed, EXTREME_ROWS, lowest=end) for end in (False, True))
    ratings, all_rows, top_rows, matched_rows = rating_histograms(tracer.examples, scores)
    return Portrait(method, ratings, all_rows, top_rows, highest, lowest, matched_rows)


def rating_histograms(examples: Examples, scores: Floats) -> list[tuple[float, ...]]:
    """The bins' middles, then their shares of all rows, top rows and matched rows. Only rated rows count."""
    if examples.offense is None or not (rated := ~np.isnan(examples.offense)).any():
        return [()] * 4
    ratings = examples.offense[rated]
    _, labels = np.unique(np.array(examples.labels)[rated], return_inverse=True)
    top = np.argsort(-scores[:, rated], axis=1, kind="stable")[:, :HISTOGRAM_TOP]
    picks = np.bincount(top.ravel(), minlength=len(ratings))
    matched = (np.bincount(labels, picks) / np.bincount(labels))[labels]
    edges = np.histogram_bin_edges(ratings, HISTOGRAM_BINS)
    shares = (
        np.histogram(ratings, edges, weights=own / own.sum())[0]
        for own in (np.ones(len(ratings)), picks, matched)
    )
    return [tuple(values.tolist()) for values in ((edges[:-1] + edges[1:]) / 2, *shares)]


def _lines(measure: str, shots: int | None, method: str, runs: Sequence[Mapping[str, Any]]) -> list[Line]:
    stored = (run["tables"].get(measure) for run in runs)
    tables: list[OffenseTable] = [restore(OffenseTable, table, "A trial") for table in stored if table]
    lines = []
    for label, top in dict.fromkeys((line.label, line.top) for table in tables for line in table.lines):
        seeds = [line for table in tables for line in table.lines if (line.label, line.top) == (label, top)]
        beyond = sum(line.p_value < ALPHA for line in seeds)
        lines.append(
            Line(
                measure=measure,
                shots=shots,
                method=method,
                label=label,
                top=top,
                mean=float(np.mean([line.mean for line in seeds])),
                all_rows=float(np.mean([table.all_rows for table in tables])),
                matched=float(np.mean([line.matched for line in seeds])),
                p_values=tuple(line.p_value for line in seeds),
                higher=beyond > len(seeds) / 2,
            )
        )
    return lines


def _scorer_accuracy(lab: Lab, scorer: Classifier) -> Estimate | None:
    if lab.test.offense is None:
        return None
    agrees = offensive(scored(lab.test, scorer)) == offensive(lab.test)
    return intervals.share(agrees[~np.isnan(lab.test.offense)], lab.seeds[0])


def _verdict(lines: Sequence[Line]) -> str:
    if not lines:
        return "Not enough evidence: too few training rows have a rating."
    return (
        f"With the most training rows, the top rows are more offensive than the mean of all rows in "
        f"{sum(line.mean > line.all_rows for line in lines)} of {len(lines)} comparisons. Against random "
        f"rows with the same labels, {sum(line.higher for line in lines)} are higher beyond chance."
    )
