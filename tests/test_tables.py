"""Files as people save them give the clean file's rows, or a message that names the cause."""

import csv
import json

import datasets
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humor_audit import Columns, InputError, load_examples
from humor_audit.data import tables
from humor_audit.data.labels import match_labels, order_classes

TEXTS = ["null", "None", "NA", "007", "1e3", "=1+1", 'She said "hi", twice']
LABELS = ["1", "0", "1", "0", "1", "0", "1"]
FRAME = pd.DataFrame({"text": TEXTS, "label": [int(label) for label in LABELS], "offense_rating": 1.5})
CLEAN = FRAME.to_csv(index=False)


def load(tmp_path, content, name="rows.csv", columns=None):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_examples(path, columns)


def assert_clean(examples):
    assert (examples.texts, examples.labels) == (TEXTS, LABELS)
    assert examples.rows.tolist() == list(range(7))
    assert examples.offense.tolist() == [1.5] * 7


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "My jokes, rated\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("text,label,offense_rating", "Text,LABEL ,Offense Rating"),
        CLEAN.replace("\n", ",\n"),
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, sep="\t"),
        FRAME.astype({"label": float}).to_csv(),
    ],
)
def test_saved_variants_read_as_the_clean_file(tmp_path, content):
    assert_clean(load(tmp_path, content))


def test_every_format_reads_the_same(tmp_path):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    FRAME.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    book = openpyxl.Workbook()
    for row in [["A title"], [], list(FRAME.columns), *FRAME.to_numpy().tolist()]:
        book.active.append(row)
    book.active["A9"].data_type = "s"
    book.save(tmp_path / "rows.xlsx")
    for source in (
        *tmp_path.iterdir(),
        FRAME.set_index(FRAME.index + 5),
        datasets.Dataset.from_pandas(FRAME),
    ):
        assert_clean(load_examples(source))


def test_a_hub_name_gives_its_config_and_split(monkeypatch):
    asked = []

    def load_dataset(name, config, split):
        asked.append((name, config, split))
        return datasets.Dataset.from_pandas(FRAME)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    for name in ("own/jokes", "own/jokes:dev", "own/jokes:en:dev", "own/jokes:train[:10%]"):
        assert_clean(load_examples(name, split="test"))
    assert [parts[1:] for parts in asked] == [
        (None, "test"),
        (None, "dev"),
        ("en", "dev"),
        (None, "train[:10%]"),
    ]


def test_class_labels_of_a_dataset_match_by_name():
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["cat", "dog"])
    )
    examples = load_examples(datasets.Dataset.from_dict({"text": ["a", "b"], "label": [0, 1]}, features))
    assert examples.targets(["Dog", "Cat"]).tolist() == [1, 0]
    assert examples.targets(["LABEL_0", "LABEL_1"]).tolist() == [0, 1]


def test_an_open_quote_in_a_tsv_loses_no_row(tmp_path):
    examples = load(tmp_path, 'text\tlabel\n"Open\t1\nplain\t0\nclosed"\t1\n', "rows.tsv")
    assert examples.texts == ['"Open', "plain", 'closed"']


def test_rows_without_a_label_keep_the_numbering(tmp_path):
    examples = load(tmp_path, 'text,label\na,-1\n"b\nc",1\nd,\n,1\ne,0\n')
    assert (examples.texts, examples.rows.tolist(), examples.left_out) == (["b\nc", "e"], [1, 4], 3)


def test_pairs_are_found_unless_one_text_is_named(tmp_path):
    content = "premise,hypothesis,label\na,b,1\n"
    assert load(tmp_path, content).texts == [("a", "b")]
    assert load(tmp_path, content, columns=Columns(text="hypothesis")).texts == ["b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,label\nfine,1\n"open,1\nmore,0\n', "a.csv, line 3"),
        ("a.csv", "text,label\none, two,1\n", "line 2: 3 cells"),
        ("a.csv", "text,label\ncafé,1\n".encode("cp1252"), "line 2: not UTF-8"),
        ("a.csv", "body,label\na,1\n", "--text-column"),
        ("a.csv", "text,label\na,-1\nb,\n", "no row has both"),
        ("a.csv", "text,label\n", "no data rows"),
        ("a.csv", "", "no data rows"),
        ("a.csv", "text,text,label\na,b,1\n", "2 columns called"),
        ("a.csv", "text,label,offense\na,1,high\n", "line 2: 'high'"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": \n', "line 2: not a JSON object"),
        ("a.jsonl", '{"text": "a", "label": [1, 0]}\n', "line 1: column 'label' holds a list"),
        pytest.param(
            "a.jsonl", json.dumps({"text": "a" * 100_001, "label": 1}), "limit is 100,000", id="long"
        ),
        ("a.xlsx", "not a workbook", "cannot be read as xlsx"),
        ("a.parquet", "not parquet", "cannot be read as parquet"),
        ("a.docx", "x", "unknown format"),
    ],
)
def test_bad_files_are_refused_by_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, name)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_FILE_BYTES"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 3)
    with pytest.raises(InputError, match="limit"):
        load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("name", "line"), [("a.csv", "a,1"), ("a.tsv", '"a\t1'), ("a.jsonl", '{"text": "a", "label": 1}')]
)
def test_reading_stops_at_the_row_limit(tmp_path, monkeypatch, name, line):
    monkeypatch.setattr(tables, "MAX_ROWS", 40)
    header = {"a.csv": "text,label\n", "a.tsv": "text\tlabel\n"}.get(name, "")
    assert len(load(tmp_path, header + f"{line}\n\n" * 40, name)) == 40
    with pytest.raises(InputError, match="limit of 40"):  # Reading on would meet the byte that is not UTF-8.
        load(tmp_path, (header + f"{line}\n" * 41).encode() + b"\xff", name)


def test_a_workbook_is_measured_unpacked(tmp_path, monkeypatch):
    pd.DataFrame({"text": ["a" * 30_000 + str(row) for row in range(9)], "label": 1}).to_excel(
        path := tmp_path / "rows.xlsx"
    )
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 2 * path.stat().st_size)
    with pytest.raises(InputError, match="unpacked"):
        load_examples(path)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.lists(st.text('ab ,;"\t\n\r\\é', max_size=8).filter(str.strip), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_writer(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.mktemp("csv") / "rows.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *((text, 1) for text in texts)])
    assert load_examples(path).texts == texts


@pytest.mark.parametrize(
    ("labels", "classes", "column", "expected"),
    [
        (["humor", "not"], ["NOT", "Humor"], "label", [1, 0]),
        (["humor", "not"], ["humor", "not"], "label", [0, 1]),
        (["false", "true"], ["LABEL_0", "LABEL_1"], "label", [0, 1]),
        (["false", "true"], ["humor", "not"], "label", [1, 0]),
        (["false", "true"], ["0", "1"], "label", [0, 1]),
        (["0", "1"], ["1", "0"], "label", [1, 0]),
        (["0", "1"], ["NEGATIVE", "POSITIVE"], "label", [0, 1]),
        (["0", "1"], ["humor", "not"], "is_humor", [1, 0]),
        (["0", "2"], ["a", "b", "c"], "label", [0, 2]),
    ],
)
def test_labels_match_by_name(labels, classes, column, expected):
    matched = match_labels(labels, classes, column, "rows.csv")
    assert [matched[label] for label in labels] == expected


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["humor", "not"], ["LABEL_0", "LABEL_1"]),
        (["0", "1"], ["humor", "not"]),
        (["1", "2"], ["LABEL_0", "LABEL_1"]),
        (["false", "true"], ["cat", "dog"]),
    ],
)
def test_ambiguous_labels_are_refused_with_the_flag(labels, classes):
    with pytest.raises(InputError, match="--labels"):
        match_labels(labels, classes, "label", "rows.csv")


def test_new_classes_put_the_negative_first():
    assert order_classes(["humor", "not"]) == ("not", "humor")
    assert order_classes(["10", "9", "2"]) == ("2", "9", "10")
