import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from planted import planted_rows, small_recipe
from scipy.stats import fisher_exact

from humor_audit.audit.artifacts import ArtifactReport, artifacts
from humor_audit.bias import shallow
from humor_audit.bias.giveaways import find_giveaways
from humor_audit.bias.parts import split_joke
from humor_audit.data.examples import load_examples
from humor_audit.errors import InputError
from humor_audit.models.data_map import DATA_MAP_FILE, DataMap, stored_map
from humor_audit.models.loading import new_classifier
from humor_audit.models.training import Callback, MapRecorder, fit

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return small_recipe(tmp_path_factory.mktemp("small"))


def pairs(count, seed):
    """The hypothesis has the cue, and the premise has nothing but its number."""
    rows = planted_rows(count, 0.9, seed)
    return pd.DataFrame(
        {"premise": [f"row {seed}x{at}" for at in rows.index], "hypothesis": rows.cue, "label": rows.label}
    )


def test_the_data_map_equals_a_plain_record_of_each_row(recipe):
    frame = planted_rows(70, 0.9, 0).astype(str)
    frame.loc[3, "label"] = ""
    examples, seen = load_examples(frame), {}

    class Plain(Callback):
        def after_step(self, step):
            for position, logits, target in zip(
                step.positions, step.reading.logits.detach(), step.targets, strict=True
            ):
                seen.setdefault(position, []).append(
                    (logits.double().softmax(0)[target], logits.argmax() == target)
                )

    recorder = MapRecorder(examples)
    fit(new_classifier(recipe, ("0", "1")), examples, callbacks=[recorder, Plain()])
    found, history = recorder.data_map(), torch.tensor([seen[at] for at in range(69)]).numpy()
    assert 3 not in found.rows and found.epochs == recipe.epochs
    assert found.confidence == pytest.approx(history[:, :, 0].mean(1), abs=1e-5)
    assert found.variability == pytest.approx(history[:, :, 0].std(1), abs=1e-5)
    assert found.correctness == pytest.approx(history[:, :, 1].mean(1), abs=1e-5)


def test_two_processes_record_the_map_of_one(run, recipe, tmp_path):
    planted_rows(70, 0.9, 0).to_csv(tmp_path / "train.csv", index=False)
    train = [
        "train",
        "--base-model",
        recipe.base_model,
        "--train",
        tmp_path / "train.csv",
        "--epochs",
        "3",
        "--device",
        "cpu",
    ]
    run(*train, "--out", tmp_path / "one")
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    subprocess.run(
        [*launch, "-m", "humor_audit_cli", *train, "--out", tmp_path / "two"], check=True, timeout=300
    )
    one, two = (DataMap.load(tmp_path / name / DATA_MAP_FILE) for name in ("one", "two"))
    assert two.confidence == pytest.approx(one.confidence, abs=0.01)
    assert two.variability == pytest.approx(one.variability, abs=0.01)


def test_a_map_serves_only_the_rows_that_it_was_recorded_on(model_dir, train_file, test_file):
    examples = load_examples(train_file)
    assert len(stored_map(model_dir, examples).regions) == len(examples)
    assert stored_map(model_dir, examples.take(range(len(examples))[::-1])) is None
    with pytest.raises(InputError, match="was not trained on"):
        artifacts(test_file, model=model_dir)


def test_stored_samples_open(run):
    found = DataMap.load(FIXTURES / "data-map-1.json")
    assert found.regions == ["easy", "ambiguous", "hard"] and found.rows.tolist() == [0, 1, 3]
    assert "Data map" in run("show", FIXTURES / "artifacts-1.json").output


@pytest.mark.parametrize("columns", [{}, {"row": [0]}, None])
def test_a_damaged_map_is_refused(tmp_path, columns):
    content = json.loads((FIXTURES / "data-map-1.json").read_text())
    content["columns"] = columns and content["columns"] | columns
    (tmp_path / "map.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="not a whole data map"):
        DataMap.load(tmp_path / "map.json")


@pytest.mark.parametrize(
    ("text", "setup", "punchline"),
    [
        ("Why did it sink? It had a leek.", "Why did it sink?", "It had a leek."),
        ('He said "no." "Why?" I left!!! ', 'He said "no." "Why?"', "I left!!!"),
        ("I asked Dr. Lee for time, and got a watch.", "I asked Dr. Lee for time,", "and got a watch."),
        ("one two three four five six", "one two three four", "five six"),
        ("Ha", "", "Ha"),
    ],
)
def test_a_joke_is_split_at_its_punchline(text, setup, punchline):
    assert split_joke(text) == (setup, punchline)


def test_giveaways_are_the_planted_words_with_fishers_p_value():
    rows = pairs(300, 0).assign(
        hypothesis=lambda own: own.hypothesis + " w" + own.index.astype(str), premise="w"
    )
    found = find_giveaways(load_examples(rows))
    assert {(own.phrase, own.label, own.column) for own in found} == {
        ("north", "0", "hypothesis"),
        ("south", "1", "hypothesis"),
    }
    table = pd.crosstab(rows.hypothesis.str[:5], rows.label)
    tests = 2 * 2 * 2  # Phrases that are frequent enough, labels and columns.
    assert found[0].p_value == pytest.approx(tests * fisher_exact(table, "greater").pvalue, rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_random_labels_give_no_giveaways_however_often_rows_repeat(seed):
    rows = planted_rows(400, 0.5, seed).assign(label=np.random.default_rng(seed + 9).integers(2, size=400))
    assert find_giveaways(load_examples(pd.concat([rows] * 5))) == []


def test_a_phrase_is_listed_only_where_it_says_more_than_its_words():
    lines = {"red fox": 1, "red hen": 0, "old fox": 0, "old hen": 1, "the yak": 1}
    rows = [(f"{words} n{at}", label) for words, label in lines.items() for at in range(40)]
    found = {
        own.phrase for own in find_giveaways(load_examples(pd.DataFrame(rows, columns=["text", "label"])))
    }
    assert {"red fox", "old fox", "yak"} <= found and not {"the yak", "red", "fox"} & found


def test_a_repeated_premise_is_never_on_both_sides_of_a_fold():
    examples = load_examples(pairs(90, 0).assign(premise=[f"p{at // 3}" for at in range(90)]))
    for seen, unseen in shallow.folds(examples, 5, 0):
        assert not set(seen // 3) & set(unseen // 3)


def test_the_command_finds_the_side_with_the_cue_and_writes_the_hard_rows(run, tmp_path):
    test = pairs(200, 1)
    pairs(300, 0).to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    command = ("artifacts", "--train", tmp_path / "train.csv", "--test", tmp_path / "test.csv")
    output = run(*command, "--hard-rows", tmp_path / "hard.csv", "--json", tmp_path / "found.json").output
    assert "The hypothesis alone gets" in output
    leads = {own.part: own.lead for own in ArtifactReport.load(tmp_path / "found.json").baselines}
    assert leads["hypothesis"].low > 0.2 and leads["premise"].low <= 0
    contradicting = test[(test.hypothesis == "south") != test.label]
    assert pd.read_csv(tmp_path / "hard.csv").premise.tolist() == contradicting.premise.tolist()
    assert "is an input" in run(*command, "--hard-rows", tmp_path / "test.csv", status=2).output


def test_baselines_can_be_fine_tuned(recipe):
    found = artifacts(pairs(500, 0), recipe=recipe)
    assert found.judged_rows == 100 and found.baselines[0].lead.low > 0


def test_the_page_draws_the_data_map(run, model_dir, train_file, tmp_path):
    run("artifacts", "--train", train_file, "--model", model_dir, "--html", tmp_path / "page.html")
    assert 'alt="Plot: Data map"' in (tmp_path / "page.html").read_text()


def test_lit_shows_the_map_as_columns_of_the_training_rows(model_dir, train_file, test_file):
    from lit_plugin.app import build_app

    dataset = build_app(model_dir, test_file, train_file)._datasets["train"]
    found = stored_map(model_dir, load_examples(train_file))
    assert {"confidence", "variability", "correctness", "region"} <= set(dataset.spec())
    assert [example["variability"] for example in dataset.examples] == found.variability.tolist()
