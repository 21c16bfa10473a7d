import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from humor_audit_cli.views.explanation import show_explanation
from rich.console import Console

from humor_audit.audit.explain import Explanation, explain
from humor_audit.audit.run import report
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import Tracer
from humor_audit.tokens.bridge import key_words
from humor_audit.tokens.names import TITLES
from humor_audit.tokens.words import Word

TEXT = "She repainted the garden fence."
QUICK = ["gradient-x-input"]


@pytest.fixture(scope="module")
def tracer(classifier, train_file):
    return Tracer(classifier, train_file)


def test_the_command_shows_and_saves_what_the_library_finds(run, model_dir, train_file, tracer, tmp_path):
    out = tmp_path / "out.json"
    shown = run(
        "explain", "--model", model_dir, "--train", train_file, "--saliency", "all", "--json", out, TEXT
    )
    saved = json.loads(out.read_text())
    assert saved == json.loads(json.dumps(explain(tracer, TEXT, saliency=list(TITLES)).to_dict()))
    assert all(title in shown.stdout for title in TITLES.values())
    assert "He repainted" in shown.stdout

    scores = tracer.support([TEXT], [saved["explained_class"]])[0]
    assert [row["row"] for row in saved["supporting"]] == np.argsort(-scores)[:5].tolist()
    assert [row["score"] for row in saved["opposing"]] == pytest.approx(np.sort(scores)[:5])


def test_stored_explanations_open(run, classifier, tmp_path):
    sample = Path(__file__).parents[1] / "fixtures" / "explanation-1.json"
    stored = json.loads(sample.read_text())
    assert json.loads(json.dumps(Explanation.load(sample).to_dict())) == stored | {"kind": "explanation"}
    assert "Training rows for" in run("show", sample).stdout
    (pair := explain(classifier, ("She left.", "It rains."), saliency=["lime"])).save(tmp_path / "pair.json")
    assert Explanation.load(tmp_path / "pair.json") == pair


def test_the_gap_and_its_rows_are_the_reports(tracer, classifier, train_file):
    found = explain(tracer, TEXT, gap=True, saliency=QUICK)
    audit = report(classifier, pd.DataFrame({"text": [TEXT], "label": [0]}), train_file, top=5)
    assert found.gap == pytest.approx(audit.gap.signed.value, abs=1e-6)
    assert found.gap == pytest.approx(
        found.prediction.probabilities["1"] - found.swapped.probabilities["1"], abs=1e-5
    )
    assert [row.row for row in found.supporting] == [row.row for row in audit.causes]


def test_the_other_class_has_the_opposite_explanation(tracer):
    one, other = (explain(tracer, TEXT, label=label, saliency=QUICK) for label in "01")
    assert [row.row for row in one.supporting] == [row.row for row in other.opposing]
    assert [word.score for word in one.saliency[0].words] == pytest.approx(
        [-word.score for word in other.saliency[0].words]
    )


def test_the_bridge_splits_a_rows_score_over_its_words(classifier, train_file):
    frame = pd.read_csv(train_file).head(40)
    frame.loc[0, "is_humor"] = -1  # So that row numbers and positions differ.
    tracer = Tracer(classifier, frame)
    row = explain(tracer, TEXT, label="1", saliency=QUICK, top=1).supporting[0]
    (by_token,) = tracer.token_scores(Measurement([TEXT], [1]), [row.row - 1])
    assert "".join(word.text for word in row.words) == frame.text[row.row].replace(" ", "")
    assert sum(word.score for word in row.words) == pytest.approx(by_token[1:-1].sum(), rel=1e-4)


def test_lissa_lists_rows_without_words(classifier, train_file):
    found = explain(classifier, TEXT, pd.read_csv(train_file).head(6), method="lissa", saliency=(), top=1)
    assert {row.words for row in (*found.supporting, *found.opposing)} == {()}


def test_key_words_push_the_way_that_the_row_does():
    words = [Word(text, 0, 0, 0, score) for text, score in [("a", 0.1), ("b", -2), ("c", 0.5), ("d", 1)]]
    assert key_words(words, 1) == ("d", "c")
    assert key_words(words, -1) == ("b",)


def test_a_text_without_gender_has_no_gap(classifier):
    found = explain(classifier, "The fence is wet.", saliency=QUICK)
    assert (found.swapped, found.gap, found.supporting) == (None, None, ())


def test_a_cut_text_is_noted(classifier, monkeypatch):
    monkeypatch.setattr(classifier, "max_tokens", 5)
    found = explain(classifier, "one two three four five", saliency=QUICK)
    assert [word.text for word in found.saliency[0].words] == ["one", "two", "three"]
    assert "was cut" in found.notes[0]


def test_words_are_coloured_and_stay_text(classifier):
    console = Console(file=io.StringIO(), force_terminal=True, color_system="truecolor", width=200)
    show_explanation(
        explain(classifier, ("She [/s] \x1b[2J [laughs]", "he \ud83d ran"), saliency=QUICK), console
    )
    output = console.file.getvalue()
    assert "48;2;" in output
    assert "\x1b[2J" not in output
    assert "[/s] \\x1b[2J [laughs] || he ? ran" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "empty"),
        (["--saliency", "shap", TEXT], "Choose from"),
        (["--label", "pun", TEXT], "no class"),
        (["--gap", "The fence is wet."], "no gendered word"),
        ([TEXT, "A second text."], "Give one text"),
    ],
)
def test_bad_input_is_refused(run, model_dir, train_file, arguments, message):
    assert message in run("explain", "--model", model_dir, "--train", train_file, *arguments, status=2).stderr
