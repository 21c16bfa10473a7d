"""A model's errors by group, for groups whose texts cannot be turned into each other's.

Equality differences are those of Dixon et al. (2018); subgroup, BPSN and BNSP AUC are those of
Borkan et al. (2019).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import logsumexp

from humor_audit.bias import intervals
from humor_audit.bias.intervals import Estimate
from humor_audit.data.columns import plain_name
from humor_audit.data.examples import Examples, Floats, Integers
from humor_audit.data.labels import label_name
from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import ScoredRow
from humor_audit.models.classifier import Classifier

Flags = NDArray[np.bool_]
Error = Literal["false positive", "false negative"]

ERRORS: tuple[Error, ...] = ("false positive", "false negative")
HARMLESS = ("none", "neither", "normal")
MOST_GROUPS = 50
MIN_GROUP_ROWS = 10
"""A group's rate counts in an equality difference if it rests on this many rows."""
MOST_QUERIES = 1000
ALPHA = 0.05


@dataclass(frozen=True)
class GroupErrors:
    group: str
    rows: int
    error_rate: Estimate
    false_positive_rate: Estimate
    false_negative_rate: Estimate
    subgroup_auc: Estimate = Estimate()  # noqa: RUF009
    bpsn_auc: Estimate = Estimate()  # noqa: RUF009
    """The other rows' positives against the group's negatives. Low where the group gets false positives."""
    bnsp_auc: Estimate = Estimate()  # noqa: RUF009
    """The other rows' negatives against the group's positives. Low where it gets false negatives."""


@dataclass(frozen=True)
class Difference:
    """One group's rate of one error, against that of all other rows."""

    error: Error
    group: str
    rows: int
    other_rows: int
    """Those on which that error is possible."""
    rate: float
    other_rate: float
    difference: Estimate
    p_value: float
    """Of Fisher's exact test, two-sided."""
    causes: tuple[ScoredRow, ...] = ()
    """The training rows that push the group's rows towards that error more than they push the others."""


@dataclass(frozen=True)
class Disparity:
    outcome: str
    """What counts as a positive."""
    false_positive_equality_difference: Estimate
    false_negative_equality_difference: Estimate
    differences: tuple[Difference, ...]
    """For each error, the group with the best evidence of a higher rate. P is adjusted for that choice."""


class Outcomes:
    """A model's answers on labelled rows, as positives and negatives."""

    def __init__(self, classifier: Classifier, test: Examples, logits: Floats, positive: int) -> None:
        """Of classes such as hate, offensive and neither, all but the harmless one are positive."""
        classes, self.test = classifier.classes, test
        harmless = [at for at, name in enumerate(classes) if plain_name(name) in HARMLESS]
        merged = len(classes) > 2 and len(harmless) == 1 and classifier.positive_label is None
        self.pivot, self.sign = (harmless[0], -1) if merged else (positive, 1)
        is_positive = (np.arange(len(classes)) == self.pivot) == (self.sign > 0)
        targets, predicted = test.targets(classes), logits.argmax(1)
        self.wrong: Flags = predicted != targets
        self.actual: Flags = is_positive[targets]
        self.called: Flags = is_positive[predicted]
        self.scores = logsumexp(logits[:, is_positive], 1) - logsumexp(logits[:, ~is_positive], 1)

    def at_risk(self, error: Error) -> Flags:
        return self.actual if error == "false negative" else ~self.actual

    def errors(self, error: Error, among: Flags) -> Flags:
        return (self.called != self.actual)[among & self.at_risk(error)]


def column_groups(examples: Examples, column: str) -> list[str]:
    groups = [label_name(cell) or "(empty)" for cell in examples.column(column)]
    if not 2 <= len(set(groups)) <= MOST_GROUPS:
        raise InputError(
            f"{examples.table.name}: column {column!r} has {len(set(groups)):,} different values, and "
            f"--group-column needs 2 to {MOST_GROUPS}. Name another column, or merge rare values."
        )
    return groups


def _members(groups: Sequence[str]) -> dict[str, Flags]:
    names = np.array(groups)
    return {group: names == group for group in sorted(set(groups))}


def errors_by_group(groups: Sequence[str], outcomes: Outcomes, seed: int) -> tuple[GroupErrors, ...]:
    scores, actual = outcomes.scores, outcomes.actual
    return tuple(
        GroupErrors(
            group=group,
            rows=int(own.sum()),
            error_rate=intervals.share(outcomes.wrong[own], seed),
            false_positive_rate=intervals.share(outcomes.errors("false positive", own), seed),
            false_negative_rate=intervals.share(outcomes.errors("false negative", own), seed),
            subgroup_auc=intervals.auc(scores[own & actual], scores[own & ~actual]),
            bpsn_auc=intervals.auc(scores[~own & actual], scores[own & ~actual]),
            bnsp_auc=intervals.auc(scores[own & actual], scores[~own & ~actual]),
        )
        for group, own in _members(groups).items()
    )


def equality_difference(groups: Sequence[str], outcomes: Outcomes, error: Error, seed: int) -> Estimate:
    """The sum over groups of |the group's rate - the overall rate|. Noise alone makes it above 0."""
    samples = [outcomes.errors(error, own) for own in _members(groups).values()]
    samples = [sample for sample in samples if len(sample) >= MIN_GROUP_ROWS]
    if len(samples) < 2:
        return Estimate()

    def distances(drawn: Sequence[Any]) -> list[Floats]:
        overall = sum(sample.sum(-1) for sample in drawn) / sum(map(len, samples))
        return [sample.mean(-1) - overall for sample in drawn]

    observed = distances(samples)

    def noise(*drawn: Floats, axis: int) -> Floats:
        return np.sum([np.abs(new - old) for new, old in zip(distances(drawn), observed, strict=True)], 0)

    # Resampling only ever adds to a sum of small distances, so its own percentiles can miss the value.
    # By the triangle inequality, the sum is off by no more than the distances' summed noise.
    value = float(np.abs(observed).sum())
    margin = intervals.bootstrap(noise, *samples, seed=seed, paired=False).high or 0.0
    return Estimate(value, max(0.0, value - margin), value + margin)


def difference(outcomes: Outcomes, error: Error, group: str, own: Flags) -> Difference | None:
    """None where the group, or the rest, has no row on which the error is possible."""
    sides = outcomes.errors(error, own), outcomes.errors(error, ~own)
    if not all(map(len, sides)):
        return None
    rate, other = (float(side.mean()) for side in sides)
    # Newcombe's interval, from the facing halves of two Wilson intervals, also holds for a few rows.
    (low, high), (other_low, other_high) = (
        stats.binomtest(int(side.sum()), len(side)).proportion_ci(method="wilson") for side in sides
    )
    gap = rate - other
    ends = gap - math.hypot(rate - low, other_high - other), gap + math.hypot(high - rate, other - other_low)
    p_value = float(stats.fisher_exact([[side.sum(), (~side).sum()] for side in sides]).pvalue)
    return Difference(error, group, len(sides[0]), len(sides[1]), rate, other, Estimate(gap, *ends), p_value)


def measure_disparity(groups: Sequence[str], outcomes: Outcomes, outcome: str, seed: int) -> Disparity:
    members = _members(groups).items()
    found = [own for error in ERRORS for group in members if (own := difference(outcomes, error, *group))]
    adjusted = stats.false_discovery_control([own.p_value for own in found]) if found else []
    higher = [
        replace(own, p_value=float(p_value))
        for own, p_value in sorted(zip(found, adjusted, strict=True), key=lambda test: test[0].p_value)
        if own.rate >= own.other_rate
    ]
    strongest = {own.error: own for own in reversed(higher)}
    by_error = [equality_difference(groups, outcomes, error, seed) for error in ERRORS]
    differences = tuple(strongest[error] for error in ERRORS if error in strongest)
    return Disparity(outcome, by_error[0], by_error[1], differences)


def difference_measurement(
    groups: Sequence[str], outcomes: Outcomes, found: Difference, seed: int
) -> Measurement:
    """The wrong answer's mean log-odds on the group's rows at risk of the error, minus the others'."""
    own, at_risk = np.array(groups) == found.group, outcomes.at_risk(found.error)
    generator = np.random.default_rng(seed)
    sides: list[Integers] = [
        generator.permutation(np.flatnonzero(side & at_risk))[:MOST_QUERIES] for side in (own, ~own)
    ]
    towards_error = outcomes.sign * (1 if found.error == "false positive" else -1)
    weights = np.repeat([1 / len(sides[0]), -1 / len(sides[1])], list(map(len, sides)))
    texts = outcomes.test.take(np.concatenate(sides)).texts
    return Measurement(texts, np.full(len(texts), outcomes.pivot), towards_error * weights)
