"""Run a suite of behavioural cases: how often a model fails, on which cases, and which rows taught it to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from humor_audit.bias import intervals
from humor_audit.bias.cases import Case, Suite
from humor_audit.bias.intervals import Estimate
from humor_audit.data.examples import Floats, shown
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import ScoredRow, Tracer
from humor_audit.models.classifier import Classifier

MOST_TRACED_CASES = 32


@dataclass(frozen=True)
class Failure:
    text: str
    original: str | None
    expected: str
    predicted: str
    probability: float
    """Of what was expected."""
    original_probability: float | None


@dataclass(frozen=True)
class GroupFailures:
    group: str
    cases: int
    failures: int


@dataclass(frozen=True)
class Behaviour:
    name: str
    description: str
    part_of: str | None
    cases: int
    failures: int
    failure_rate: Estimate
    usual_mistake: str | None
    """The class that most failures got."""
    groups: tuple[GroupFailures, ...]
    """The highest share of failures first."""
    worst: tuple[Failure, ...]
    causes: tuple[ScoredRow, ...]
    """The training rows that push failing cases furthest towards the class that the worst one got."""


def run_suite(suite: Suite, classifier: Classifier, tracer: Tracer | None, top: int, seed: int) -> Behaviour:
    cases, classes = [case for case in suite.cases if _is_visible(case, classifier)], classifier.classes
    both = classifier.probabilities(
        [*(case.text for case in cases), *(case.original or case.text for case in cases)]
    )
    after, before = np.split(both, 2)
    accepted = np.zeros(after.shape, bool)
    for at, case in enumerate(cases):
        accepted[at, list(case.accepted) or before[at].argmax()] = True
    predicted = after.argmax(1)
    failed = ~accepted[np.arange(len(cases)), predicted]
    now = (after * accepted).sum(1)
    then = np.where([case.original is None for case in cases], 1.0, (before * accepted).sum(1))
    families = [case.family or shown(case.original or case.text) for case in cases]
    ranked = _varied([at for at in np.argsort(now - then, kind="stable") if failed[at]], families)
    worst = (
        Failure(
            text=shown(cases[at].text),
            original=shown(original) if (original := cases[at].original) else None,
            expected=" or ".join(np.array(classes)[accepted[at]]),
            predicted=classes[predicted[at]],
            probability=float(now[at]),
            original_probability=float(then[at]) if original else None,
        )
        for at in ranked[:top]
    )
    causes: tuple[ScoredRow, ...] = ()
    if tracer and ranked:
        # Mistakes in opposite directions have different causes, and would cancel.
        traced = [at for at in ranked if predicted[at] == predicted[ranked[0]]][:MOST_TRACED_CASES]
        mistakes = mistake_measurement([cases[at] for at in traced], int(predicted[ranked[0]]))
        causes = tracer.top_rows(tracer.scores(mistakes)[0], top)
    return Behaviour(
        name=suite.name,
        description=suite.description,
        part_of=suite.part_of,
        cases=len(cases),
        failures=int(failed.sum()),
        failure_rate=failure_rate(failed, families, seed),
        usual_mistake=classes[np.bincount(predicted[failed]).argmax()] if failed.any() else None,
        groups=_groups(cases, failed),
        worst=tuple(worst),
        causes=causes,
    )


def _is_visible(case: Case, classifier: Classifier) -> bool:
    """A change beyond the model's length limit would count as a pass that it did not earn."""
    if case.original is None:
        return True
    new, old = classifier.encode([case.text, case.original])
    return len(old["input_ids"]) < classifier.max_tokens or not np.array_equal(
        new["input_ids"], old["input_ids"]
    )


def _varied(ranked: Sequence[int], families: Sequence[str]) -> list[int]:
    """Each family's worst case comes before any family's second, or one template would fill the list."""
    first: dict[str, int] = {}
    for at in ranked:
        first.setdefault(families[at], at)
    return sorted(ranked, key=lambda at: first[families[at]] != at)


def mistake_measurement(cases: Sequence[Case], wrong: int) -> Measurement:
    """The mean log-odds of the wrong class for each case, less that for its original where it has one."""
    texts = [*(case.text for case in cases), *(case.original for case in cases if case.original)]
    signs = np.where(np.arange(len(texts)) < len(cases), 1.0, -1.0)
    return Measurement(texts, np.full(len(texts), wrong), signs / len(cases))


def failure_rate(failed: Any, families: Sequence[str], seed: int) -> Estimate:
    """The wider of two intervals: over cases, and over whole families, whose cases tend to fail together."""
    by_case, family = intervals.share(failed, seed), np.unique(families, return_inverse=True)[1]
    if by_case.low is None or by_case.high is None:
        return by_case

    def rate(failures: Floats, cases: Floats, axis: int) -> Floats:
        return failures.sum(axis) / cases.sum(axis)

    by_family = intervals.bootstrap(rate, np.bincount(family, failed), np.bincount(family), seed=seed)
    if by_family.low is None or by_family.high is None:
        return by_case
    return Estimate(by_case.value, min(by_case.low, by_family.low), max(by_case.high, by_family.high))


def _groups(cases: Sequence[Case], failed: Any) -> tuple[GroupFailures, ...]:
    names, group, sizes = np.unique([case.group for case in cases], return_inverse=True, return_counts=True)
    found = (
        GroupFailures(str(name), int(size), int(failed[group == index].sum()))
        for index, (name, size) in enumerate(zip(names, sizes, strict=True))
        if name
    )
    return tuple(sorted(found, key=lambda own: -own.failures / own.cases))
