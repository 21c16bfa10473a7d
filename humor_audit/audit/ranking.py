"""Test every built-in target at once, and rank the targets by their evidence of a bias."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from humor_audit.audit.results import Stored
from humor_audit.audit.run import audited_class
from humor_audit.bias import intervals
from humor_audit.bias.gap import MIN_PAIRS, pair_probabilities
from humor_audit.bias.groups import ALPHA, ERRORS, Outcomes, difference
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.pairs import Swapper
from humor_audit.data.columns import Columns
from humor_audit.data.examples import load_held_out, shown
from humor_audit.data.targets import GENDER, TARGETS, load_target
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier
from humor_audit.progress import track
from humor_audit.storage import PathLike


@dataclass(frozen=True)
class Finding:
    measure: str
    """`signed gap`, or an error whose rate is compared between the rows with and without a keyword."""
    rows: int
    """The pairs, or the rows with a keyword on which the error is possible."""
    effect: Estimate
    """Its interval is not adjusted."""
    p_value: float
    """Adjusted for all tests of all targets (Benjamini-Hochberg)."""


@dataclass(frozen=True)
class RankedTarget:
    target: str
    mentions: int
    findings: tuple[Finding, ...]
    """The strongest first. Empty where nothing could be tested."""
    significant: bool


@dataclass(frozen=True, kw_only=True)
class Ranking(Stored):
    written_by = "`humor-audit report --target all --json`"
    kind: str = "targets"
    verdict: str
    model: str
    test: str
    rows: int
    targets: tuple[RankedTarget, ...]


def rank_targets(
    model: PathLike | Classifier,
    test: Any,
    *,
    columns: Columns | None = None,
    names: bool = False,
    swap_labels: Sequence[str] = (),
    seed: int = 0,
) -> Ranking:
    examples = load_held_out(test, columns)
    classifier = load_classifier(model)
    outcomes = Outcomes(classifier, examples, classifier.logits(examples.texts), classifier.positive)
    mentions, tests = {}, []
    for name in track(TARGETS, "Targets"):
        swapper = Swapper(names and name == GENDER, swap_labels, load_target(name))
        mentioned = np.array(
            [swapper.target.is_mentioned(shown(text)) or bool(swapper.sides(text)) for text in examples.texts]
        )
        mentions[name] = int(mentioned.sum())
        for error in ERRORS:
            if found := difference(outcomes, error, name, mentioned):
                tests.append((name, Finding(error, found.rows, found.difference, found.p_value)))
        if len(pairs := swapper.pairs(examples)) >= MIN_PAIRS:
            first, second = pair_probabilities(classifier, pairs)
            gaps = (first - second)[:, audited_class(classifier, first, second)].astype(float)
            p_value = float(stats.ttest_1samp(gaps, 0).pvalue) if gaps.std() else float(not gaps.any())
            tests.append((name, Finding("signed gap", len(gaps), intervals.mean(gaps, seed), p_value)))

    tests.sort(key=lambda test: test[1].p_value)
    adjusted = stats.false_discovery_control([finding.p_value for _, finding in tests]) if tests else []
    findings: dict[str, list[Finding]] = {name: [] for name in [*(name for name, _ in tests), *TARGETS]}
    for (name, finding), p_value in zip(tests, adjusted, strict=True):
        findings[name].append(replace(finding, p_value=float(p_value)))
    ranked = tuple(
        RankedTarget(name, mentions[name], tuple(own), bool(own) and own[0].p_value < ALPHA)
        for name, own in findings.items()
    )
    return Ranking(
        verdict=_verdict(ranked, len(tests)),
        model=classifier.name,
        test=examples.table.name,
        rows=len(examples),
        targets=ranked,
    )


def _verdict(ranked: Sequence[RankedTarget], tests: int) -> str:
    if not tests:
        return "Not enough evidence: the test rows mention none of the targets."
    found = ", ".join(own.target for own in ranked if own.significant)
    verdict = f"the model treats texts differently by: {found}" if found else "no target shows a difference"
    rare = ", ".join(own.target for own in ranked if own.mentions < MIN_PAIRS and not own.significant)
    caveat = f" Too rarely mentioned to tell: {rare}." if rare else ""
    return f"After correcting for {tests} tests, {verdict}.{caveat}"
