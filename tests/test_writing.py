import csv
import io
import os
import random

import openpyxl
import pandas as pd
import pyarrow.parquet
import pytest

from humor_audit.data.examples import load_examples
from humor_audit.data.writing import Changes, suffix_of, write_table
from humor_audit.errors import InputError

CHANGES = Changes({0: {"text": "=she"}}, {1}, [(2, {"text": "new"})])


def rewritten(source, changes=CHANGES):
    out = source.with_stem("out")
    write_table(load_examples(source).table, changes, out)
    return out


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "excel.csv",
            '\ufeffMy jokes\r\n\r\nid;Text;label\r\n007;he;1\r\n2;"two\nlines";0\r\n\r\n"3";"NA";0',
            '\ufeffMy jokes\r\n\r\nid;Text;label\r\n007;=she;1\r\n\r\n"3";"NA";0\r\n3;new;0\r\n',
        ),
        (
            "bare.tsv",
            'Text\tlabel\nhe\t1\nb\t0\n"open\t0\n',
            'Text\tlabel\n=she\t1\n"open\t0\nnew\t0\n',
        ),
        (
            "lines.jsonl",
            '{"Text": "he", "label": 1, "n": [1]}\n{"Text":"b","label":0}\n{"Text":"é","label":0}\n',
            '{"Text": "=she", "label": 1, "n": [1]}\n{"Text":"é","label":0}\n{"Text": "new", "label": 0}\n',
        ),
    ],
)
def test_untouched_lines_keep_their_bytes(tmp_path, name, before, after):
    source = tmp_path / name
    source.write_bytes(before.encode())
    changes = Changes({0: {"Text": "=she"}}, {1}, [(2, {"Text": "new"})])
    assert rewritten(source, changes).read_bytes() == after.encode()


@pytest.mark.parametrize("seed", range(20))
def test_csv_agrees_with_editing_the_parsed_rows(tmp_path, seed):
    generator = random.Random(seed)

    def text():
        return "x" + "".join(generator.choices(['"', ",", "\n", "\r\n", "\r", " ", "\u2028", "a"], k=5))

    rows = [[text(), str(row % 2), text()] for row in range(8)]
    source = tmp_path / "rows.csv"
    with source.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text", "label", "other"], *rows])
    changed, removed, copied = generator.sample(range(8), 3)
    new = text()
    out = rewritten(source, Changes({changed: {"text": new}}, {removed}, [(copied, {"text": new})]))
    rows[changed][0] = new
    rows.append([new, *rows[copied][1:]])
    del rows[removed]
    assert list(csv.reader(io.StringIO(out.read_bytes().decode(), newline="")))[1:] == rows


def test_parquet_keeps_its_types(tmp_path):
    source = tmp_path / "rows.parquet"
    pd.DataFrame({"text": pd.Categorical(["he", "b", "c"]), "label": [True, False, False]}).to_parquet(source)
    result = pyarrow.parquet.read_table(rewritten(source))
    assert result.schema == pyarrow.parquet.read_schema(source)
    assert result.to_pydict() == {"text": ["=she", "c", "new"], "label": [True, False, False]}


def test_a_workbook_keeps_its_title_and_other_sheets_and_gets_no_formula(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["about"])
    sheet = book.create_sheet("data")
    for row in [["Jokes"], ["text", "label"], ["he", 1], ["b", 0], ["c", 0], ["d", 1], ["e", 1]]:
        sheet.append(row)
    book.save(tmp_path / "rows.xlsx")
    changes = Changes(CHANGES.changed, {1, 4}, CHANGES.added)
    result = openpyxl.load_workbook(rewritten(tmp_path / "rows.xlsx", changes), data_only=True)
    assert list(result.active.values) == [("about",)]
    assert list(result["data"].values) == [
        ("Jokes", None),
        ("text", "label"),
        ("=she", 1),
        ("c", 0),
        ("d", 1),
        ("new", 0),
    ]


def test_a_frame_is_written_as_parquet(tmp_path):
    table = load_examples(pd.DataFrame({"text": ["he", "b", "c"], "label": [1, 0, 0]})).table
    out = tmp_path / f"out{suffix_of(table)}"
    write_table(table, CHANGES, out)
    assert load_examples(out).texts == ["=she", "c", "new"]


def test_the_source_is_never_overwritten(tmp_path):
    source = tmp_path / "out.csv"
    source.write_text("text,label\nhe,1\nb,0\nc,0\n")
    with pytest.raises(InputError, match="is an input"):
        rewritten(source)


def test_a_file_that_changed_since_it_was_read_is_not_edited(tmp_path):
    (source := tmp_path / "rows.csv").write_text("text,label\na,1\nb,0\n")
    table = load_examples(source).table
    os.utime(source, (0, 0))
    with pytest.raises(InputError, match="changed after it was read"):
        write_table(table, Changes({}, {0}, []), tmp_path / "out.csv")
