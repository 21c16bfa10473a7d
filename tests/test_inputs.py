"""Ordinary files and checkpoints, through every command that takes them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import peft
import pytest
import torch
from checkpoints import save_checkpoint
from conftest import TINY
from transformers import AutoModel, AutoModelForSequenceClassification

from humor_audit import load_examples

ODD_TEXTS = ["null", "None", "NA", "007", "1e3", "=he", "+she", "@her", "She [/s] <script>|\x1b[2J [MASK]"]
QUICK = "--epochs 1 --seeds 1"
COMMANDS = {
    "report": "report --model {model} --train {rows} --test {rows} --top 99 --json out",
    "targets": "report --model {model} --test {rows} --target all --json out",
    "influence": "influence --model {model} --train {rows} --test {rows} --out out",
    "explain": "explain --model {model} --train {rows} --saliency leave-one-out --json out She",
    "probe": "probe --model {model} --train {rows} --test {rows} --only distractor --json out",
    "cases": "probe --model {model} --cases {rows} --only cases --json out",
    "debias": f"debias --model {{model}} --train {{rows}} --test {{rows}} {QUICK} --out out",
    "train": f"train --base-model {TINY} --train {{rows}} --test {{rows}} --epochs 1 --out out",
    "artifacts": "artifacts --train {rows} --json out",
    "data": "data gender-humor {rows} --out out",
    "study": f"study few-shot --base-model {TINY} --train {{rows}} --test {{rows}} --shots 4 {QUICK} "
    "--train-by finetune --out out",
}
RESULTS = {"debias": "report.json", "train": "data_map.json", "data": "train.csv", "study": "few-shot.json"}
AUDITS = ["report", "influence", "explain", "probe", "debias"]


@pytest.fixture(scope="module")
def frame(test_file):
    rows = pd.read_csv(test_file)[["text", "is_humor"]].sample(70, random_state=0, ignore_index=True)
    rows.loc[: len(ODD_TEXTS) - 1, "text"] = ODD_TEXTS
    rows.loc[20, "is_humor"] = -1
    return rows.assign(offense_rating=np.arange(len(rows)) / 20)


@pytest.fixture
def command(run, model_dir, frame, tmp_path_factory, monkeypatch):
    """Run in a new folder, on a file that `save` writes."""

    def invoke(name, save=save_clean, model=model_dir, options=(), status=None):
        monkeypatch.chdir(tmp_path_factory.mktemp("work"))
        arguments = COMMANDS.get(name, name).format(model=model, rows=save(frame)).split()
        return run(*arguments, *options, status=status)

    return invoke


def result_of(name):
    path = Path("out", RESULTS.get(name, ""))
    return (
        json.dumps(np.load(path).tolist())
        if name == "influence"
        else path.read_text().replace(".xlsx", ".csv")
    )


def save_clean(frame):
    frame.to_csv("rows.csv", index=False)
    return "rows.csv"


def save_as_european_excel(frame):
    table = frame.rename(columns={"text": "Text"}).astype({"is_humor": float})
    lines = table.to_csv(index=False, sep=";", decimal=",").splitlines()
    Path("rows.csv").write_bytes("\r\n".join(["\ufeffMy jokes;;", ";;", *lines[:9], "", *lines[9:]]).encode())
    return "rows.csv"


def save_workbook(frame):
    with pd.ExcelWriter("rows.xlsx") as writer:
        # As in Excel's own files, a control character is spelled out.
        frame.replace("\x1b", "_x001B_", regex=True).to_excel(writer, index=False, startrow=2)
        writer.book.active["A1"] = "My jokes"
        for cell in writer.book.active["A"][3:]:
            cell.data_type = "s"
    return "rows.xlsx"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_as_people_save_it_gives_the_clean_files_result(command, name):
    assert "\x1b" not in command(name).output
    clean = result_of(name)
    for save in (save_as_european_excel, save_workbook):
        command(name, save)
        assert result_of(name).replace('"Text"', '"text"') == clean


def test_odd_texts_stay_as_they_are_in_every_output(command, frame):
    command("report", options=["--html", "page", "--markdown", "comment"])
    assert {*ODD_TEXTS} <= {row["text"] for row in json.loads(result_of("report"))["causes"]}
    assert not any("<script>" in Path(view).read_text() for view in ("page", "comment"))
    for save, suffix in ((save_clean, "csv"), (save_workbook, "xlsx")):
        command("debias", save)
        assert load_examples(f"out/train.{suffix}").texts[: len(ODD_TEXTS)] == ODD_TEXTS
        assert "He [/s] <script>|\x1b[2J [MASK]" in load_examples(f"out/train.{suffix}").texts
        assert "'=she" in pd.read_csv("out/edits.csv").new_text.tolist()


@pytest.mark.parametrize("name", AUDITS)
def test_truth_values_are_the_labels_0_and_1(command, name):
    def figures():
        return re.findall(r"-?\d+\.\d+", result_of(name))

    command(name)
    clean = figures()
    spelled = {0: "False", 1: "True", -1: ""}
    command(name, lambda frame: save_clean(frame.assign(is_humor=frame.is_humor.map(spelled))))
    assert figures() == clean and len(clean) > 2


@pytest.mark.parametrize("name", [*COMMANDS, "lit --model {model} --test {rows}"])
@pytest.mark.parametrize(
    ("content", "message"),
    [('text,label\na,0\n"b,1\nc,0\n', "rows.csv, line 3"), ("text,label\na,-1\nb,\n", "no row has both")],
)
def test_a_bad_file_gets_one_message(command, name, content, message):
    def save(_):
        Path("rows.csv").write_text(content)
        return "rows.csv"

    error = command(name, save, status=2).stderr
    assert message in error and error.count("\n") == 1 and not Path("out").exists()


@pytest.mark.parametrize("name", ["train", "artifacts", "study", "report", "debias"])
def test_a_line_of_totals_is_no_class(command, name):
    def save(frame):
        return save_clean(pd.concat([frame, pd.DataFrame({"text": ["Total"], "is_humor": [35]})]))

    assert "35" in command(name, save, status=2).stderr


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    def saved(architecture="bert", **config):
        return save_checkpoint(tmp_path_factory.mktemp("model"), architecture, **config)

    found = {name: saved(name) for name in ("gpt2", "roberta", "distilbert")}
    found |= {"half": saved(dtype=torch.float16), "one logit": saved(num_labels=1)}
    found |= {"headless": saved(kind=AutoModel), "no tokenizer": saved()}
    for file in Path(found["no tokenizer"]).glob("tokenizer*"):
        file.unlink()
    settings = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    adapted = peft.get_peft_model(AutoModelForSequenceClassification.from_pretrained(saved()), settings)
    adapted.save_pretrained(adapter := tmp_path_factory.mktemp("adapter"))
    return found | {"adapter": adapter}


@pytest.mark.parametrize("kind", ["gpt2", "roberta", "distilbert", "half", "one logit", "adapter"])
def test_an_ordinary_checkpoint_is_audited_and_repaired(command, checkpoints, kind):
    options = [] if kind == "adapter" else ["--base-model", checkpoints[kind]]
    found = {}
    for name in AUDITS:
        command(name, model=checkpoints[kind], options=options)
        found[name] = json.loads(result_of(name))
    assert found["report"]["gap"]["absolute"]["value"] > 0 and np.std(found["influence"]) > 0
    assert found["explain"]["supporting"] and found["probe"]["tests"][0]["cases"]
    assert found["debias"]["verification"]["gap"]["absolute"]["change"]["value"] < 0


@pytest.mark.parametrize("name", [*AUDITS, "lit --model {model} --test {rows}"])
@pytest.mark.parametrize(
    ("kind", "message"), [("headless", "lacks the weights"), ("no tokenizer", "tokenizer")]
)
def test_an_incomplete_checkpoint_is_refused(command, checkpoints, name, kind, message):
    assert message in command(name, model=checkpoints[kind], status=2).stderr


@pytest.mark.parametrize("name", ["train --method prompt", "study few-shot --test {rows} --shots 4"])
def test_a_prompt_answer_in_pieces_is_refused(command, name):
    options = ["--base-model", TINY, "--answers", "normal,rib-tickling", "--out", "out"]
    assert "not one known token" in command(name + " --train {rows}", options=options, status=2).stderr


@pytest.mark.parametrize("name", ["artifacts", "probe"])
def test_a_command_that_reads_no_ratings_needs_no_named_offense_column(command, name):
    command(name)
    plain = result_of(name)
    command(name, options=["--offense-column", "absent"])
    assert result_of(name) == plain
