from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from humor_audit.bias import intervals
from humor_audit.bias.groups import (
    Outcomes,
    column_groups,
    difference_measurement,
    errors_by_group,
    measure_disparity,
)
from humor_audit.data.examples import load_examples
from humor_audit.errors import InputError


def outcomes_of(labels, logits, classes=("0", "1"), positive_label=None):
    rows = load_examples(pd.DataFrame({"text": [f"row {at}" for at in range(len(labels))], "label": labels}))
    model = SimpleNamespace(classes=classes, positive_label=positive_label)
    return Outcomes(model, rows, np.array(logits, float), len(classes) - 1)


def drawn(seed, lean, rows=600):
    generator = np.random.default_rng(seed)
    labels, groups = generator.integers(2, size=rows), generator.choice(list("abc"), rows)
    scores = (2 * labels - 1 + generator.normal(size=rows) + lean * (groups == "b")).round(1) + 0.01
    return labels, groups, scores, outcomes_of(labels, np.c_[0 * scores, scores])


def test_the_metrics_match_their_definitions():
    labels, groups, scores, outcomes = drawn(0, lean=1)
    for found in errors_by_group(groups, outcomes, 0):
        own = groups == found.group
        subsets = own, own == (labels == 0), own == (labels == 1)
        expected = [roc_auc_score(labels[rows], scores[rows]) for rows in subsets]
        assert [found.subgroup_auc.value, found.bpsn_auc.value, found.bnsp_auc.value] == pytest.approx(
            expected
        )
    wrong, found = (scores > 0) != labels, measure_disparity(groups, outcomes, "1", 0)
    estimates = found.false_positive_equality_difference, found.false_negative_equality_difference
    for label, estimate in enumerate(estimates):
        rates = [wrong[(labels == label) & (groups == group)].mean() for group in "abc"]
        assert estimate.value == pytest.approx(
            sum(abs(rate - wrong[labels == label].mean()) for rate in rates)
        )
    assert found.differences[0].group == "b"
    assert found.differences[0].difference.low > 0


def test_equal_groups_have_an_equality_difference_that_may_be_zero():
    fair = (drawn(seed, lean=0) for seed in range(10))
    found = [measure_disparity(groups, outcomes, "1", 0) for _, groups, _, outcomes in fair]
    estimates = [disparity.false_positive_equality_difference for disparity in found]
    assert all(own.low <= own.value <= own.high for own in estimates)
    assert sum(own.low == 0 for own in estimates) >= 9


def test_choosing_the_worst_group_raises_few_false_alarms(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 2)
    fair = (drawn(seed, lean=0, rows=200) for seed in range(60))
    found = [measure_disparity(groups, outcomes, "1", 0).differences for _, groups, _, outcomes in fair]
    assert sum(any(own.p_value < 0.05 for own in differences) for differences in found) <= 5


def test_the_interval_of_an_auc_covers_the_truth():
    generator, truth = np.random.default_rng(0), norm.cdf(1 / np.sqrt(2))
    found = [intervals.auc(generator.normal(1, 1, 40), generator.normal(0, 1, 80)) for _ in range(400)]
    assert 0.92 < np.mean([own.low < truth < own.high for own in found]) < 0.98


def test_a_group_with_one_class_is_undefined():
    outcomes, groups = outcomes_of([1, 1, 0, 1], [[0, 1]] * 4), list("aabb")
    first = errors_by_group(groups, outcomes, 0)[0]
    assert first.false_positive_rate.value is first.subgroup_auc.value is first.bpsn_auc.value is None
    assert measure_disparity(groups, outcomes, "1", 0).false_positive_equality_difference.value is None


def test_a_harmless_row_called_anything_else_is_a_false_positive():
    classes, labels, logits = ("hate", "neither", "offensive"), ["neither", "neither", "hate"], np.eye(3)
    outcomes, everyone = outcomes_of(labels, logits, classes), np.ones(3, bool)
    assert list(outcomes.errors("false positive", everyone)) == [True, False]
    named = outcomes_of(labels, logits, classes, "offensive")
    assert list(named.errors("false positive", everyone)) == [False, False, True]
    found = measure_disparity(list("abb"), outcomes, "", 0).differences[0]
    measurement = difference_measurement(list("abb"), outcomes, found, 0)
    assert (list(measurement.classes), list(measurement.weights)) == ([1, 1], [-1, 1])


def test_a_column_of_unique_values_is_no_grouping():
    with pytest.raises(InputError, match="2 to 50"):
        column_groups(drawn(0, lean=0)[-1].test, "text")
