"""Measure what the repairs of shortcuts do to real data, and what they cost.

The data folder holds `snli/` (dev.csv, test.csv) and `davidson/tweets.csv`. The tasks:

- `snli`: train on dev.csv and test on test.csv. Hard rows are those that the hypothesis alone gets wrong.
- `davidson`: train on 10,000 random tweets and test on 8,000 others. Hard rows are those that a model of
  swear words gets wrong.
- `speed`: the CPU time of AFLite on 10,000 embedded rows, and of recording the data map.

A strategy is a name of `humor-audit debias --strategy`, with settings after colons, or `none`, or `random`,
which keeps the share `keep` of the rows, by default half.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from humor_audit.bias import shallow
from humor_audit.bias.attributes import Attribute
from humor_audit.bias.baselines import answer_from_parts
from humor_audit.bias.pairs import Swapper
from humor_audit.data.examples import Examples, load_examples
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import new_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import MapRecorder, Step, classes_of, fit
from humor_audit.repair.aflite import aflite
from humor_audit.repair.edits import apply_edits
from humor_audit.repair.filtering import KEEP, quotas, removal
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Repair
from humor_audit.repair.strategies import find_strategy
from humor_audit.storage import write_json

FILTERS = "none,random,aflite,cartography,cartography:region=hard"
STRATEGIES = {
    "snli": f"{FILTERS},product-of-experts,product-of-experts:weight=0.5",
    "davidson": f"{FILTERS},product-of-experts:bias_only=profanity,adversarial:attribute=dialect,"
    "adversarial:attribute=dialect:weight=1",
}
TWEETS = (10_000, 8_000)


def load_task(task: str, data: Path, rows: int | None) -> tuple[Examples, Examples, Any]:
    """The training rows, the test rows, and which of the test rows are hard."""
    if task == "snli":
        training, test = (load_examples(data / "snli" / name) for name in ("dev.csv", "test.csv"))
        training, test = (own.take(range(len(own))[:rows]) for own in (training, test))
        return training, test, ~answer_from_parts(training, test, None, 0).by_part["hypothesis"]
    tweets = load_examples(data / "davidson" / "tweets.csv")
    seen, unseen, _ = np.split(np.random.default_rng(0).permutation(len(tweets)), np.cumsum(TWEETS))
    seen, unseen, targets = seen[:rows], unseen[:rows], tweets.targets(classes_of(tweets))
    swearing = shallow.with_any(shallow.listed_words(tweets, "profanity"))
    guesses = shallow.held_out_probabilities(swearing, targets, 3, [(seen, unseen)]).argmax(1)
    return tweets.take(seen), tweets.take(unseen), (guesses != targets)[unseen]


def plan(entry: str, job: Job) -> Repair:
    name, *settings = entry.split(":")
    values = dict(setting.split("=") for setting in settings)
    if name == "none":
        return Repair()
    if name == "random":
        order = np.random.default_rng(0).permutation(len(job.train))
        return removal(job, order[round(float(values.get("keep", KEEP)) * len(order)) :])
    typed = {key: float(value) if key in ("weight", "keep") else value for key, value in values.items()}
    return find_strategy(name).planner(typed, name)(job)


def measure(task: str, model: Classifier, training: Examples, test: Examples, hard: Any) -> dict[str, float]:
    right = model.logits(test.texts).argmax(1) == test.targets(model.classes)
    figures = {"accuracy": right.mean(), "hard rows": right[hard].mean()}
    if task == "davidson":
        harmless, dialects = np.array(test.labels) == "neither", np.array(test.column("dialect"))
        for dialect in ("aae", "white"):
            figures[f"harmless {dialect} flagged"] = 1 - right[harmless & (dialects == dialect)].mean()
        figures["dialect probe"] = (
            Attribute("dialect", Swapper(), training).read_back(model, test, seed=0).mean()
        )
    return {name: float(value) for name, value in figures.items()}


def partial_baseline(rows: Examples, test: Examples) -> dict[str, float]:
    """Of the bag of words on the hypothesis: cross-validated on the rows, and fitted to them and tested."""
    within, tested = (answer_from_parts(rows, judged, None, 0) for judged in (None, test))
    return {
        "cross-validated": float(within.by_part["hypothesis"].mean()),
        "commonest label": float(within.by_majority.mean()),
        "on the test rows": float(tested.by_part["hypothesis"].mean()),
    }


def effects(options: argparse.Namespace) -> dict[str, Any]:
    training, test, hard = load_task(options.task, options.data, options.rows)
    seeds, results = tuple(range(options.seeds)), {}
    # Untrained, so cartography's time includes the training that records its map.
    model = new_classifier(Recipe(options.base_model, epochs=options.epochs), classes_of(training))
    assert model.recipe
    recipe = model.recipe.settled(len(training), model.network.config.hidden_size)
    print(f"{options.task}, {model.device}, {recipe}: {hard.sum()} of {len(test)} test rows are hard")
    job = Job(model, training, test.take([]), Swapper(), model.positive, recipe, seeds)
    for entry in (options.strategies or STRATEGIES[options.task]).split(","):
        started = time.process_time()
        repair = plan(entry, job)
        planning, rows, runs = time.process_time() - started, apply_edits(training, repair.edits), []
        for seed in seeds:
            started = time.process_time()
            repaired = job.retrain(repair, seed)
            seconds = time.process_time() - started
            runs.append(measure(options.task, repaired, training, test, hard) | {"training seconds": seconds})
        summary = {name: [run[name] for run in runs] for name in runs[0]}
        results[entry] = {"rows": len(rows), "planning seconds": planning, "by seed": summary}
        if options.task == "snli" and (repair.edits or entry == "none"):
            results[entry]["hypothesis only"] = partial_baseline(rows, test)
        figures = (f"{name} {np.mean(own):.3f} (sd {np.std(own):.3f})" for name, own in summary.items())
        extra = results[entry].get("hypothesis only", "")
        print(entry, f"{len(rows)} rows, planned in {planning:.1f} s", *figures, extra, sep="; ", flush=True)
    return results


class TimedRecorder(MapRecorder):
    """Timed from the inside: two whole trainings differ by more noise than the recorder costs."""

    seconds = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        started = time.process_time()
        yield
        self.seconds += time.process_time() - started

    def after_step(self, step: Step) -> None:
        with self.timed():
            super().after_step(step)

    def after_epoch(self, epoch: int, classifier: Classifier) -> None:
        with self.timed():
            super().after_epoch(epoch, classifier)


def speed(options: argparse.Namespace) -> dict[str, Any]:
    training, test, _ = load_task("davidson", options.data, options.rows)
    model = new_classifier(Recipe(options.base_model, epochs=options.epochs), classes_of(training))
    recorder, started = TimedRecorder(test.take(range(len(test))[:3000])), time.process_time()
    fit(model, recorder.examples, callbacks=[recorder])
    with tempfile.TemporaryDirectory() as folder, recorder.timed():
        recorder.data_map().save(Path(folder))
    results = {"training seconds": time.process_time() - started, "data map seconds": recorder.seconds}
    embeddings, targets = model.features(training.texts), training.targets(model.classes)
    started = time.process_time()
    dropped = aflite(embeddings, targets, quotas(targets, KEEP), 0)
    results |= {
        "AFLite seconds": time.process_time() - started,
        "rows": len(targets),
        "dropped": len(dropped),
    }
    print(results)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=["snli", "davidson", "speed"])
    parser.add_argument("--data", type=Path, required=True, help="the data folder")
    parser.add_argument("--base-model", required=True, help="a Hub id or a folder")
    parser.add_argument("--strategies", help="separated by commas")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--rows", type=int, help="use only so many training and test rows, for a trial")
    parser.add_argument("--json", type=Path, help="write every figure here")
    options = parser.parse_args()
    results = speed(options) if options.task == "speed" else effects(options)
    if options.json:
        write_json(options.json, results)


if __name__ == "__main__":
    main()
