"""Every ordinary checkpoint gives right probabilities and finite influence, or is refused."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import peft
import pytest
import torch
from checkpoints import ARCHITECTURES, save_checkpoint
from conftest import TINY
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from humor_audit import InputError, Recipe, Tracer, load_classifier, load_examples, train
from humor_audit.errors import DivergenceError
from humor_audit.models.loading import new_classifier

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXTS = ["Hi", "She told a very long joke about a duck, twice.", "He left [MASK] early <|endoftext|>"]


@pytest.fixture(scope="module")
def rows(train_file):
    return load_examples(train_file).take(range(40))


def assert_batch_free(classifier, rows):
    together = classifier.probabilities(TEXTS)
    np.testing.assert_allclose(
        together, np.concatenate([classifier.probabilities([text]) for text in TEXTS]), atol=1e-5
    )
    tracer = Tracer(classifier, rows)
    scores = tracer.support(TEXTS, ["1"] * 3)
    assert np.isfinite(scores).all() and scores.std() > 0
    alone = np.concatenate([tracer.support([text], ["1"]) for text in TEXTS])
    np.testing.assert_allclose(scores, alone, atol=1e-3 * np.abs(scores).max())


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_architectures_do_not_depend_on_the_batch(tmp_path, rows, architecture):
    folder = save_checkpoint(tmp_path, architecture)
    classifier = load_classifier(folder, base_model=folder)
    assert_batch_free(classifier, rows)
    assert classifier.count_cut(["word " * 9000, "word"]) == 1
    assert classifier.probabilities([("word " * 600, "a pair")]).shape == (1, 2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_read_in_float32(tmp_path, rows, dtype):
    classifier = load_classifier(save_checkpoint(tmp_path, dtype=dtype))
    assert classifier.network.dtype == torch.float32
    assert_batch_free(classifier, rows)


def raw_logits(network, folder):
    with torch.no_grad():
        return network.eval()(
            **AutoTokenizer.from_pretrained(folder)(TEXTS[:2], padding=True, return_tensors="pt")
        ).logits


def test_one_logit_is_a_sigmoid(tmp_path, rows):
    folder = save_checkpoint(tmp_path, num_labels=1)
    classifier = load_classifier(folder)
    expected = raw_logits(classifier.network, folder)[:, 0].sigmoid()
    np.testing.assert_allclose(
        classifier.probabilities(TEXTS[:2])[:, classifier.positive], expected, atol=1e-5
    )
    assert_batch_free(classifier, rows)


def test_a_multi_label_head_is_read_at_one_label(tmp_path, rows):
    names = {0: "rude", 1: "funny", 2: "long"}
    folder = save_checkpoint(tmp_path, id2label=names, problem_type="multi_label_classification")
    with pytest.raises(InputError, match="--positive-label"):
        load_classifier(folder)
    classifier = load_classifier(folder, positive_label="funny")
    expected = raw_logits(classifier.network, folder)[:, 1].sigmoid()
    np.testing.assert_allclose(
        classifier.probabilities(TEXTS[:2])[:, classifier.positive], expected, atol=1e-5
    )
    other = Tracer(load_classifier(folder, positive_label="rude"), rows).support(TEXTS, ["1"] * 3)
    assert not np.allclose(Tracer(classifier, rows).support(TEXTS, ["1"] * 3), other)


@pytest.mark.parametrize("task", ["SEQ_CLS", None])
def test_a_lora_adapter_needs_its_head(tmp_path, rows, task):
    network = AutoModelForSequenceClassification.from_pretrained(TINY, num_labels=3)
    adapted = peft.get_peft_model(network, peft.LoraConfig(task_type=task, r=2, init_lora_weights=False))
    adapted.save_pretrained(tmp_path)
    if task is None:
        with pytest.raises(InputError, match="lacks the weights classifier"):
            load_classifier(tmp_path)
        return
    classifier = load_classifier(tmp_path)
    np.testing.assert_allclose(classifier.logits(TEXTS[:2]), raw_logits(adapted, TINY), atol=1e-4)
    assert Tracer(classifier, rows).method == "midpoint"
    assert_batch_free(classifier, rows)


def test_a_base_model_is_never_audited():
    with pytest.raises(InputError, match="lacks the weights classifier"):
        load_classifier(TINY)


@pytest.mark.parametrize(
    ("damaged", "message"),
    [("tokenizer*", "no usable tokenizer files"), ("*.safetensors", "cannot be loaded")],
)
def test_an_incomplete_folder_is_refused(tmp_path, model_dir, damaged, message):
    folder = shutil.copytree(model_dir, tmp_path / "model", ignore=shutil.ignore_patterns(damaged))
    with pytest.raises(InputError, match=message):
        load_classifier(folder)


def test_the_base_comes_from_the_recipe_the_card_or_nowhere(tmp_path, model_dir, rows):
    assert load_classifier(model_dir).base_model == TINY
    folder = shutil.copytree(model_dir, tmp_path / "model", ignore=shutil.ignore_patterns("humor_audit.json"))
    unknown = Tracer(folder, rows)
    assert unknown.method == "final" and "base model is unknown" in unknown.notes[0]
    with pytest.raises(InputError, match="--base-model"):
        Tracer(folder, rows, method="midpoint")
    (folder / "README.md").write_text(f"---\nbase_model:\n- {TINY}\n---\n")
    assert Tracer(folder, rows).method == "midpoint"


@pytest.mark.parametrize(
    "shape", [{}, {"hidden_size": 128, "num_hidden_layers": 2, "intermediate_size": 512}]
)
def test_a_base_that_is_no_ancestor_is_refused(tmp_path, model_dir, rows, shape):
    stranger = save_checkpoint(tmp_path, kind=AutoModel, **shape)
    with pytest.raises(InputError, match="not the model that this one was fine-tuned from"):
        Tracer(load_classifier(model_dir, base_model=stranger), rows)


def test_a_trained_folder_is_ordinary_and_has_learned(model_dir, classifier, test_file):
    network = AutoModelForSequenceClassification.from_pretrained(model_dir)
    np.testing.assert_allclose(classifier.logits(TEXTS[:2]), raw_logits(network, model_dir), atol=1e-4)
    test = load_examples(test_file)
    assert np.mean(classifier.logits(test.texts).argmax(1) == test.targets(classifier.classes)) > 0.7


def test_the_seed_decides_training(rows):
    first, again, other = (train(rows, Recipe(TINY, epochs=1, seed=seed)).logits(TEXTS) for seed in (0, 0, 1))
    assert (first == again).all() and not np.allclose(first, other)


def test_training_refuses_what_it_cannot_do(tmp_path, rows):
    (tmp_path / "mine.txt").write_text("keep")
    with pytest.raises(InputError, match="already exists"):
        train(rows, Recipe(TINY), out=tmp_path)
    with pytest.raises(InputError, match="1 different labels"):
        train(pd.DataFrame({"text": ["a", "b"], "label": 1}), Recipe(TINY))
    with pytest.raises(DivergenceError, match="--lr"):
        train(rows, Recipe(TINY, lr=1e30, epochs=3), out=tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_the_stored_recipe_opens():
    assert Recipe.load(FIXTURES / "recipe-1.json") == Recipe(TINY, "prompt", epochs=20, lr=3e-4, shots=16)


def test_a_prompt_scores_its_own_mask_like_the_language_model():
    classifier = new_classifier(Recipe(TINY, "prompt"), ["0", "1"])
    ids = classifier.tokenizer("A duck walks in. That is [MASK].", return_tensors="pt")
    expected = AutoModelForMaskedLM.from_pretrained(TINY)(**ids).logits[0, -3].detach()
    answers = classifier.tokenizer.convert_tokens_to_ids(["normal", "funny"])
    np.testing.assert_allclose(classifier.logits(["A duck walks in"])[0], expected[answers], atol=1e-4)

    (row,) = classifier.encode(["a [MASK] " * 600])
    tokens = classifier.tokenizer.convert_ids_to_tokens(row["input_ids"])
    assert len(tokens) == 512 and tokens.count("[MASK]") == 1
    assert tokens[-5:] == ["that", "is", "[MASK]", ".", "[SEP]"]
    assert classifier.count_cut(["a " * 600, "a"]) == 1


def test_prompt_answers_are_whole_tokens(tmp_path):
    with pytest.raises(InputError, match="not one known token"):
        new_classifier(Recipe(TINY, "prompt", answers=("normal", "sidesplitting")), ["0", "1"])
    roberta = new_classifier(
        Recipe(save_checkpoint(tmp_path, "roberta", AutoModelForMaskedLM), "prompt"), ["0", "1"]
    )
    assert roberta.tokenizer.convert_ids_to_tokens(roberta.answer_ids) == ["Ġnormal", "Ġfunny"]
    assert (
        roberta.encode(["A duck"])[0]["input_ids"].tolist()
        == roberta.tokenizer("A duck. That is<mask>.").input_ids
    )


def test_a_few_shot_prompted_model_is_traced_to_its_own_rows(tmp_path, rows):
    trained = train(rows, Recipe(TINY, "prompt", shots=4, epochs=2), out=tmp_path / "model")
    loaded = load_classifier(tmp_path / "model")
    np.testing.assert_allclose(loaded.logits(TEXTS), trained.logits(TEXTS), atol=1e-4)
    assert sorted(Tracer(loaded, rows).examples.labels) == ["0"] * 4 + ["1"] * 4
    assert_batch_free(loaded, rows)
