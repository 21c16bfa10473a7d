"""`Influence` as a user of Captum's `TracInCP` would call it."""

import copy

import datasets
import numpy as np
import peft
import pytest
import torch
from captum.influence import DataInfluence
from conftest import TINY
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from humor_audit import Influence, InputError, Tracer, load_examples


@pytest.fixture(scope="module")
def plain():
    """A small network trained on two clouds of points, whose first five labels are wrong."""
    torch.manual_seed(0)
    labels = torch.arange(80) % 2
    points = torch.randn(80, 6) + 3 * (labels[:, None] - 0.5)
    labels[:5] = 1 - labels[:5]
    network = nn.Sequential(nn.Linear(6, 8), nn.ReLU(inplace=True), nn.Dropout(0.1), nn.Linear(8, 2))
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(40):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(points), labels).backward()
        optimizer.step()
    return network, points, labels


def test_top_k_aggregate_and_z_scores(plain):
    network, points, labels = plain
    influence, batch = Influence(network, TensorDataset(points, labels)), (points[5:9], labels[5:9])
    scores = influence.influence(batch)
    assert isinstance(influence, DataInfluence) and scores.shape == (4, 80)
    best, worst = influence.influence(batch, k=3), influence.influence(batch, k=3, proponents=False)
    assert best.indices.tolist() == scores.argsort(1, descending=True)[:, :3].tolist()
    torch.testing.assert_close(worst.influence_scores, scores.sort(1).values[:, :3])
    assert (labels[best.indices[:, 0]] == labels[5:9]).all() and (worst.indices[:, 0] < 5).all()
    loader = DataLoader(TensorDataset(*batch), batch_size=3)
    torch.testing.assert_close(influence.influence(loader, aggregate=True), scores.sum(0, keepdim=True))
    normalized = Influence(network, TensorDataset(points, labels), normalize=True).influence(batch)
    torch.testing.assert_close(normalized, (scores - scores.mean(1, True)) / scores.std(1, False, True))


def test_self_influence_finds_the_wrong_labels(plain):
    network, points, labels = plain
    influence = Influence(network, TensorDataset(points, labels))
    found = influence.self_influence()
    assert sorted(found.topk(5).indices.tolist()) == [0, 1, 2, 3, 4]
    torch.testing.assert_close(
        influence.self_influence((points[:9], labels[:9])), found[:9], atol=2e-3, rtol=0
    )


@pytest.mark.parametrize("method", ["final", "lissa"])
def test_a_bare_layer_with_one_logit_works(plain, method):
    _, points, labels = plain
    layer = nn.Linear(6, 1)
    nn.init.constant_(layer.weight, 0.1)
    scores = Influence(layer, TensorDataset(points, labels.float()), method=method).influence(
        (points[:2], labels[:2])
    )
    assert scores.isfinite().all() and (scores.diagonal() > 0).all()


@pytest.fixture(scope="module")
def encoded(model_dir, train_file):
    examples = load_examples(train_file).take(range(40))
    tokens = AutoTokenizer.from_pretrained(model_dir)(
        examples.texts, padding="max_length", max_length=48, return_tensors="pt"
    )
    return examples, dict(tokens), torch.tensor([int(label) for label in examples.labels])


def test_every_kind_of_batch_gives_the_tracers_scores(model_dir, classifier, encoded):
    examples, tokens, labels = encoded
    network = AutoModelForSequenceClassification.from_pretrained(model_dir)
    expected = Tracer(classifier, examples).support(examples.texts[:3], examples.labels[:3])
    query = {name: values[:3] for name, values in tokens.items()} | {"labels": labels[:3]}
    ordered = TensorDataset(tokens["input_ids"], tokens["attention_mask"], tokens["token_type_ids"], labels)
    unpadded = datasets.Dataset.from_dict(
        {**classifier.tokenizer(examples.texts), "text": examples.texts, "label": labels}
    )
    for training in (ordered, DataLoader(ordered, batch_size=7), unpadded):
        scores = Influence(network, training, base_model=TINY).influence(query)
        np.testing.assert_allclose(scores, expected, atol=2e-3 * np.abs(expected).max())


@pytest.mark.parametrize("kind", ["half", "lora", "lissa"])
def test_the_users_model_is_left_as_it_was(model_dir, encoded, kind):
    _, tokens, labels = encoded
    network = AutoModelForSequenceClassification.from_pretrained(model_dir)
    if kind == "lora":
        network = peft.get_peft_model(
            network, peft.LoraConfig(task_type="SEQ_CLS", r=2, init_lora_weights=False)
        )
    network = (network.half() if kind == "half" else network).train()

    def state():
        hooks = sum(len(part._forward_hooks) + len(part._forward_pre_hooks) for part in network.modules())
        flags = [(weight.requires_grad, weight.grad, weight.dtype) for weight in network.parameters()]
        return repr(network), network.training, network.config._attn_implementation, hooks, flags

    before, weights = state(), copy.deepcopy(network.state_dict())
    batch = {name: values[:6] for name, values in tokens.items()} | {"labels": labels[:6]}
    influence = Influence(network, batch, base_model=TINY, method="lissa" if kind == "lissa" else None)
    with torch.no_grad():
        assert influence.influence(batch, aggregate=True).isfinite().all()
    assert state() == before
    assert all(torch.equal(weights[name], value) for name, value in network.state_dict().items())


def test_bad_input_is_named(plain):
    network, points, labels = plain
    with pytest.raises(InputError, match="one label"):
        Influence(network, TensorDataset(points, points))
    with pytest.raises(InputError, match="midpoint needs a Hugging Face model"):
        Influence(network, TensorDataset(points, labels), method="midpoint")
    with pytest.raises(InputError, match="class 7"):
        Influence(network, TensorDataset(points, labels)).influence((points[:1], torch.tensor([7])))
