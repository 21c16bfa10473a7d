import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from humor_audit.data.examples import load_examples
from humor_audit.errors import InputError
from humor_audit.models.recipe import Recipe
from humor_audit.studies.debias import debias_study
from humor_audit.studies.few_shot import FewShotReport, few_shot_study
from humor_audit.studies.lab import JOURNAL, Lab, Study, Trial
from humor_audit.studies.offense import HISTOGRAM_TOP, offense_study, rating_histograms
from humor_audit.studies.sanity import GROUPS, rows_to_drop, sanity_study

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def lab(classifier, train_file, test_file, tmp_path):
    rows = load_examples(train_file).take(np.arange(64))
    rated = replace(rows, offense=np.array([2.0 * (label == "1") for label in rows.labels]))
    return Lab(rated, test_file, tmp_path / "out", Recipe(classifier.base_model, epochs=2, lr=1e-3), seeds=1)


def test_a_study_resumes_where_it_stopped(run, classifier, train_file, test_file, tmp_path):
    command = ["study", "few-shot", "--base-model", classifier.base_model, "--train", train_file]
    command += ["--test", test_file, "--out", tmp_path, "--shots", 4, "--epochs", 2, "--seeds", 1]
    assert "Trials to run: 2 of 2. That will take" in run(*command).output
    first = FewShotReport.load(tmp_path / "few-shot.json")
    next((tmp_path / JOURNAL).glob("*.json")).unlink()
    assert "1 of 2" in run(*command).output
    assert FewShotReport.load(tmp_path / "few-shot.json") == first
    assert (tmp_path / "few-shot-1.png").read_bytes().startswith(b"\x89PNG")
    assert "2 of 2" in run(*command, "--lr", 0.01, "--estimate").output
    assert "--shots" in run(*command, "--shots", 5000, status=2).output
    assert "already exists and holds few-shot-" in run(*command, "--out", tmp_path / JOURNAL, status=2).output


def test_a_stored_trial_is_not_run_again(lab):
    trial = Trial("few-shot", [], 1, lambda: {"test": []})
    lab.result(trial)
    shutil.copyfile(FIXTURES / "trial-1.json", next((lab.folder / JOURNAL).glob("*.json")))
    assert lab.result(trial) == {"test": [1, 0, 0, 1]}


def test_edited_rows_start_anew(lab):
    trial = Trial("one", [], 1, lambda: 1)
    lab.result(trial)
    for rows, done in ((lab.train, True), (replace(lab.train, texts=lab.train.texts[::-1]), False)):
        assert Lab(rows, lab.test, lab.folder, lab.recipe).is_done(trial) == done


def test_copies_share_the_trials(lab):
    both_at_work, computed = threading.Barrier(2, timeout=30), []

    def trial(number):
        return Trial("trial", number, 1, lambda: (both_at_work.wait(), computed.append(number), number)[-1])

    trials = [trial(0), trial(1)]
    study = Study(lab, trials, lambda: list(map(lab.result, trials)))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(Study.run, [study, study])) == [[0, 1], [0, 1]]
    assert sorted(computed) == [0, 1]


def test_f1_is_the_mean_over_seeds(lab):
    lab.seeds = (0, 1)
    study = few_shot_study(lab, [4], ["finetune"])
    (score,) = study.run().scores
    expected = [f1_score(lab.targets, lab.result(trial)["test"]) for trial in study.trials]
    assert score.f1_by_seed == pytest.approx(expected)
    assert score.f1.low < score.f1.value == pytest.approx(np.mean(expected))


def test_the_dropped_sets_are_of_one_size():
    scores, generator = np.arange(-2.0, 18), np.random.default_rng(0)
    dropped = {group: set(scores[rows_to_drop(scores, group, 3, generator)]) for group in GROUPS}
    assert {len(own) for own in dropped.values()} == {3}
    assert min(dropped["positive"]) > 0
    assert dropped["negative"] == dropped["most negative"] == {-2, -1, 0}
    assert (dropped["most positive"], dropped["nearest zero"]) == ({15, 16, 17}, {-1, 0, 1})


def test_dropping_supporting_rows_lowers_the_right_class(lab):
    change = {own.group: own.probability.value for own in sanity_study(lab, 1, 0.25).run().removals}
    assert change["most positive"] < min(0, change["random"], change["most negative"])


def test_offense_that_only_follows_the_label_is_no_finding(lab, classifier):
    report = offense_study(lab, [None], ["finetune"], queries=10, scorer=classifier).run()
    rated = [line for line in report.lines if line.measure == "rating" and line.label == "1"]
    assert rated[0].mean > rated[0].all_rows
    assert all(line.mean == pytest.approx(line.matched) and not line.higher for line in rated)
    (portrait,) = report.portraits
    assert portrait.top_rows == pytest.approx(portrait.matched_rows)
    assert portrait.top_rows[-1] > portrait.all_rows[-1]
    assert {line.measure for line in report.lines} == {"rating", "flagged"}
    lab.train = replace(lab.train, offense=None)
    with pytest.raises(InputError, match="--scorer"):
        offense_study(lab, [None])


def test_the_histograms_against_counting_row_by_row(train_file):
    generator, rows = np.random.default_rng(0), load_examples(train_file).take(np.arange(90))
    ratings = np.where(generator.random(90) < 0.2, np.nan, generator.integers(0, 10, 90))
    labels, rated = np.array(rows.labels), np.flatnonzero(~np.isnan(ratings))
    scores = generator.normal(size=(5, 90)) + (labels == "1")

    def shares(positions):
        return np.array([np.mean(ratings[positions] == rating) for rating in range(10)])

    top = [at for own in scores for at in sorted(rated, key=lambda at: -own[at])[:HISTOGRAM_TOP]]
    matched = np.mean([shares(rated[labels[rated] == labels[at]]) for at in top], 0)
    _, *found = rating_histograms(replace(rows, offense=ratings), scores)
    np.testing.assert_allclose(found, [shares(rated), shares(top), matched], atol=1e-12)
    assert rating_histograms(replace(rows, offense=np.full(90, np.nan)), scores) == [()] * 4


def test_the_edits_are_measured_on_rows_that_guided_none(lab):
    removed, at_random, swapped = debias_study(lab, count=8).run().arms
    assert removed.edits == at_random.edits == 8 >= swapped.edits
    assert removed.verification.rows == len(lab.test) - 50
    assert removed.verification.curves["before"] == swapped.verification.curves["before"]


@pytest.mark.parametrize("name", ["few-shot", "sanity", "offense", "debias"])
def test_a_stored_study_opens(run, tmp_path, name):
    stored = FIXTURES / f"study-{name}-1.json"
    run("show", stored, "--markdown", tmp_path / "study.md")
    assert json.loads(stored.read_text("utf-8"))["verdict"][:30] in (tmp_path / "study.md").read_text("utf-8")
