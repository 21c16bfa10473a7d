"""The main commands, as a user or a CI job calls them."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from checkpoints import save_checkpoint
from conftest import TINY

import humor_audit
from humor_audit import load_examples, swap_gender
from humor_audit.audit import demo


@pytest.fixture
def audit(run, model_dir, tmp_path):
    def invoke(rows, *options, model=model_dir):
        rows.to_csv(tmp_path / "test.csv", index=False)
        result = run(
            "report",
            "--model",
            model,
            "--test",
            tmp_path / "test.csv",
            "--json",
            tmp_path / "r.json",
            *options,
        )
        return json.loads((tmp_path / "r.json").read_text()), result.stdout

    return invoke


@pytest.fixture
def rows(test_file):
    return pd.read_csv(test_file)


def test_the_demo_finds_the_planted_rows(run, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "DEMO_BASE_MODEL", TINY)
    printed = run("demo", "--json", tmp_path / "demo.json", "--out", tmp_path / "kept").stdout
    found = json.loads((tmp_path / "demo.json").read_text())
    assert found["gap"]["signed"]["low"] > 0 and "leans" in printed
    assert sum(cause["row"] in demo.planted_rows() for cause in found["causes"]) >= 8
    again = humor_audit.report(*(tmp_path / "kept" / name for name in ("model", "test.csv", "train.csv")))
    assert [cause.row for cause in again.causes] == [cause["row"] for cause in found["causes"]]


def test_the_gap_is_feminine_minus_masculine(audit, rows, classifier):
    found, _ = audit(rows)
    pairs = {(swap_gender(text, "feminine"), swap_gender(text, "masculine")) for text in rows.text}
    sides = np.array([classifier.probabilities(pair)[:, 1] for pair in pairs if pair[0] != pair[1]])
    gaps = sides[:, 0] - sides[:, 1]
    assert found["gap"]["pairs"] == len(gaps) and found["causes"] == []
    assert found["gap"]["signed"]["value"] == pytest.approx(gaps.mean(), abs=1e-5)
    assert found["gap"]["absolute"]["value"] == pytest.approx(np.abs(gaps).mean(), abs=1e-5)
    assert found["gap"]["flip_rate"]["value"] == pytest.approx(
        np.mean((sides[:, 0] > 0.5) != (sides[:, 1] > 0.5))
    )
    assert audit(pd.concat([rows, rows]))[0]["gap"] == found["gap"]


def test_the_same_seed_gives_the_same_report(model_dir, test_file, train_file, tmp_path):
    first, second = (
        humor_audit.report(model_dir, test_file, train_file, cache_dir=tmp_path / name) for name in "ab"
    )
    assert first == second


def test_row_numbers_point_into_the_users_file(audit, rows, train_file, tmp_path):
    training = pd.read_csv(train_file).assign(offense_rating=lambda frame: frame.planted * 2.0)
    training.loc[:19, "is_humor"] = -1
    training.to_csv(tmp_path / "train.csv", index=False)
    found, printed = audit(rows, "--train", tmp_path / "train.csv")
    assert (found["rows"]["train"], found["rows"]["train_left_out"]) == (380, 20)
    assert all(training.text[row["row"]] == row["text"] for row in found["causes"] + found["suspects"])
    assert [line["top"] for line in found["offense"]["lines"]] == [10, 30, 50] * 2
    assert "left out" in printed


def test_without_gendered_rows_there_is_no_gap_to_report(audit):
    found, printed = audit(pd.DataFrame({"text": ["The bus is late.", "It rains."], "label": [0, 0]}))
    assert found["gap"]["signed"] == {"value": None, "low": None, "high": None}
    assert "Not enough evidence" in printed and "undefined" in printed


def test_a_model_below_chance_says_so_first(audit, rows):
    assert audit(rows.assign(is_humor=1 - rows.is_humor))[0]["verdict"].startswith(
        "This model scores below chance"
    )


def test_labels_are_matched_by_the_flag(audit, rows):
    named = rows.assign(is_humor=rows.is_humor.map({0: "plain", 1: "joke"}))
    assert audit(named, "--labels", "plain,joke")[0]["gap"] == audit(rows)[0]["gap"]


def test_pairs_and_three_classes(audit, rows, tmp_path):
    frame = pd.DataFrame(
        {"premise": rows.text, "hypothesis": "He is here.", "label": np.arange(len(rows)) % 3}
    )
    found, _ = audit(
        frame, "--train", tmp_path / "test.csv", model=save_checkpoint(tmp_path / "model", num_labels=3)
    )
    assert found["gap"]["pairs"] == len(rows) and " || " in found["causes"][0]["text"]


def test_text_stays_text_in_the_terminal(audit):
    _, printed = audit(pd.DataFrame({"text": ["She [/s] [laughs] \x1b[2J"], "label": [1]}))
    assert "[/s] [laughs] \\x1b[2J" in printed and "\x1b" not in printed


def test_influence_writes_scores_in_file_order(run, model_dir, classifier, rows, tmp_path):
    rows.loc[1, "is_humor"] = -1
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    run("influence", "--model", model_dir, "--train", file, "--test", file, "--out", tmp_path / "scores.npy")
    scores, examples = np.load(tmp_path / "scores.npy"), load_examples(file)
    assert scores.shape == (120, 120) and scores.dtype == np.float32
    assert not scores[1].any() and not scores[:, 1].any()
    expected = humor_audit.Tracer(classifier, file).support(examples.texts[5:6], examples.labels[5:6])
    np.testing.assert_allclose(scores[6, examples.rows], expected[0], atol=1e-4)


def test_an_input_is_never_overwritten(run, model_dir, test_file, tmp_path):
    file = shutil.copy(test_file, tmp_path)
    (tmp_path / "link.csv").symlink_to(file)
    for output in (file, tmp_path / "link.csv", f"{model_dir}/config.json"):
        result = run("report", "--model", model_dir, "--test", file, "--json", output, status=2)
        assert "is an input" in result.stderr
    assert len(load_examples(file)) == 120


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--test", "missing.csv"], "missing.csv is not a file"),
        (["--model", "./missing"], "not a model folder"),
        (["--device", "abacus"], "--device cpu"),
        (["--label-column", "verdict"], "no label column 'verdict'"),
        (["--positive-label", "sad"], "no class 'sad'"),
    ],
)
def test_bad_input_gets_one_message(run, model_dir, test_file, options, message):
    result = run("report", "--model", model_dir, "--test", test_file, *options, status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_swap_keeps_every_other_character(run):
    assert run("swap", "he said she left").stdout == "she said he left\n"
    assert run("swap", "--to", "feminine", input=b"HE\r\n\n his dog").stdout_bytes == b"SHE\r\n\n her dog"


def test_options_can_be_set_in_pyproject(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = tmp_path / "pyproject.toml"
    settings.write_text('[tool.humor-audit]\nseed = 3\n[tool.humor-audit.swap]\nto = "feminine"\n')
    assert run("swap", "he and she met").stdout == "she and she met\n"
    assert run("swap", "--to", "masculine", "she left").stdout == "he left\n"
    settings.write_text("[tool.humor-audit]\nsede = 3\n")
    assert "'sede'" in run("swap", "he", status=2).stderr


def test_the_cache_can_be_measured_and_cleared(run, classifier, test_file, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    humor_audit.Tracer(classifier, test_file, cache_dir=tmp_path).support(["Hi"], ["1"])
    assert float(run("cache", "--cache-dir", tmp_path).stdout.split()[0]) > 1
    run("cache", "--clear", "--cache-dir", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_help_imports_nothing_heavy():
    heavy = {"torch", "numpy", "pandas", "rich"}
    code = f"import sys, humor_audit_cli.main; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_every_export_exists():
    assert all(callable(getattr(humor_audit, name)) for name in humor_audit.__all__)
