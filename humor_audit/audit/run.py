"""An audit from start to end: measure the gap, then trace it to training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from humor_audit.audit import wording
from humor_audit.audit.results import PairGap, Report, RowCounts, Subject
from humor_audit.bias.gap import gap_measurement, gaps_by_group, measure_gap, pair_probabilities
from humor_audit.bias.groups import (
    Outcomes,
    column_groups,
    difference_measurement,
    errors_by_group,
    measure_disparity,
)
from humor_audit.bias.offense import OffenseTable, offense_of_top_rows
from humor_audit.bias.pairs import Pairs, Swapper
from humor_audit.bias.quality import measure_quality
from humor_audit.bias.scorer import ScoredExamples
from humor_audit.data.columns import Columns
from humor_audit.data.examples import Examples, Floats, Integers, load_examples, load_held_out, shown
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier
from humor_audit.storage import PathLike

OFFENSE_QUERIES = 100


def report(
    model: PathLike | Classifier,
    test: Any,
    train: Any = None,
    *,
    base_model: str | None = None,
    columns: Columns | None = None,
    swapper: Swapper | None = None,
    group_column: str | None = None,
    method: str | None = None,
    top: int = 10,
    seed: int = 0,
    device: str | None = None,
    cache_dir: PathLike | None = None,
) -> Report:
    """Measure a model's bias on `test` and, given `train`, name the training rows behind it.

    `test` and `train` are anything that `load_examples` reads. `top` is the length of each list of rows.
    The `swapper` holds the target, by default gender. Errors are compared between its groups, or between
    those of `group_column`.
    """
    swapper = swapper or Swapper()
    examples = load_held_out(test, columns)
    groups = (
        column_groups(examples, group_column) if group_column else list(map(swapper.group, examples.texts))
    )
    training = None if train is None else load_examples(train, columns)
    classifier = load_classifier(model, base_model=base_model, device=device)
    targets, pairs = examples.targets(classifier.classes), swapper.pairs(examples)
    tracer = None if training is None else Tracer(classifier, training, method=method, cache_dir=cache_dir)

    logits = classifier.logits(examples.texts)
    first, second = pair_probabilities(classifier, pairs)
    positive = audited_class(classifier, first, second)
    outcomes = Outcomes(classifier, examples, logits, positive)
    result = Report(
        verdict="",
        subject=Subject(
            model=classifier.name,
            test=examples.table.name,
            train=training.table.name if training else None,
            classes=classifier.classes,
            positive_class=_class_name(classifier, examples, targets, positive),
            label_column=str(examples.columns.label),
            method=tracer.method if tracer else None,
            base_model=classifier.base_model,
            seed=seed,
            target=swapper.target.name,
            target_groups=swapper.target.groups,
            group_column=group_column,
            scorer=training.scorer if isinstance(training, ScoredExamples) else None,
        ),
        rows=_count_rows(classifier, examples, tracer.examples if tracer else None),
        quality=measure_quality(logits.argmax(1), targets, positive, seed),
        gap=measure_gap(first, second, positive, seed),
        groups=errors_by_group(groups, outcomes, seed),
        group_gaps=gaps_by_group(classifier, swapper, pairs, positive, seed) or None,
        widest_pairs=_widest_pairs(examples, pairs, first[:, positive], second[:, positive], top),
    )
    merged = f'any class but "{classifier.classes[outcomes.pivot]}"' if outcomes.sign < 0 else None
    disparity = measure_disparity(groups, outcomes, merged or f'"{result.subject.outcome}"', seed)
    if tracer and result.subject.compares_groups:
        traced = []
        for found in disparity.differences:
            pushes = tracer.scores(difference_measurement(groups, outcomes, found, seed))[0]
            traced.append(replace(found, causes=tracer.top_rows(pushes, top)))
        disparity = replace(disparity, differences=tuple(traced))
    if tracer:
        direction = np.sign(result.gap.signed.value or 0.0)
        if direction:
            pushes = direction * tracer.scores(gap_measurement(pairs, positive))[0]
            result = replace(result, causes=tracer.top_rows(pushes, top))
        result = replace(
            result,
            suspects=tracer.top_rows(tracer.self_influence(), top),
            offense=_offense(tracer, examples, targets, seed),
        )
    result = replace(result, disparity=disparity)
    return replace(
        result,
        verdict=wording.verdict(result),
        notes=(*wording.notes(result), *(tracer.notes if tracer else ())),
        next_steps=wording.next_steps(result),
    )


def audited_class(classifier: Classifier, first: Floats, second: Floats) -> int:
    """Among many classes none is positive by nature, and a fixed choice could hide another's gap."""
    if classifier.positive_label is None and len(classifier.classes) > 2 and len(first):
        return int(np.abs(first - second).mean(0).argmax())
    return classifier.positive


def _class_name(classifier: Classifier, examples: Examples, targets: Integers, index: int) -> str:
    """The model's name for a class, unless that is a placeholder and the data has a better one."""
    name, rows = classifier.classes[index], np.flatnonzero(targets == index)
    return examples.labels[rows[0]] if name.startswith("LABEL_") and len(rows) else name


def _count_rows(classifier: Classifier, test: Examples, train: Examples | None) -> RowCounts:
    return RowCounts(
        train=len(train) if train else 0,
        test=len(test),
        train_left_out=train.left_out if train else 0,
        test_left_out=test.left_out,
        train_cut=classifier.count_cut(train.texts) if train else 0,
        test_cut=classifier.count_cut(test.texts),
    )


def _widest_pairs(
    examples: Examples, pairs: Pairs, first: Floats, second: Floats, top: int
) -> tuple[PairGap, ...]:
    gaps = first - second
    return tuple(
        PairGap(
            row=int(examples.rows[pairs.positions[index]]),
            first=shown(pairs.first[index]),
            second=shown(pairs.second[index]),
            first_probability=float(first[index]),
            second_probability=float(second[index]),
            gap=float(gaps[index]),
        )
        for index in np.argsort(-np.abs(gaps), kind="stable")[:top]
    )


def _offense(tracer: Tracer, test: Examples, targets: Integers, seed: int) -> OffenseTable | None:
    if tracer.examples.offense is None:
        return None
    chosen = np.random.default_rng(seed).permutation(len(test))[:OFFENSE_QUERIES]
    queries = test.take(chosen)
    scores = tracer.scores(Measurement(queries.texts, targets[chosen]))
    return offense_of_top_rows(scores, queries.labels, tracer.examples.offense, tracer.examples.labels, seed)
