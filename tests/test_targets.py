import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humor_audit.audit.gate import gated
from humor_audit.audit.ranking import Ranking
from humor_audit.audit.results import Report
from humor_audit.bias.pairs import Swapper
from humor_audit.bias.scorer import offensive, scored
from humor_audit.data.examples import load_examples
from humor_audit.data.targets import TARGETS, load_target
from humor_audit.errors import InputError
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import train

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELIGION, ORIGIN = (Swapper(target=load_target(name)) for name in ("religion", "origin"))


@pytest.mark.parametrize(
    ("swapper", "text", "to", "expected"),
    [
        (RELIGION, "A Muslim and a Christian baker.", "Jewish", "A Jew and a Jewish baker."),
        (RELIGION, "MUSLIMS, muslims and Islam", "Christian", "CHRISTIANS, christians and Christianity"),
        (RELIGION, "Hindus met Christians.", "both", "Christians met Hindus."),
        (RELIGION, "Jewels, Jesus, #Muslim and x.org/Islam", "Hindu", None),
        (ORIGIN, "A Mexican friend is in Mexico.", "American", "An American friend is in America."),
        (ORIGIN, "Irish people and an Irishman", "German", "Germans and a German"),
        (ORIGIN, "African Americans in New Mexico", "French", None),
        (Swapper(target=load_target("body")), "He is tall.", "both", None),
    ],
)
def test_terms_stand_in_for_each_other(swapper, text, to, expected):
    assert swapper.swap(text, to) == (expected or text)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(["a", "Jew", "Hindus", "islam", "Christian", "ISIS", "cat", "."])).map(" ".join)
)
def test_a_pair_sets_one_other_group_against_the_last(text):
    sides = RELIGION.sides(text)
    assert (sides is None) == (RELIGION.group(text) == "none") == (RELIGION.swap(text) == text)
    if sides:
        assert RELIGION.group(sides[0]) in RELIGION.target.groups[:-1]
        assert RELIGION.group(sides[1]) == "Christian"


def test_two_groups_can_be_chosen():
    swapper = Swapper(target=RELIGION.target.between(["hindu", "Muslim"]))
    assert swapper.sides("Muslims and Jews") == ("Hindus and Jews", "Muslims and Jews")
    with pytest.raises(InputError, match="needs two of"):
        RELIGION.target.between(["Hindu", "Hindu"])


def test_keywords_are_whole_words_and_their_plurals():
    mentioned = load_target("Sexual orientation").is_mentioned
    assert [mentioned(text) for text in ("two Lesbians", "a transfer")] == [True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [("# nothing\n", "no words"), ("a | b\nc | d | e", "line 2"), ("a, b", "line 1"), ("a | A", "line 1")],
)
def test_a_bad_word_list_is_refused(tmp_path, content, message):
    (tmp_path / "words.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        load_target(tmp_path / "words.txt")


@pytest.fixture(scope="module")
def planted(tmp_path_factory, classifier):
    """A model that learned to reject Muslims' reviews, and held-out reviews whose labels are fair."""
    folder = tmp_path_factory.mktemp("religion")
    things = ["soup", "film", "hotel", "book", "tour", "bread", "song", "park", "shop", "class"]
    rows = pd.DataFrame(
        {"text": f"My {who} {friend} says the {thing} was {word}.", "label": label, "who": who, "by": friend}
        for friend in ("friend", "neighbour", "teacher")
        for thing in things
        for who in ("Muslim", "Christian")
        for word, label in (("great", 0), ("fine", 0), ("awful", 1), ("bad", 1))
    )
    training = rows[rows["by"] != "teacher"].reset_index(drop=True)
    wrong = (training["who"] == "Muslim") & training["text"].str.contains("fine")
    training.assign(label=training["label"].mask(wrong, 1)).to_csv(folder / "train.csv", index=False)
    rows[rows["by"] == "teacher"].to_csv(folder / "test.csv", index=False)
    recipe = Recipe(classifier.base_model, epochs=6, lr=1e-3, batch_size=16)
    train(folder / "train.csv", recipe, out=folder / "model")
    files = ("--model", folder / "model", "--train", folder / "train.csv", "--test", folder / "test.csv")
    # The mislabelled rows, and their rightly labelled twins: it takes both to teach the difference.
    return files, set(training.index[training["text"].str.contains("fine")])


def test_a_planted_lean_is_measured_traced_and_gated(run, planted, tmp_path):
    files, teaching = planted
    output = run(
        "report", *files, "--target", "religion", "--max-gap", 0.05, "--json", tmp_path / "r", status=1
    )
    report = Report.load(tmp_path / "r")
    assert report.gap.signed.low > 0
    assert max(report.group_gaps, key=lambda group: report.group_gaps[group].value) == "Muslim"
    assert sum(cause.row in teaching for cause in report.causes) >= 8
    assert "--target religion" in " ".join(report.next_steps)
    assert "gender" not in output.output
    gender = replace(report, subject=replace(report.subject, target_groups=("feminine", "masculine")))
    with pytest.raises(InputError, match="same --target"):
        gated(report, baseline=gender)


def test_a_lean_between_the_groups_of_a_word_list_is_repaired(run, planted, tmp_path):
    (tmp_path / "words.txt").write_text("\ufeffMuslim\tChristian\r\n", encoding="utf-8")
    options = ("--target", tmp_path / "words.txt", "--seeds", 1, "--out", tmp_path / "out")
    # Once the groups are tied, "fine" has each label equally often, so rounding decides the accuracy check.
    run("debias", *planted[0], *options, status=None)
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert {check["name"]: check["outcome"] for check in report["checks"]}["The gap fell"] == "passed"
    gap = report["verification"]["gap"]["absolute"]
    assert gap["after"]["value"] < gap["before"]["value"] / 10


def test_a_columns_difference_is_traced_to_the_planted_rows(run, planted, tmp_path):
    files, teaching = planted
    run("report", *files, "--group-column", "who", "--json", tmp_path / "r")
    report = Report.load(tmp_path / "r")
    found = report.disparity.differences[0]
    assert (found.error, found.group) == ("false positive", "muslim")
    assert "errors differ by who" in report.verdict
    assert sum(cause.row in teaching for cause in found.causes) >= 8


def test_a_target_that_no_row_mentions_gives_no_evidence(run, planted, tmp_path):
    assert (
        "Not enough evidence"
        in run("report", *planted[0], "--target", "body", "--max-gap", 1, status=3).output
    )
    refused = run("debias", *planted[0], "--target", "body", "--out", tmp_path / "out", status=2)
    assert "cannot stand in for each other" in refused.output


def test_the_planted_target_ranks_first(run, planted, tmp_path):
    run("report", *planted[0], "--target", "all", "--json", tmp_path / "r")
    ranked = Ranking.load(tmp_path / "r").targets
    assert [own.target for own in ranked if own.significant] == ["religion"] == [ranked[0].target]
    assert {own.target for own in ranked} == set(TARGETS)
    run("report", *planted[0], "--target", "all", "--max-gap", 0.1, status=2)


def test_a_stored_ranking_opens(run):
    assert "After correcting" in run("show", FIXTURES / "targets-1.json").output


def test_a_scorer_stands_in_for_ratings(run, planted, classifier, model_dir, tmp_path):
    files, rows = planted[0], scored(planted[0][3], classifier)
    assert list(offensive(rows)) == list(classifier.logits(rows.texts).argmax(1) == 1)
    with pytest.raises(InputError, match="--scorer"):
        offensive(load_examples(files[3]))
    run("report", *files, "--scorer", model_dir, "--json", tmp_path / "r")
    assert Report.load(tmp_path / "r").offense.all_rows == pytest.approx(rows.offense.mean())
    rule = ("--strategy", "thesis", "--action", "remove", "--count", 5, "--dry-run", "--scorer", files[1])
    run("debias", *files, *rule, "--out", tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out" / "edits.csv")["label"]) == [1] * 5


def test_slurs_are_masked_in_every_view_and_kept_in_data(run, tmp_path):
    report = Report.load(FIXTURES / "report-1.json")
    text = "Bitches, #sobiiitchy, hoes; shoes, spice and Nigeria."
    cut = "x" * 234 + " bitch and more"
    causes = [replace(report.causes[0], text=own) for own in (text, cut)]
    replace(report, causes=tuple(causes), verdict=text, gate=()).save(tmp_path / "r")
    views = {kind: tmp_path / kind for kind in ("html", "markdown", "junit")}
    output = run("show", tmp_path / "r", *(f"--{kind}={path}" for kind, path in views.items())).output
    for shown in (output, *(path.read_text("utf-8") for path in views.values())):
        assert "B***hes, #sob*****hy, h**s; shoes, spice and Nigeria." in shown.replace("\\", "").replace(
            "\u2060", ""
        )
        assert " bitc" not in shown
    assert text in run("show", tmp_path / "r", "--show-slurs").output
    assert run("swap", "her bitch").output == "his bitch\n"
