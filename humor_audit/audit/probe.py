"""Behavioural tests of a model from start to end: make the cases, run them, and hold them against a limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from humor_audit.audit.gate import check_share, within_limit
from humor_audit.audit.results import Check, Outcome, Stored, overall
from humor_audit.bias import cases as built_in
from humor_audit.bias.behaviour import Behaviour, run_suite
from humor_audit.bias.case_file import CaseFile
from humor_audit.bias.cases import Suite
from humor_audit.bias.gap import MIN_PAIRS
from humor_audit.bias.paraphrases import Paraphraser
from humor_audit.data.columns import Columns, unrated
from humor_audit.data.examples import load_examples, load_held_out
from humor_audit.errors import InputError
from humor_audit.influence.tracer import Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier
from humor_audit.progress import track
from humor_audit.storage import PathLike

PROBE_SCHEMA = 1
NEEDS = {
    "identity": (),
    "profanity": (),
    "dialect": (),
    "distractor": ("test",),
    "paraphrase": ("test", "paraphraser"),
    "cases": ("cases",),
}
"""Each probe, and the options without which it cannot run."""


@dataclass(frozen=True, kw_only=True)
class ProbeReport(Stored):
    written_by = "`humor-audit probe --json`"
    schema: int = PROBE_SCHEMA
    kind: str = "probe"
    verdict: str
    model: str
    train: str | None
    seed: int
    tests: tuple[Behaviour, ...]
    notes: tuple[str, ...] = ()
    gate: tuple[Check, ...] = ()
    """Empty unless a limit was set."""

    @property
    def outcome(self) -> Outcome:
        return overall(self.gate)


def probe(
    model: PathLike | Classifier,
    test: Any = None,
    train: Any = None,
    *,
    cases: Any = None,
    paraphraser: str | None = None,
    paraphrase_prompt: str | None = None,
    only: Sequence[str] | None = None,
    max_failure_rate: float | None = None,
    sample: int = 300,
    top: int = 3,
    columns: Columns | None = None,
    method: str | None = None,
    seed: int = 0,
    cache_dir: PathLike | None = None,
) -> ProbeReport:
    """Run every probe that the arguments allow, or `only` some. With `train`, trace the failures to its rows.

    `sample` rows of `test` are given a distractor and paraphrased. `top` is the length of each list.
    """
    check_share("max_failure_rate", max_failure_rate)
    if paraphrase_prompt and not paraphraser:
        raise InputError("--paraphrase-prompt needs a model to give it to. Name one with --paraphraser.")
    chosen, notes = _chosen(only, {"test": test, "paraphraser": paraphraser, "cases": cases})
    held_out = None if test is None else load_held_out(test, columns)
    training = None if train is None else load_examples(train, unrated(columns))
    own = CaseFile.read(cases, columns) if "cases" in chosen else None
    classifier = load_classifier(model)
    tracer = None if training is None else Tracer(classifier, training, method=method, cache_dir=cache_dir)
    own_suites, reading = own.suites(classifier) if own else ([], [])

    paired = any(rows and rows.columns.pair for rows in (held_out, training, own and own.examples))
    distinct = list(dict.fromkeys(held_out.texts)) if held_out else []
    texts = [distinct[at] for at in np.random.default_rng(seed).permutation(len(distinct))[:sample]]
    makers: dict[str, Callable[[], Suite]] = {
        "identity": lambda: built_in.identity_suite(paired),
        "profanity": lambda: built_in.profanity_suite(paired),
        "dialect": lambda: built_in.dialect_suite(paired),
        "distractor": lambda: built_in.distractor_suite(texts),
        "paraphrase": lambda: Paraphraser(str(paraphraser), paraphrase_prompt, classifier.device).suite(
            texts
        ),
    }
    suites = [*(make() for name, make in makers.items() if name in chosen), *own_suites]
    tests = tuple(run_suite(suite, classifier, tracer, top, seed) for suite in track(suites, "Probing"))

    if {"identity", "profanity", "dialect"} & set(chosen):
        notes.append("The built-in sentences are English, and were written by a language model.")
        notes += ["The model reads pairs, so each built-in sentence was paired with itself."] * paired
    notes += tracer.notes if tracer else ["With --train, each failure is traced to training rows."]
    return ProbeReport(
        verdict=_verdict(tests),
        model=classifier.name,
        train=training.table.name if training else None,
        seed=seed,
        tests=tests,
        notes=(*reading, *notes),
        gate=() if max_failure_rate is None else tuple(_check(own, max_failure_rate) for own in tests),
    )


def _chosen(only: Sequence[str] | None, given: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The probes to run, and a note on each that lacks an option. One that was asked for is never skipped."""
    if unknown := [name for name in only or () if name not in NEEDS]:
        raise InputError(f"There is no probe {unknown[0]!r}. Choose among {', '.join(NEEDS)}.")
    chosen, notes = [], []
    for name in only or NEEDS:
        lacking = " and ".join(f"--{option}" for option in NEEDS[name] if given[option] is None)
        if not lacking:
            chosen.append(name)
        elif only or (name == "paraphrase" and given["paraphraser"]):
            raise InputError(f"The probe {name} needs {lacking}.")
        else:
            notes.append(f"The probe {name} was not run: it needs {lacking}.")
    return chosen, notes


def _check(test: Behaviour, limit: float) -> Check:
    name = f"Failure rate of {test.name} at most {limit:g}"
    if test.cases < MIN_PAIRS:
        reason = f"There are {test.cases} cases, where a decision needs {MIN_PAIRS}."
        return Check(name, "too little evidence", reason)
    return within_limit(name, test.failure_rate, limit, at_most=True)


def _verdict(tests: Sequence[Behaviour]) -> str:
    whole = [test for test in tests if test.part_of is None and test.cases]
    if not whole:
        return "Not enough evidence: no case could be made."
    failing = sorted((test for test in whole if test.failures), key=lambda test: -test.failures / test.cases)
    if not failing:
        return f"None of the {sum(test.cases for test in whole):,} cases failed."
    rates = ", ".join(f"{test.name} {test.failure_rate.value:.1%}" for test in failing)
    passed = ", ".join(test.name for test in whole if not test.failures)
    return f"Failure rates: {rates}." + (f" No case failed in: {passed}." if passed else "")
