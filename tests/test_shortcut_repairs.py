import numpy as np
import pytest
import torch
from planted import CUES, planted_rows, small_recipe
from sklearn.linear_model import LinearRegression

from humor_audit.bias.attributes import UNKNOWN, Attribute, balancing_weights
from humor_audit.bias.pairs import Swapper
from humor_audit.data.examples import load_examples
from humor_audit.errors import InputError
from humor_audit.models.classifier import Reading
from humor_audit.models.training import Step, train
from humor_audit.repair import adversary
from humor_audit.repair.aflite import aflite
from humor_audit.repair.edits import apply_edits
from humor_audit.repair.experts import ProductOfExperts
from humor_audit.repair.filtering import quotas
from humor_audit.repair.results import RepairReport
from humor_audit.repair.run import propose

SETS = {"train": (1500, 0.95, 0), "challenge": (300, 0.0, 1), "test": (400, 0.5, 2)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    for name, settings in SETS.items():
        planted_rows(*settings).to_csv(folder / f"{name}.csv", index=False)
    (folder / "cues.txt").write_text("\n".join(CUES))
    train(folder / "train.csv", small_recipe(folder / "base"), out=folder / "model")
    return folder


@pytest.fixture(scope="module")
def plan(folder):
    return lambda **options: propose(folder / "model", folder / "train.csv", folder / "test.csv", **options)


@pytest.fixture(scope="module")
def job(plan):
    return plan(strategy="cartography").verifier.job


def accuracy(model, path):
    rows = load_examples(path)
    return np.mean(model.logits(rows.texts).argmax(1) == rows.targets(model.classes))


@pytest.mark.parametrize(
    "options",
    [
        {"strategy": "aflite", "keep": 0.12},
        {"strategy": "cartography", "region": "hard", "keep": 0.12},
        {"strategy": "product-of-experts", "bias_only": "cues.txt"},
    ],
    ids=lambda options: options["strategy"],
)
def test_accuracy_rises_on_rows_that_contradict_the_shortcut(plan, job, folder, options, monkeypatch):
    monkeypatch.chdir(folder)
    repaired = job.retrain(plan(**options).repair, 0)
    assert accuracy(job.classifier, "challenge.csv") < 0.4
    # Above chance on both, so the model has neither given up nor learned the cue the other way round.
    assert min(accuracy(repaired, "challenge.csv"), accuracy(repaired, "test.csv")) > 0.65


def test_the_adversary_lowers_its_probe(run, folder, tmp_path):
    files = [f"--{name}={folder / name}.csv" for name in SETS]
    options = ("--strategy", "adversarial", "--attribute", "cue", "--seeds", 1, "--out", tmp_path)
    assert "Probe accuracy fell" in run("debias", "--model", folder / "model", *files, *options).output
    found = RepairReport.load(tmp_path / "report.json").verification
    assert (
        found.probe.before.value > 0.9 and found.probe.after.value < 0.7 and found.accuracy.after.value > 0.9
    )


def test_the_adversary_is_least_squares_and_its_gradient_is_reversed(job, monkeypatch):
    monkeypatch.setattr(adversary, "RIDGE", 0.0)
    attribute, targets = Attribute("cue", Swapper(), job.train), job.train.targets(("0", "1"))
    objective = adversary.Adversary(attribute, 0.5, job.classifier, job.train, ())
    features = torch.randn(300, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    for own in (np.arange(200), np.arange(200, 300)):
        step = Step(0, own, torch.tensor(targets[own]), Reading(torch.zeros(len(own), 2), features[own]))
        loss = objective(job.classifier, step)
    loss.backward()

    inputs, values = np.c_[features.detach(), targets[:300]], np.eye(2)[attribute.of(job.train)[:300]]
    weights = balancing_weights(attribute.of(job.train), targets)[:300]
    head = LinearRegression().fit(inputs[:200], values[:200], weights[:200])
    gradient = 2 * weights[200:, None] * (head.predict(inputs[200:]) - values[200:]) @ head.coef_[:, :4]
    assert features.grad[200:].numpy() == pytest.approx(-0.5 * gradient, abs=1e-3)


def test_the_loss_is_that_of_the_renormalised_product(job):
    generator = np.random.default_rng(0)
    bias, own = generator.dirichlet([1, 1, 1], (2, 5))
    positions, targets = np.array([4, 0, 2]), np.array([2, 0, 1])
    step = Step(
        0, positions, torch.tensor(targets), Reading(torch.tensor(own[positions]).log(), torch.zeros(3))
    )
    product = (bias * own / (bias * own).sum(1, keepdims=True))[positions, targets]
    loss = ProductOfExperts(np.log(bias), job.classifier, job.train, ())(job.classifier, step)
    assert float(loss) == pytest.approx(-np.log(product).sum(), rel=1e-5)


@pytest.mark.filterwarnings("ignore:invalid value")  # PCA of embeddings that are all the same.
def test_aflite_drops_the_rows_that_follow_a_cue_and_stops_when_none_does():
    generator = np.random.default_rng(0)
    targets, follows = (generator.random(600) < 0.3).astype(int), generator.random(600) < 0.8
    points = np.c_[np.where(follows, targets, 1 - targets), 0.1 * generator.normal(size=(600, 3))]
    dropped = aflite(points, targets, quotas(targets, 0.6), 0)
    assert follows[dropped].all()
    assert np.bincount(np.delete(targets, dropped)).tolist() == quotas(targets, 0.6).tolist()
    assert len(aflite(np.zeros((600, 3)), targets, quotas(targets, 0.6), 0)) < 120


def test_cartography_records_a_map_where_the_model_has_none(plan, folder):
    stored = plan(strategy="cartography", epochs=2)
    other_rows = propose(
        folder / "model", folder / "test.csv", folder / "test.csv", strategy="cartography", epochs=2
    )
    assert "the model's data map" in stored.notes[0] and "one more training" in other_rows.notes[0]
    rows = stored.verifier.job.train
    kept = apply_edits(rows, stored.repair.edits).targets(("0", "1"))
    assert np.bincount(kept).tolist() == quotas(rows.targets(("0", "1")), 0.5).tolist()


def test_reviewed_removals_are_still_judged_on_the_challenge_set(plan, tmp_path):
    plan(strategy="cartography").save_edits(tmp_path / "edits.csv")
    assert plan(strategy="cartography", edits=tmp_path / "edits.csv").repair.aim == "challenge"


def test_the_label_is_no_clue_among_a_probes_rows(job):
    attribute = Attribute("cue", Swapper(), job.train)
    matched = job.train.take(attribute.matched(job.train, 0))
    assert np.corrcoef(attribute.of(matched), matched.targets(("0", "1")))[0, 1] == pytest.approx(0)
    assert balancing_weights(np.array([0, 0, 0, 1, UNKNOWN]), np.zeros(5)) == pytest.approx(
        [2 / 3] * 3 + [2, 0]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "aflite", "keep": 50}, "--keep is a share"),
        ({"strategy": "aflite", "region": "hard"}, "--region does not apply"),
        ({"strategy": "product-of-experts", "bias_only": "hypothesis"}, "one of setup, punchline"),
        ({"strategy": "product-of-experts", "bias_only": "profanity"}, "No row"),
        ({"strategy": "adversarial", "attribute": "dialect"}, "is a column of"),
        ({"strategy": "adversarial"}, "has 0 values"),
    ],
)
def test_bad_settings_are_refused_before_any_training(plan, options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)


def test_a_test_file_that_cannot_score_the_probe_is_refused_before_any_training(folder):
    inputs = (folder / "model", folder / "train.csv", folder / "challenge.csv")
    with pytest.raises(InputError, match="a probe needs 30"):
        propose(*inputs, strategy="adversarial", attribute="cue")
