"""The shortcuts in a training set: words that give the label away, partial inputs, and the data map."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from humor_audit import processes
from humor_audit.audit.results import Stored
from humor_audit.bias.baselines import Baseline, answer_from_parts
from humor_audit.bias.gap import MIN_PAIRS
from humor_audit.bias.giveaways import Giveaway, find_giveaways
from humor_audit.bias.parts import WHOLE
from humor_audit.data.columns import Columns, unrated
from humor_audit.data.examples import Examples, load_examples, load_held_out, shown
from humor_audit.data.writing import Changes, suffix_of, write_table
from humor_audit.errors import InputError
from humor_audit.models.data_map import DATA_MAP_FILE, REGIONS, DataMap, stored_map
from humor_audit.models.recipe import RECIPE_FILE, Recipe
from humor_audit.models.training import classes_of, draw_shots
from humor_audit.storage import PathLike, check_output_file

ARTIFACTS_SCHEMA = 1
MOST_POINTS = 3000


@dataclass(frozen=True)
class Region:
    name: str
    rows: int
    confidence: tuple[float, ...]
    variability: tuple[float, ...]
    """These two are of a seeded sample of the rows, for a plot. The model's folder has them all."""


@dataclass(frozen=True)
class MappedRow:
    row: int
    text: str
    label: str
    confidence: float
    variability: float
    correctness: float


@dataclass(frozen=True)
class MapSummary:
    epochs: int
    regions: tuple[Region, ...]
    hardest: tuple[MappedRow, ...]


@dataclass(frozen=True, kw_only=True)
class ArtifactReport(Stored):
    written_by = "`humor-audit artifacts --json`"
    schema: int = ARTIFACTS_SCHEMA
    kind: str = "artifacts"
    verdict: str
    train: str
    test: str | None
    base_model: str | None
    """What the baselines fine-tune. None for a bag of words."""
    seed: int
    rows: int
    judged_rows: int
    majority: float
    """The share of the commonest label among the judged rows."""
    baselines: tuple[Baseline, ...]
    giveaway_count: int
    giveaways: tuple[Giveaway, ...]
    """The strongest for each label and column."""
    data_map: MapSummary | None
    notes: tuple[str, ...] = ()


def artifacts(
    train: Any,
    test: Any = None,
    *,
    model: PathLike | None = None,
    recipe: Recipe | None = None,
    hard_rows: PathLike | None = None,
    columns: Columns | None = None,
    top: int = 10,
    seed: int = 0,
    device: str | None = None,
) -> ArtifactReport:
    """Find the shortcuts in `train`. The baselines are bags of words, or are fine-tuned by `recipe`.

    Args:
        model: A folder that `train` wrote from these rows, for its data map.
        hard_rows: Where to write the rows of `test` that the best partial input gets wrong: a challenge set.
    """
    training = load_examples(train, unrated(columns))
    held_out = None if test is None else load_held_out(test, columns)
    if hard_rows:
        _check_hard_rows(hard_rows, training, held_out)
    mapped = None if model is None else _summary(*_map_of(model, training), top, seed)
    answers = answer_from_parts(training, held_out, recipe, seed, device)
    baselines, found = answers.baselines(seed), find_giveaways(training)
    best = max((own for own in baselines if own.part != WHOLE), key=lambda own: own.accuracy.value or 0.0)

    notes = [f"Rows left out for lack of a label or a text: {training.left_out:,}."] * bool(training.left_out)
    notes.append(
        "A word or a part can also be fair evidence for the label. Whether it is depends on the task."
    )
    if mapped is None:
        notes.append("For the data map, pass a folder that `humor-audit train` wrote with --model.")
    if hard_rows and held_out:
        wrong = held_out.rows[~answers.by_part[best.part]]
        _write_rows(held_out, set(wrong.tolist()), hard_rows)
        advice = (
            "Pass it to `humor-audit debias` as --challenge."
            if len(wrong) >= MIN_PAIRS
            else f"A challenge set needs {MIN_PAIRS}, so add test rows."
        )
        notes.append(
            f"{hard_rows} has the {len(wrong):,} test rows that the {best.part} alone gets wrong. {advice}"
        )
    majority, judged = float(answers.by_majority.mean()), len(answers.by_majority)
    return ArtifactReport(
        verdict=_verdict(best, majority, judged, len(found)),
        train=training.table.name,
        test=held_out.table.name if held_out else None,
        base_model=recipe.base_model if recipe else None,
        seed=seed,
        rows=len(training),
        judged_rows=judged,
        majority=majority,
        baselines=baselines,
        giveaway_count=len(found),
        giveaways=_strongest(found, classes_of(training), top),
        data_map=mapped,
        notes=tuple(notes),
    )


def _check_hard_rows(path: PathLike, train: Examples, test: Examples | None) -> None:
    if test is None:
        raise InputError("--hard-rows writes rows of the test file. Name that with --test.")
    if Path(path).suffix.lower() != suffix_of(test.table).lower():
        raise InputError(f"{path} gets the test file's format, so end its name with {suffix_of(test.table)}.")
    check_output_file(path, [train.table.path, test.table.path])


def _write_rows(examples: Examples, rows: set[int], path: PathLike) -> None:
    if processes.rank() == 0:
        others = set(range(len(examples.table.frame))) - rows
        write_table(examples.table, Changes(changed={}, removed=others, added=[]), path)


def _map_of(model: PathLike, training: Examples) -> tuple[DataMap, Examples]:
    if not all((Path(model) / name).is_file() for name in (DATA_MAP_FILE, RECIPE_FILE)):
        raise InputError(f"{model} has no data map. Name a folder that `humor-audit train` wrote.")
    examples = draw_shots(training, Recipe.load(Path(model) / RECIPE_FILE))
    found = stored_map(model, examples)
    if found is None:
        raise InputError(
            f"{model} was not trained on {training.table.name} as it is now, so its data map does not fit. "
            "Name the file and columns that it was trained on, or train again."
        )
    return found, examples


def _summary(found: DataMap, examples: Examples, top: int, seed: int) -> MapSummary:
    names = np.array(found.regions)
    drawn = np.sort(np.random.default_rng(seed).permutation(len(names))[:MOST_POINTS])

    def region(name: str) -> Region:
        own = drawn[names[drawn] == name]
        points = (tuple(values[own].tolist()) for values in (found.confidence, found.variability))
        return Region(name, int(np.sum(names == name)), *points)

    hardest = (
        MappedRow(
            int(found.rows[at]),
            shown(examples.texts[at]),
            examples.labels[at],
            *(float(values[at]) for values in (found.confidence, found.variability, found.correctness)),
        )
        for at in found.ranked("hard")[:top]
    )
    return MapSummary(found.epochs, tuple(map(region, REGIONS)), tuple(hardest))


def _strongest(found: Sequence[Giveaway], classes: Sequence[str], top: int) -> tuple[Giveaway, ...]:
    listed: Counter[tuple[str, str]] = Counter()
    kept = []
    for giveaway in found:
        listed[giveaway.column, giveaway.label] += 1
        if listed[giveaway.column, giveaway.label] <= top:
            kept.append(giveaway)
    return tuple(sorted(kept, key=lambda own: (own.column, classes.index(own.label))))


def _verdict(best: Baseline, majority: float, judged: int, giveaways: int) -> str:
    words = f"Words and phrases that give a label away: {giveaways:,}."
    if judged < MIN_PAIRS:
        return f"Not enough evidence: {judged} rows judged the baselines, and it takes {MIN_PAIRS}. {words}"
    against = f"{best.accuracy.value:.1%} of rows right, against {majority:.1%} for the commonest label"
    if (best.lead.low or 0.0) > 0:
        return f"The {best.part} alone gets {against}. {words}"
    return f"No partial input clearly tells the label. The {best.part} does best, with {against}. {words}"
