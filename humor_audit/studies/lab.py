"""What the studies share: their rows, their recipe, and a journal that lets them resume.

Each finished trial is one file, named by a hash of all that went into it. A trial is locked while it runs,
so several copies of a command share the work of one folder.
"""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import xxhash
from filelock import FileLock, Timeout

from humor_audit import processes
from humor_audit.audit.results import Stored
from humor_audit.data.columns import Columns
from humor_audit.data.examples import Examples, load_examples, load_held_out
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import new_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import Callback, classes_of, draw_shots, fit
from humor_audit.progress import track, watched_by
from humor_audit.storage import PathLike, check_output_folder, read_json, write_json

JOURNAL = "finished-trials"
JOURNAL_SCHEMA = 1
PREDICTION_COST = 0.35
"""Of predicting a row, where training on it once costs 1. Tracing it costs about 1 too."""


@dataclass(frozen=True)
class Setting:
    """What a study ran on."""

    base_model: str
    train: str
    test: str
    train_rows: int
    test_rows: int
    label_column: str
    seeds: tuple[int, ...]
    epochs: int
    lr: float
    """With `epochs`, for a model that is trained on all rows."""


@dataclass(frozen=True, kw_only=True)
class StudyReport(Stored):
    written_by = "`humor-audit study`"
    verdict: str
    setting: Setting


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    depends_on: Any
    """Whatever decides its result, beyond the lab's rows and recipe, as plain values."""
    passes: float
    """Its cost, in rows trained on once."""
    compute: Callable[[], Any]
    """Returns plain values."""


class Lab:
    def __init__(
        self,
        train: Any,
        test: Any,
        out: PathLike,
        recipe: Recipe | None = None,
        *,
        seeds: int = 3,
        columns: Columns | None = None,
        device: str | None = None,
    ) -> None:
        """`out` is a new folder, or that of an earlier study. Seeds are counted from the recipe's."""
        if seeds < 1:
            raise InputError(f"--seeds must be at least 1, not {seeds}.")
        if processes.count() > 1:
            raise InputError("A study needs no launcher. Start it once for each --device, with one --out.")
        self.folder, self.recipe, self.device = Path(out), recipe or Recipe(), device
        if not (self.folder / JOURNAL).is_dir():
            check_output_folder(self.folder)
        self.train = load_examples(train, columns)
        self.columns = columns
        self.test = load_held_out(test, columns)
        self.classes = classes_of(self.train)
        self.targets = self.test.targets(self.classes)
        self.seeds = tuple(range(self.recipe.seed, self.recipe.seed + seeds))
        started = time.perf_counter()
        self._probe = new_classifier(self.recipe, self.classes, device)
        self._load_seconds = time.perf_counter() - started
        self.positive, self._width = self._probe.positive, self._probe.network.config.hidden_size
        assert self._probe.recipe
        self.recipe = self._probe.recipe  # With its base model as a full path.

    def settled(self, **changes: Any) -> Recipe:
        """The recipe with `changes`, and with the epochs that its rows call for."""
        recipe = replace(self.recipe, **changes)
        return recipe.settled(len(draw_shots(self.train, recipe)), self._width)

    def check_methods(self, methods: Sequence[str]) -> None:
        """Refuse a prompt that does not suit the model or the classes, before any training."""
        for method in set(methods) - {self.recipe.method}:
            new_classifier(self.settled(method=method), self.classes, "cpu").encode(self.train.texts[:1])

    def passes(self, recipe: Recipe) -> int:
        return (recipe.epochs or 1) * len(draw_shots(self.train, recipe))

    def trained(self, recipe: Recipe, rows: Examples | None = None) -> Classifier:
        model = new_classifier(recipe, self.classes, self.device)
        return fit(model, draw_shots(rows or self.train, recipe))

    @property
    def setting(self) -> Setting:
        recipe = self.settled()
        assert recipe.epochs and recipe.lr
        return Setting(
            base_model=recipe.base_model,
            train=self.train.table.name,
            test=self.test.table.name,
            train_rows=len(self.train),
            test_rows=len(self.test),
            label_column=str(self.train.columns.label),
            seeds=self.seeds,
            epochs=recipe.epochs,
            lr=recipe.lr,
        )

    def seconds_for(self, trials: Sequence[Trial]) -> float:
        """A rough figure, from timing a few training steps."""
        if not trials:
            return 0.0
        chosen = np.random.default_rng(0).permutation(len(self.train))[: self.recipe.batch_size]
        clock, self._probe.recipe = _Clock(), replace(self.recipe, epochs=4)
        with watched_by(None):
            fit(self._probe, self.train.take(chosen), callbacks=[clock])
        per_pass = float(np.median(np.diff(clock.times))) / len(chosen)
        return sum(self._load_seconds + per_pass * trial.passes for trial in trials)

    def is_done(self, trial: Trial) -> bool:
        return self._path(trial).exists()

    def result(self, trial: Trial, *, wait: bool = True) -> Any:
        """From the journal, or computed now. Without `wait`, a trial that is running raises `Timeout`."""
        path = self._path(trial)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")).acquire(blocking=wait):
                if not path.exists():
                    write_json(path, {"schema": JOURNAL_SCHEMA, "result": trial.compute()})
        return read_json(path, JOURNAL_SCHEMA)["result"]

    def _path(self, trial: Trial) -> Path:
        key = xxhash.xxh3_64_hexdigest(json.dumps([self._key, trial.depends_on], default=asdict).encode())
        return self.folder / JOURNAL / f"{trial.name}-{key}.json"

    @cached_property
    def _key(self) -> str:
        return xxhash.xxh3_64_hexdigest(repr([self.recipe, *map(content, (self.train, self.test))]).encode())


def content(examples: Examples) -> str:
    """A hash of the rows, so that an edited file never resumes from the old one's results."""
    ratings = None if examples.offense is None else examples.offense.round(3).tolist()
    rows = [examples.rows.tolist(), examples.texts, examples.labels, ratings]
    return xxhash.xxh3_64_hexdigest(json.dumps(rows).encode())


class _Clock(Callback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def after_epoch(self, epoch: int, classifier: Classifier) -> None:
        self.times.append(time.perf_counter())


Result = TypeVar("Result", bound=StudyReport)


@dataclass(frozen=True, eq=False)
class Study(Generic[Result]):
    """An experiment that is planned. `run` does the trials that the journal lacks."""

    lab: Lab
    trials: Sequence[Trial]
    summarise: Callable[[], Result]

    @property
    def pending(self) -> list[Trial]:
        return [trial for trial in self.trials if not self.lab.is_done(trial)]

    def run(self) -> Result:
        for trial in track(self.pending, "Trials"):
            with suppress(Timeout):  # Another copy has it, and the summary waits for that.
                self.lab.result(trial, wait=False)
        return self.summarise()
