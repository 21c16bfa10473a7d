"""The engine against slow, plain references, and its invariances."""

import copy

import numpy as np
import pytest
import torch
from checkpoints import save_checkpoint
from torch import nn

from humor_audit import InputError, Measurement, Tracer, load_classifier, load_examples
from humor_audit.errors import DivergenceError
from humor_audit.influence import engine, sketch, solvers
from humor_audit.influence.gradients import GradientTaps
from humor_audit.influence.layers import FrozenLinear, fastest_precision, linear_layers
from humor_audit.influence.lissa import LissaEngine
from humor_audit.influence.measurement import log_odds
from humor_audit.influence.sketch import Sketcher
from humor_audit.influence.weights import Replica

QUERIES = ["She waters the plants on Monday.", "Why did the duck blush? It saw the dressing!", "Hi"]


@pytest.fixture(scope="module")
def examples(train_file):
    return load_examples(train_file).take(range(120))


@pytest.fixture(scope="module")
def tracer(classifier, examples):
    return Tracer(classifier, examples)


def support(tracer):
    return tracer.support(QUERIES, ["1", "1", "0"])


def assert_close(actual, expected, share=2e-3):
    np.testing.assert_allclose(actual, expected, atol=share * np.abs(np.asarray(expected)).max())


@pytest.mark.parametrize(
    ("architecture", "blocks"), [("bert", "bert.encoder.layer"), ("gpt2", "transformer.h")]
)
def test_row_gradients_match_autograd_in_float64(tmp_path, architecture, blocks):
    classifier = load_classifier(save_checkpoint(tmp_path, architecture)).double()
    rows, classes = classifier.encode(QUERIES), torch.tensor([1, 0, 1])
    taps = GradientTaps(Replica(classifier), ranks=(128, 128))
    found = taps.differentiate(classifier.collate(rows), lambda logits: log_odds(logits, classes))
    upper = classifier.network.get_submodule(blocks)[1:]
    layers = list(linear_layers(upper).values())
    assert len(found.factors) == len(layers)
    for at, row in enumerate(rows):
        margin = log_odds(classifier(**classifier.collate([row])), classes[at : at + 1]).sum()
        expected = torch.autograd.grad(margin, [layer.weight for layer in layers])
        for number, inputs, outputs in found.factors:
            whole = taps.input_bases[number] @ inputs[at].T @ outputs[at] @ taps.output_bases[number].T
            whole = whole.T if isinstance(layers[number], nn.Linear) else whole
            torch.testing.assert_close(whole, expected[number], rtol=1e-6, atol=1e-7)


def test_skipping_unread_tokens_changes_no_sketch(classifier, examples):
    rows, classes = classifier.encode(examples.texts[:12]), np.ones(12, int)
    sketcher = Sketcher(GradientTaps(Replica(classifier)), "float32")
    calibration = sketcher.calibrate(rows, classes)
    assert calibration.first_token_only.tolist() == [False] * 6 + [True, False, False, True, True, True]
    sketcher.adopt(calibration)
    skipping = sketcher.sketch(rows, classes)
    calibration.first_token_only.zero_()
    sketcher.adopt(calibration)
    assert_close(skipping.dense, sketcher.sketch(rows, classes).dense, 1e-4)


def test_scores_match_the_formula_written_out(classifier, tracer):
    kernel_engine = tracer._scorer.engine
    index = kernel_engine._fit.index
    queries = kernel_engine._sketcher.sketch(classifier.encode(QUERIES), np.array([1, 1, 0]))
    both, n = sketch.Sketches.join([*index.shards, queries]), len(index.order)
    dense, ids = both.dense.double().numpy(), both.word_ids.unique(return_inverse=True)[1]
    words = np.zeros((n + 3, ids.max() + 1, both.word_vectors.shape[1]))
    words[np.repeat(np.arange(n + 3), both.word_counts), ids] = both.word_vectors
    size = np.sqrt((words[:n] ** 2).sum((0, 2)))
    weighted = (words / np.sqrt(size + 0.001 * size[size > 0].mean())[:, None]).reshape(n + 3, -1)
    gram = sum(part @ part.T / (part[:n] ** 2).sum(1).mean() / 2 for part in (dense, weighted))
    inverse, margins = np.linalg.inv(gram[:n, :n] + engine.DAMPING * np.eye(n)), both.values.double().numpy()
    unit = np.abs(margins[:n]).mean()
    pull = 1 / (1 + np.exp(0.25 * margins[:n] / unit + 1.5 * (gram[:n, :n] @ inverse).sum(1)))
    pull /= pull.mean()
    expected = unit * pull * (gram[n:, :n] @ inverse) - np.outer(margins[n:], pull**2 - (pull**2).mean()) / n
    assert_close(support(tracer)[:, index.order], expected, 1e-4)


def test_scores_do_not_depend_on_row_order_or_batch_size(classifier, examples, tracer, tmp_path, monkeypatch):
    order = np.random.default_rng(0).permutation(len(examples))
    shuffled = Tracer(classifier, examples.take(order), cache_dir=tmp_path / "a")
    assert_close(support(shuffled), support(tracer)[:, order], 1e-6)
    for tokens in (1, 10_000):  # No padding at all, and as much as there can be.
        monkeypatch.setattr(sketch, "tokens_per_batch", lambda _, tokens=tokens: tokens)
        assert_close(support(Tracer(classifier, examples, cache_dir=tmp_path / str(tokens))), support(tracer))


def test_conjugate_gradients_match_cholesky(classifier, examples, tracer, monkeypatch):
    monkeypatch.setattr(solvers, "MAX_DIRECT_ROWS", 0)
    monkeypatch.setattr(solvers, "_PRECONDITIONER_RANK", 8)
    assert_close(support(Tracer(classifier, examples)), support(tracer), 5e-3)


def test_scores_are_linear_in_the_measurement(tracer, monkeypatch):
    monkeypatch.setattr(engine, "QUERIES_AT_ONCE", 2)
    weights, scores = np.array([2.0, -1.0, 0.5]), support(tracer)
    assert_close(tracer.scores(Measurement(QUERIES, [1, 1, 0], weights))[0], weights @ scores)
    tripled = Measurement(QUERIES, [1, 1, 0], readout=lambda logits, classes: 3 * log_odds(logits, classes))
    assert_close(tracer.scores(tripled), 3 * scores)


def test_a_row_supports_its_own_label_most(tracer, examples):
    scores = tracer.support(examples.texts[:30], examples.labels[:30])
    assert (scores.diagonal() > 0).all()
    assert np.mean(scores.argmax(1) == np.arange(30)) > 0.5


def test_token_scores_add_up_and_find_the_shared_word(classifier, tracer, examples):
    query = Measurement([QUERIES[0]], [1])
    scores = tracer.scores(query)[0]
    for position in (scores.argmax(), scores.argmin()):
        (shares,) = tracer.token_scores(query, [position])
        assert len(shares) == len(classifier.spans(examples.texts[position]))
        assert shares.sum() == pytest.approx(scores[position], rel=1e-3)
        assert np.abs(shares).max() > 2 * np.abs(np.median(shares))


def test_rounded_products_stay_close_in_both_directions():
    torch.manual_seed(0)
    layer, inputs, slope = (
        FrozenLinear.like(nn.Linear(256, 300)),
        torch.randn(2, 5, 256),
        torch.randn(2, 5, 300),
    )
    results = []
    for layer.precision in ("float32", "bfloat16", fastest_precision(torch.device("cpu"))):
        outputs = layer(inputs.requires_grad_())
        results.append(torch.cat([outputs.detach(), *torch.autograd.grad(outputs, inputs, slope)], 2))
    for rounded in results[1:]:
        assert_close(rounded, results[0], 0.02)


def test_inaccurate_rounding_is_not_used(tmp_path, examples, monkeypatch):
    folder = save_checkpoint(tmp_path, hidden_size=256, intermediate_size=256, initializer_range=0.02)
    classifier = load_classifier(folder)
    rows, classes = classifier.encode(examples.texts[:8]), np.ones(8, int)
    assert Sketcher(GradientTaps(Replica(classifier)), "bfloat16").calibrate(rows, classes).rounded
    monkeypatch.setattr(sketch, "MIN_ROUNDED_COSINE", 1.1)
    assert not Sketcher(GradientTaps(Replica(classifier)), "bfloat16").calibrate(rows, classes).rounded


def test_self_influence_is_the_final_models_residual(classifier, tracer, examples):
    own = classifier.probabilities(examples.texts)[np.arange(120), examples.targets(classifier.classes)]
    for _ in range(2):  # The second comes from the cache.
        np.testing.assert_allclose(tracer.self_influence(), 1 - own, atol=1e-5)


def test_a_measurement_is_checked(tracer):
    for measurement in (Measurement([], []), Measurement(QUERIES, [1]), Measurement(QUERIES, [0, 1, 2])):
        with pytest.raises(InputError):
            tracer.scores(measurement)


def fitted_network(rows):
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(rows + 2, 4, generator=generator, dtype=torch.float64)
    classes = (inputs[:, 0] + torch.randn(rows + 2, generator=generator) > 0).long()
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 2)).double()
    optimizer = torch.optim.SGD(network.parameters(), 0.3)
    for _ in range(30):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(inputs[:rows]), classes[:rows]).backward()
        optimizer.step()
    return network, inputs, classes, [{"0": row.numpy()} for row in inputs]


@pytest.mark.parametrize(("count", "tolerance"), [(16, 0.01), (64, 0.1)])
def test_lissa_matches_a_dense_inverse_hessian(count, tolerance):
    network, inputs, classes, rows = fitted_network(count)
    lissa = LissaEngine(Replica(network), rows[:count], classes[:count].numpy())
    named = dict(copy.deepcopy(network).named_parameters())
    flat = nn.utils.parameters_to_vector(named.values()).detach()

    def logits(vector):
        parts = vector.split([weight.numel() for weight in named.values()])
        weights = {name: part.view_as(named[name]) for name, part in zip(named, parts, strict=True)}
        return torch.func.functional_call(network, weights, inputs)

    def losses(vector):
        return nn.functional.cross_entropy(logits(vector), classes, reduction="none")[:count]

    hessian = torch.func.hessian(lambda vector: losses(vector).mean())(flat)
    damped = hessian + lissa.damping_and_scale[0] * torch.eye(len(flat))
    queries = torch.func.jacrev(lambda vector: log_odds(logits(vector), classes)[count:])(flat)
    expected = -queries @ torch.linalg.solve(damped, torch.func.jacrev(losses)(flat).T) / count
    assert_close(lissa.scores(Measurement(rows[count:], classes[count:].numpy())), expected, tolerance)


def test_lissa_says_when_it_diverges():
    network, _, classes, rows = fitted_network(16)
    # With every label turned, the weights lie far from a minimum, where curvature is negative.
    lissa = LissaEngine(Replica(network), rows[:16], 1 - classes[:16].numpy(), damping=0.02)
    with pytest.raises(DivergenceError, match="diverged"):
        lissa.scores(Measurement(rows[16:], classes[16:].numpy()))


def test_lissa_runs_on_a_transformer(classifier, examples):
    few = examples.take(range(12))
    scores = Tracer(classifier, few, method="lissa").support(few.texts[:1], few.labels[:1])
    assert np.isfinite(scores).all() and scores[0, 0] > 0
