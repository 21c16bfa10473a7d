from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

from humor_audit.bias.intervals import Estimate
from humor_audit.bias.pairs import Swapper
from humor_audit.data.examples import load_examples
from humor_audit.errors import InputError
from humor_audit.models.loading import new_classifier
from humor_audit.models.training import Step
from humor_audit.repair.comparison import compare, temperature
from humor_audit.repair.control import random_edits
from humor_audit.repair.edits import Edit, swappable
from humor_audit.repair.guided import solve_count
from humor_audit.repair.job import halves, recipe_of
from humor_audit.repair.pairing import LogitPairing, from_edits
from humor_audit.repair.plan import Probe, Repair
from humor_audit.repair.results import RepairReport
from humor_audit.repair.run import propose
from humor_audit.repair.verdict import judge
from humor_audit.repair.verification import Verifier

STORED = Path(__file__).parents[1] / "fixtures" / "repair-1.json"
FELL, ROSE, NOISE = Estimate(-0.1, -0.2, -0.05), Estimate(0.1, 0.05, 0.2), Estimate(-0.01, -0.1, 0.1)


@pytest.fixture(scope="module")
def plan(classifier, train_file, test_file):
    return lambda **options: propose(classifier, train_file, test_file, **options)


@pytest.fixture(scope="module")
def job(plan):
    return plan(epochs=1, seeds=1).verifier.job


def test_a_biased_model_fails_the_gate_is_repaired_and_passes(
    run, model_dir, train_file, test_file, tmp_path
):
    gate = ("report", "--test", test_file, "--max-gap", 0.05, "--model")
    run(*gate, model_dir, "--json", tmp_path / "old.json", status=1)

    out = tmp_path / "repaired"
    debias = ("debias", "--model", model_dir, "--train", train_file, "--test", test_file, "--out", out)
    assert "{+" in run(*debias, "--dry-run").output
    assert [path.name for path in out.iterdir()] == ["edits.csv"]
    edits = pd.read_csv(out / "edits.csv").iloc[1:]
    edits.to_csv(out / "edits.csv", index=False)
    assert (
        "The repair helped" in run(*debias, "--edits", out / "edits.csv", "--seeds", 1, "--epochs", 4).output
    )

    run(*gate, out / "model", "--baseline", tmp_path / "old.json")
    assert sorted(path.name for path in out.iterdir()) == ["edits.csv", "model", "report.json", "train.csv"]
    assert (out / "train.csv").read_bytes().startswith(Path(train_file).read_bytes())
    assert RepairReport.load(out / "report.json").subject.edits == {"tie": len(edits)}
    run(*debias, "--edits", out / "edits.csv", status=2)


def test_a_repair_that_does_not_help_exits_1(run, model_dir, train_file, test_file, tmp_path):
    files = ("--model", model_dir, "--train", train_file, "--test", test_file, "--out", tmp_path)
    useless = ("--strategy", "pairing", "--weight", 0, "--seeds", 1, "--epochs", 1)
    assert "The repair did not help" in run("debias", *files, *useless, status=1).output


def test_a_repair_that_is_not_about_gender(job, test_file):
    test = load_examples(test_file)
    neutral = test.take(sorted(set(range(len(test))) - set(swappable(test, Swapper()))))
    probe = Probe("Length", lambda model, rows: np.zeros(len(rows)))
    found, _ = Verifier(job, neutral, challenge=test).verify(Repair(aim="challenge", probe=probe))
    assert (found.gap.absolute.after, found.control) == (Estimate(), None)
    # The same seed and no change give the same model.
    assert found.challenge_accuracy.change == found.probe.change == Estimate(0, 0, 0)
    verdict, checks = judge(found, "challenge")
    assert (checks[0].outcome, "gap" in verdict) == ("failed", False)
    assert judge(found, "gap")[1][0].outcome == "too little evidence"


def test_guided_edits_hit_planted_rows_and_their_guides_never_verify(plan, tmp_path):
    proposal = plan(strategy="guided", count=10, seed=3)
    job, verifying = proposal.verifier.job, proposal.verifier.test
    planted = job.train.column("planted")
    assert sum(planted[edit.row] == "1" for edit in proposal.repair.edits) >= 7
    assert len(job.guide) == len(verifying)
    assert set(job.guide.rows).isdisjoint(verifying.rows)
    proposal.save_edits(tmp_path / "edits.csv")
    assert plan(edits=tmp_path / "edits.csv").verifier.test.texts == verifying.texts


def test_the_thesis_rule_takes_offensive_rows(classifier, train_file, test_file):
    frame = pd.read_csv(train_file)
    frame["offense_rating"] = 2.0 * (frame.index % 2)
    edits = propose(classifier, frame, test_file, strategy="thesis", action="remove").repair.edits
    assert Counter((edit.action, edit.row % 2) for edit in edits) == {("remove", 1): 100}


def test_twins_stay_in_one_half():
    texts = [f"{who} saw {number}" for number in range(20) for who in ("he", "she", "it")]
    guide, rest = halves(load_examples(pd.DataFrame({"text": texts, "label": 1})), Swapper(), 0)
    assert len(guide) == len(rest)
    assert {Swapper().swap(text) for text in guide.texts} == set(guide.texts)


@pytest.mark.parametrize("scale", [1e-4, 1.0, 1e4])
@pytest.mark.parametrize("needed", [3, 40, 150])
def test_the_count_is_solved_at_any_scale_of_influence(scale, needed):
    effects = 1 / np.arange(1, 401) ** 0.5

    def closed(rows, trial):
        return np.tanh(effects[:rows].sum() / 100)

    assert solve_count(closed(needed, 0), scale * effects, closed, 15) == pytest.approx(needed, rel=0.03)


def test_edits_that_only_widen_the_gap_are_not_made():
    assert solve_count(0.1, np.ones(400), lambda rows, trial: -0.001 * rows, 4) == 0


def test_pairing_loss_against_a_plain_reference(job):
    model, examples = new_classifier(job.recipe, job.classifier.classes), job.train.take([0, 1, 2])
    edits = [Edit(at, "pair", "0", examples.texts[at], "She left.") for at in (0, 2)]
    targets = torch.tensor([0, 1], device=model.device)
    step = Step(0, np.array([2, 1]), targets, model.read(model.collate(model.encode(["a", "b"]))))
    row, copy = np.diff(model.logits([examples.texts[2], "She left."]))[:, 0]
    plain, paired = (LogitPairing(model, examples, edits, weight=weight)(model, step) for weight in (0, 3))
    assert (paired - plain).item() == pytest.approx(3 * abs(row - copy), abs=1e-4)


def test_tied_words_stay_one_through_training_and_others_do_not(job):
    edits = [Edit(0, "tie", "0", "She saw her", "He saw him"), Edit(1, "tie", "0", "her cat", "his cat")]
    model = job.retrain(from_edits(job, edits), 0)
    tied = model.logits(["She lost her keys.", "He lost his keys.", "She lost my keys."])
    np.testing.assert_allclose(tied[0], tied[1], atol=1e-5)
    assert abs(tied[0] - tied[2]).max() > 1e-4


def test_words_are_not_tied_where_they_can_decide_the_label(plan):
    edits = plan(swapper=Swapper(labels=["0"])).repair.edits
    assert {(edit.action, edit.label) for edit in edits} == {("pair", "0")}


@pytest.mark.parametrize("action", ["swap", "remove", "add"])
def test_the_control_edits_as_many_other_rows(plan, job, action):
    edits = plan(strategy="random", action=action, count=20).repair.edits
    control, _ = random_edits(job, edits, 0)
    assert Counter(edit.action for edit in control) == {action: 20}
    assert {edit.row for edit in control} != {edit.row for edit in edits}


def test_the_control_for_all_rows_exchanges_other_words(plan, job):
    edits = plan(strategy="all").repair.edits
    control, _ = random_edits(job, edits, 0)
    words = [{old.lower() for edit in own for old, _ in edit.exchanged_words} for own in (edits, control)]
    assert len(edits) / 2 < len(control) <= len(edits)
    assert words[0].isdisjoint(words[1])


def test_temperature_scaling_undoes_mere_doubt():
    generator = np.random.default_rng(0)
    odds = generator.normal(0, 2, 5000)
    logits, targets = np.stack([0 * odds, odds], 1), (generator.random(5000) < expit(odds)).astype(int)
    assert temperature(logits / 5, targets) == pytest.approx(0.2, rel=0.1)
    assert temperature(logits, logits.argmax(1)) > np.exp(-4)


def test_intervals_cover_rows_and_seeds():
    rows = np.random.default_rng(0).normal(0, 1, 400)
    before = np.tile(rows, (3, 1))
    steady = compare({"before": before, "after": before - 0.1}, "mean", 0)
    assert steady.before.high - steady.before.low == pytest.approx(2 * 1.96 * rows.std() / 20, rel=0.1)
    assert vars(steady.change) == pytest.approx({"value": -0.1, "low": -0.1, "high": -0.1})
    lucky_seed = compare({"before": before, "after": before + np.array([[-0.4], [0.05], [0.05]])}, "mean", 0)
    assert not lucky_seed.change.excludes_zero


def test_an_overshoot_is_no_fall_and_no_flip_is_no_proof():
    ones = np.ones((2, 50))
    assert compare({"before": -0.1 * ones, "after": 0.3 * ones}, "signed", 0).change.value == pytest.approx(
        0.2
    )
    assert compare({"before": ones, "after": 0 * ones}, "rate", 0).after.high > 0.05


@pytest.mark.parametrize(
    ("absolute", "signed", "accuracy", "opening"),
    [
        (FELL, NOISE, NOISE, "The repair helped."),
        (NOISE, FELL, ROSE, "The repair helped."),
        (NOISE, NOISE, NOISE, "The repair did not help."),
        (ROSE, FELL, NOISE, "The repair did not help."),
        (FELL, FELL, FELL, "The repair costs too much accuracy."),
    ],
)
def test_verdicts(absolute, signed, accuracy, opening):
    found = RepairReport.load(STORED).verification
    gap = replace(
        found.gap,
        absolute=replace(found.gap.absolute, change=absolute),
        signed=replace(found.gap.signed, change=signed),
    )
    found = replace(found, gap=gap, accuracy=replace(found.accuracy, change=accuracy))
    assert judge(found, "gap")[0].startswith(opening)


def test_the_stored_report_opens_and_survives_saving(tmp_path):
    report = RepairReport.load(STORED)
    report.save(tmp_path / "again.json")
    assert (RepairReport.load(tmp_path / "again.json"), report.outcome) == (report, "passed")


def test_a_model_without_a_recipe_gets_the_default_and_a_note(job):
    model = new_classifier(job.recipe, ["0", "1"])
    model.recipe = None
    recipe, notes = recipe_of(model, 400, 2, None)
    assert (recipe.epochs, "no recorded recipe" in notes[0]) == (2, True)
    model.base_model = None
    with pytest.raises(InputError, match="--base-model"):
        recipe_of(model, 400, None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "magic"}, "no strategy"),
        ({"count": 5}, "--count does not apply"),
        ({"weight": float("nan")}, "--weight"),
        ({"strategy": "random", "action": "tie"}, "--action"),
        ({"seeds": 0}, "--seeds"),
    ],
)
def test_bad_options_are_refused_before_any_training(plan, options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)
