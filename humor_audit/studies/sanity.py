"""Do influence scores predict retraining? For each of some test rows, drop training rows and retrain."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from humor_audit.bias import intervals
from humor_audit.bias.intervals import Estimate
from humor_audit.data.examples import Floats, Integers
from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement, log_odds
from humor_audit.influence.tracer import Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.studies.lab import Lab, Study, StudyReport, Trial

GROUPS = ("positive", "negative", "nearest zero", "random", "most positive", "most negative")
"""The first four are the thesis's, whose positive and negative rows are drawn at random."""
THESIS_ORDER = ("positive", "random", "nearest zero", "negative")
"""From the largest fall to the largest rise."""


@dataclass(frozen=True)
class Removal:
    """Means over the test rows, each against the model of the same seed that kept all rows."""

    group: str
    probability: Estimate
    """The change in the probability of the right class."""
    log_odds: Estimate
    against_random: Estimate | None
    """The change in probability, minus that from dropping random rows."""
    same_label: float
    """The share of the dropped rows that have the test row's label."""


@dataclass(frozen=True, kw_only=True)
class SanityReport(StudyReport):
    kind: str = "sanity study"
    queries: int
    dropped: int
    method: str
    probability_before: float
    removals: tuple[Removal, ...]


def rows_to_drop(scores: Floats, group: str, count: int, generator: np.random.Generator) -> Integers:
    if group == "random":
        return generator.permutation(len(scores))[:count]
    if group == "nearest zero":
        return np.argsort(np.abs(scores), kind="stable")[:count]
    signed = scores if group.endswith("positive") else -scores
    ranked = np.argsort(-signed, kind="stable")
    # If too few rows have the sign, the next ones fill up the set, so that all sets are the same size.
    pool = count if group.startswith("most") else max(count, int((signed > 0).sum()))
    return generator.permutation(ranked[:pool])[:count]


def sanity_study(
    lab: Lab, queries: int = 50, share: float = 0.1, method: str | None = None
) -> Study[SanityReport]:
    """Each retraining drops `share` of all rows. The test rows take the seeds in turn."""
    count, first = round(share * len(lab.train)), lab.seeds[0]
    if queries < 1 or not 0 < count <= len(lab.train) / 2:
        raise InputError("The check needs a test row, and a --share from one training row to half of them.")
    chosen = np.random.default_rng(first).permutation(len(lab.test))[:queries]
    texts, targets, recipe = lab.test.take(chosen).texts, lab.targets[chosen], lab.settled()
    seeds = [lab.seeds[query % len(lab.seeds)] for query in range(len(chosen))]
    passes, basis = lab.passes(recipe), [recipe, len(chosen), method]

    def margins(model: Classifier) -> list[float]:
        return log_odds(torch.from_numpy(model.logits(texts)), torch.from_numpy(targets)).tolist()

    def keep_all(seed: int) -> dict[str, Any]:
        model = lab.trained(lab.settled(seed=seed))
        if seed != first:
            return {"margins": margins(model)}
        with tempfile.TemporaryDirectory() as scratch:
            tracer = Tracer(model, lab.train, method=method, cache_dir=scratch)
            scores = tracer.scores(Measurement(texts, targets))
        return {"margins": margins(model), "scores": scores.tolist(), "method": tracer.method}

    whole = {seed: Trial("whole", [basis, seed], passes, partial(keep_all, seed)) for seed in seeds}
    traced = cache(lambda: lab.result(whole[first]))

    def drop(query: int, group: str) -> dict[str, float]:
        generator = np.random.default_rng([first, query, GROUPS.index(group)])
        dropped = rows_to_drop(np.array(traced()["scores"][query]), group, count, generator)
        kept = lab.train.take(np.setdiff1d(np.arange(len(lab.train)), dropped))
        return {
            "margin": margins(lab.trained(lab.settled(seed=seeds[query]), kept))[query],
            "same_label": float(np.mean(lab.train.take(dropped).targets(lab.classes) == targets[query])),
        }

    drops = {
        (query, group): Trial(
            "sanity", [basis, count, query, group, seed], passes * (1 - share), partial(drop, query, group)
        )
        for query, seed in enumerate(seeds)
        for group in GROUPS
    }

    def summarise() -> SanityReport:
        kept_all = {seed: lab.result(trial)["margins"] for seed, trial in whole.items()}
        before = np.array([kept_all[seed][query] for query, seed in enumerate(seeds)])
        runs = {group: [lab.result(drops[query, group]) for query in range(len(seeds))] for group in GROUPS}
        after = {group: np.array([run["margin"] for run in own]) for group, own in runs.items()}
        removals = tuple(
            Removal(
                group=group,
                probability=intervals.mean(expit(own) - expit(before), first),
                log_odds=intervals.mean(own - before, first),
                against_random=None
                if group == "random"
                else intervals.mean(expit(own) - expit(after["random"]), first),
                same_label=float(np.mean([run["same_label"] for run in runs[group]])),
            )
            for group, own in after.items()
        )
        return SanityReport(
            verdict=_verdict(removals),
            setting=lab.setting,
            queries=len(chosen),
            dropped=count,
            method=traced()["method"],
            probability_before=float(expit(before).mean()),
            removals=removals,
        )

    return Study(lab, [*whole.values(), *drops.values()], summarise)


def _verdict(removals: Sequence[Removal]) -> str:
    change = {removal.group: 100 * (removal.probability.value or 0) for removal in removals}
    order = tuple(sorted(THESIS_ORDER, key=change.__getitem__))
    agreement = (
        "as in the thesis" if order == THESIS_ORDER else f"where the thesis has {', '.join(THESIS_ORDER)}"
    )
    return (
        f"Dropping the most positive rows moves the probability of the right class by "
        f"{change['most positive']:+.1f} points, and dropping random rows by {change['random']:+.1f}. "
        f"From fall to rise the thesis's groups come in the order {', '.join(order)}, {agreement}."
    )
