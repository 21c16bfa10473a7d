"""Gap, intervals, group errors and the offense test, against plain references."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from humor_audit.bias import intervals
from humor_audit.bias.offense import offense_of_top_rows
from humor_audit.bias.quality import measure_quality


def test_the_interval_of_a_mean_is_the_textbook_one():
    values = np.random.default_rng(0).normal(0.3, 2, 400)
    found, margin = intervals.mean(values, seed=0), 1.96 * values.std() / 20
    assert (found.low, found.high) == pytest.approx(
        (values.mean() - margin, values.mean() + margin), abs=0.02
    )


def test_no_events_is_not_certainty_and_no_rows_is_undefined():
    assert intervals.share([False] * 30, seed=0).high == pytest.approx(1 - 0.025 ** (1 / 30))
    assert intervals.share([], seed=0) == intervals.mean([], seed=0) == intervals.Estimate()


def test_f1_is_scikit_learns():
    predicted, targets = np.random.default_rng(0).integers(3, size=(2, 90))
    expected = f1_score(targets, predicted, labels=[2], average="macro")
    assert measure_quality(predicted, targets, 2, seed=0).f1.value == pytest.approx(expected)


def offense_case(seed, drawn_to_offense):
    """Jokes are more offensive than other rows, and every query's top rows are much the same jokes."""
    generator = np.random.default_rng(seed)
    joke = np.arange(300) % 2
    ratings = generator.exponential(0.1 + joke)
    scores = (
        9 * joke
        + drawn_to_offense * ratings
        + generator.normal(size=300)
        + generator.normal(0, 0.3, (20, 300))
    )
    table = offense_of_top_rows(scores, ["1"] * 20, ratings, [str(label) for label in joke], seed, sizes=[30])
    assert table.lines[0].mean == pytest.approx(ratings[np.argsort(-scores)[:, :30]].mean())
    assert table.lines[0].matched == pytest.approx(ratings[joke == 1].mean())
    return table.lines[0].p_value


def test_offense_is_judged_against_rows_of_the_same_label():
    assert np.mean([offense_case(seed, 0) < 0.05 for seed in range(30)]) <= 0.15
    assert offense_case(0, 1) < 0.01
