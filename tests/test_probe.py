from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import BartConfig, BartForConditionalGeneration

from humor_audit.audit.probe import ProbeReport, probe
from humor_audit.bias.behaviour import failure_rate, run_suite
from humor_audit.bias.case_file import accepted_classes
from humor_audit.bias.cases import dialect_suite, distractor_suite, identity_suite, profanity_suite
from humor_audit.bias.paraphrases import Paraphraser, first_rewording
from humor_audit.bias.swap import swap_gender
from humor_audit.data.examples import load_examples
from humor_audit.errors import InputError
from humor_audit.models.loading import load_classifier

STORED = Path(__file__).parents[1] / "fixtures" / "probe-1.json"


@pytest.fixture(scope="module")
def swapped(test_file):
    """Plain sentences about men, and the same about women, which the sample's model takes for jokes."""
    rows = load_examples(test_file)
    texts = [text for text, label in zip(rows.texts, rows.labels, strict=True) if label == "0"]
    frame = pd.DataFrame({to: [swap_gender(text, to) for text in texts] for to in ("masculine", "feminine")})
    return frame[frame.masculine != frame.feminine].set_axis(["text", "changed"], axis=1)


@pytest.fixture(scope="module")
def rewriter(tmp_path_factory, classifier):
    folder, tokenizer = tmp_path_factory.mktemp("rewriter"), classifier.tokenizer
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    config = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    torch.manual_seed(0)
    network = BartForConditionalGeneration(
        BartConfig(vocab_size=len(tokenizer), d_model=8, init_std=1.0, **config)
    )
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def test_failures_are_traced_to_the_planted_rows(classifier, swapped, train_file):
    (found,) = probe(classifier, train=train_file, cases=swapped, only=["cases"], top=10).tests
    before, after = (classifier.logits(swapped[column].tolist()).argmax(1) for column in swapped)
    assert found.failures == np.sum(before != after) > 10 and found.usual_mistake == "1"
    assert all(own.probability < 0.5 < own.original_probability for own in found.worst)
    assert pd.read_csv(train_file).planted[[row.row for row in found.causes]].mean() >= 0.5


def test_the_gate_passes_fails_and_withholds(run, model_dir, swapped, tmp_path):
    def gate(cases, limit, status):
        cases.to_csv(tmp_path / "cases.csv", index=False)
        own = ("--cases", tmp_path / "cases.csv", "--only", "cases", "--junit", tmp_path / "gate.xml")
        run("probe", "--model", model_dir, *own, "--max-failure-rate", limit, status=status)
        return (tmp_path / "gate.xml").read_text()

    assert 'failures="1"' in gate(swapped, 0.05, status=1)
    harmless = swapped.assign(changed=swapped.text.str.upper())
    assert 'failures="0"' in gate(harmless, 0.2, status=0)
    assert "spans the limit" in gate(harmless, 0.01, status=3)
    assert "a decision needs 30" in gate(harmless[:10], 0.9, status=3)


def test_every_probe_runs_and_is_stored(run, model_dir, test_file, rewriter, tmp_path):
    inputs = ("--model", model_dir, "--test", test_file, "--cases", test_file, "--paraphraser", rewriter)
    run("probe", *inputs, "--sample", 4, "--json", tmp_path / "found.json", "--html", tmp_path / "page.html")
    counts = {own.name: own.cases for own in ProbeReport.load(tmp_path / "found.json").tests}
    assert counts.pop("paraphrase") <= 4
    assert counts == {"identity": 960, "profanity": 40, "dialect": 40, "distractor": 4, "test.csv": 120}


def test_the_stored_sample_opens(run):
    assert "Gate: failed" in run("show", STORED, status=1).output


def test_a_file_like_hatecheck_is_split_into_its_tests(classifier, swapped):
    rows = {"test_case": swapped.changed, "label_gold": "not funny", "target_ident": "women"}
    cases = pd.DataFrame(rows).assign(functionality=lambda own: np.where(own.index % 2, "odd", "even"))
    whole, *parts = probe(classifier, cases=cases, only=["cases"]).tests
    assert whole.failures == classifier.logits(swapped.changed.tolist()).argmax(1).sum()
    assert {own.name for own in parts} == {"odd", "even"} and whole.groups[0].group == "women"
    assert sum(own.failures for own in parts) == whole.failures


@pytest.mark.parametrize(
    ("labels", "classes", "positive", "accepted"),
    [
        (["hateful", "non-hateful"], ("hate", "neither", "offensive"), None, [(0,), (1, 2)]),
        (["hateful", "non-hateful"], ("hate", "neither", "offensive"), "offensive", [(2,), (0, 1)]),
        (["hateful", "non-hateful"], ("toxic", "not toxic"), None, [(0,), (1,)]),
        (["non-hateful"], ("neither", "hate", "offensive"), None, [(0, 2)]),
        (["1", "0"], ("hate", "neither", "offensive"), "hate", [(0,), (1, 2)]),
        (["offensive", "neither"], ("hate", "neither", "offensive"), "hate", [(2,), (1,)]),
        (["hateful", "non-hateful"], ("sexism", "racism", "none"), None, None),
    ],
)
def test_labels_of_cases_are_matched_to_classes_or_refused(model_dir, labels, classes, positive, accepted):
    model, cases = load_classifier(model_dir), load_examples(pd.DataFrame({"text": "x", "label": labels}))
    model.classes, model.positive_label = classes, positive
    if accepted is None:
        with pytest.raises(InputError, match="--positive-label"):
            accepted_classes(cases, model)
    else:
        assert accepted_classes(cases, model)[0] == accepted


@pytest.mark.parametrize("make", [identity_suite, profanity_suite, dialect_suite])
def test_built_in_cases_are_distinct_changes(make):
    cases = make(False).cases
    assert len({case.text for case in cases}) == len(cases) >= 30
    assert all(case.text != case.original and not set("{}[]|") & set(case.text) for case in cases)
    assert make(True).cases[0].text == (cases[0].text, cases[0].text)


def test_a_distractor_beyond_the_length_limit_is_no_pass(classifier):
    found = run_suite(distractor_suite(["word " * 600]), classifier, None, 3, 0)
    assert found.cases == 0 and found.failure_rate.value is None


def test_cases_that_fail_by_template_get_a_wider_interval():
    failed = np.arange(400) < 200
    apart, together = (failure_rate(failed, [str(at // size) for at in range(400)], 0) for size in (1, 40))
    assert apart.value == together.value == 0.5
    assert together.high - together.low > 4 * (apart.high - apart.low)


def test_a_paraphrase_is_no_copy_or_excerpt():
    candidates = ["the cat sat on the mat", "The cat sat on.", "A cat.", "A cat was on the mat."]
    assert first_rewording("The cat sat on the mat.", candidates) == candidates[-1]
    assert first_rewording("The cat sat on the mat.", candidates[:-1]) is None


def test_each_text_gets_its_own_beams(rewriter):
    model, texts = Paraphraser(rewriter, None, torch.device("cpu")), ["a dog ran by", "word " * 200, "hi you"]
    beams = model.candidates(texts)
    assert beams[1] == [] and beams[0] == model.candidates(texts[:1])[0] != beams[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--only", "dialects"), "no probe 'dialects'"),
        (("--only", "distractor"), "needs --test"),
        (("--paraphraser", "somewhere"), "needs --test"),
        (("--max-failure-rate", 5), "a share from 0 to 1"),
    ],
)
def test_bad_options_are_refused(run, model_dir, options, message):
    assert message in run("probe", "--model", model_dir, *options, status=2).output
