import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import ByteLevelBPETokenizer
from transformers import GPT2Config, GPT2ForSequenceClassification, PreTrainedTokenizerFast

from humor_audit.errors import InputError
from humor_audit.models.classifier import HeadClassifier
from humor_audit.models.loading import new_classifier
from humor_audit.models.recipe import Recipe
from humor_audit.tokens import passes as passes_module
from humor_audit.tokens.attribution import attribute, passes_over
from humor_audit.tokens.faithfulness import TOP_SHARES, chance_faithfulness
from humor_audit.tokens.methods import METHODS
from humor_audit.tokens.names import TITLES
from humor_audit.tokens.words import find_words

TEXT = "My aunt unfathomably repainted the [MASK] fence"
PLAIN = "My aunt quietly repainted the old garden fence on Monday"
PAIR = ("She repainted the fence.", "It's wet!")


@pytest.fixture(scope="module")
def models(classifier):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator([TEXT, *PAIR], vocab_size=280, special_tokens=["<end>"], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, pad_token="<end>")
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=280, n_embd=16, n_layer=1, n_head=2, pad_token_id=0, initializer_range=0.3)

    def prompted(template):
        return new_classifier(Recipe(classifier.base_model, "prompt", template=template), ["0", "1"], "cpu")

    return {
        "head": classifier,
        "decoder": HeadClassifier(GPT2ForSequenceClassification(config), tokenizer, ["0", "1"], "gpt").eval(),
        "prompt": prompted("{text}. That is {mask}."),
        "pair prompt": prompted("{text}? {mask}, {pair}"),
    }


def odds(classifier, texts):
    logits = classifier.logits(texts)
    return logits[:, 1] - logits[:, 0]


def scores_of(attribution):
    return np.array([word.score for word in attribution.words])


def words_of(classifier, text):
    words = find_words(classifier, text)
    return [word.text for word in words.scored(np.zeros(len(words)))]


def test_every_method_has_a_title():
    assert list(METHODS) == list(TITLES)


@pytest.mark.parametrize("kind", ["head", "decoder", "prompt"])
def test_pieces_merge_into_the_users_words(models, kind):
    found = words_of(models[kind], "She's  UNFATHOMABLY naïve...\n'ok' 🙂 你好")
    assert found == ["She's", "UNFATHOMABLY", "naïve", "...", "'", "ok", "'", "🙂", "你", "好"]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text("ab é'.!你🙂\n", min_size=1, max_size=20))
def test_words_hold_every_character_once(models, text):
    for kind in ("head", "decoder"):
        assert "".join(words_of(models[kind], text)) == "".join(text.split())


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("head", TEXT),
        ("head", PAIR),
        ("decoder", TEXT),
        ("decoder", "a"),
        ("prompt", TEXT),
        ("pair prompt", PAIR),
    ],
)
def test_every_method_scores_every_word_and_integration_is_complete(models, kind, text):
    passes = passes_over(models[kind], text, 1)
    found = {method: attribute(passes, method) for method in METHODS}
    for attribution in found.values():
        assert "".join(word.text for word in attribution.words) == "".join(text).replace(" ", "")
        assert np.isfinite(scores_of(attribution)).all()
    integrated = found["integrated-gradients"]
    assert integrated.completeness.passed
    assert scores_of(integrated).sum() == pytest.approx(integrated.completeness.change, rel=0.01, abs=0.01)


def test_integrated_gradients_add_up_to_the_change_from_a_masked_text(classifier):
    masked = classifier.tokenizer("[MASK] [MASK] [MASK]", return_tensors="pt").to(classifier.device)
    logits = classifier.network(**masked).logits[0].tolist()
    change = odds(classifier, ["my aunt swims"])[0] - (logits[1] - logits[0])
    found = attribute(passes_over(classifier, "my aunt swims", 1), "integrated-gradients")
    assert scores_of(found).sum() == pytest.approx(change, rel=0.01, abs=0.01)


def test_gradient_x_input_matches_plain_autograd(classifier):
    encoded = classifier.tokenizer("my aunt swims", return_tensors="pt").to(classifier.device)
    embeddings = classifier.network.get_input_embeddings()(encoded.input_ids)
    logits = classifier.network(inputs_embeds=embeddings).logits[0]
    (gradient,) = torch.autograd.grad(logits[1] - logits[0], embeddings)
    my, aunt, *swims = (gradient * embeddings).sum(2)[0, 1:-1].tolist()
    found = attribute(passes_over(classifier, "my aunt swims", 1), "gradient-x-input")
    assert scores_of(found) == pytest.approx([my, aunt, sum(swims)], abs=1e-4)


@pytest.mark.parametrize("kind", ["head", "prompt"])
def test_leave_one_out_matches_deleting_each_word(models, kind):
    words = PLAIN.split()
    shorter = [" ".join(words[:at] + words[at + 1 :]) for at in range(len(words))]
    found = attribute(passes_over(models[kind], PLAIN, 1), "leave-one-out")
    assert scores_of(found) == pytest.approx(
        odds(models[kind], [PLAIN]) - odds(models[kind], shorter), abs=1e-4
    )


def test_faithfulness_matches_deleting_the_top_words(classifier):
    passes, words = passes_over(classifier, PLAIN, 1), np.array(PLAIN.split())
    found = attribute(passes, "lime")
    tops = [np.argsort(-scores_of(found), kind="stable")[: int(np.ceil(10 * share))] for share in TOP_SHARES]
    whole = classifier.probabilities([PLAIN])[0, 1]
    without = classifier.probabilities([" ".join(np.delete(words, top)) for top in tops])[:, 1]
    alone = classifier.probabilities([" ".join(words[np.sort(top)]) for top in tops])[:, 1]
    assert found.faithfulness.comprehensiveness == pytest.approx(whole - without.mean(), abs=1e-4)
    assert found.faithfulness.sufficiency == pytest.approx(whole - alone.mean(), abs=1e-4)
    assert found.faithfulness.overall > chance_faithfulness(passes, 0).overall


def test_input_reduction_keeps_the_prediction(classifier):
    predicted = int(classifier.logits([PLAIN]).argmax())
    found = attribute(passes_over(classifier, PLAIN, predicted), "input-reduction")
    left = [word.text for word in found.words if word.score == 1]
    assert 0 < len(left) < len(PLAIN.split())
    assert classifier.logits([" ".join(left)]).argmax() == predicted


@pytest.mark.parametrize("method", ["smoothgrad", "lime"])
def test_the_seed_decides_and_the_callers_generator_is_left_alone(classifier, method):
    passes, state = passes_over(classifier, PLAIN, 1), torch.get_rng_state()
    assert attribute(passes, method, 1) == attribute(passes, method, 1) != attribute(passes, method, 2)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("method", ["integrated-gradients", "leave-one-out"])
def test_scores_do_not_depend_on_the_batch_size(classifier, method, monkeypatch):
    passes = passes_over(classifier, TEXT, 1)
    batched = scores_of(attribute(passes, method))
    monkeypatch.setattr(passes_module, "tokens_per_batch", lambda _: 1)
    assert scores_of(attribute(passes, method)) == pytest.approx(batched, abs=1e-4)


def test_bad_requests_are_refused(classifier):
    with pytest.raises(InputError, match="no word"):
        attribute(passes_over(classifier, "\u200b", 1), "lime")
    with pytest.raises(InputError, match="Choose from"):
        attribute(passes_over(classifier, TEXT, 1), "shap")
