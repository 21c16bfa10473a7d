import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from humor_audit.bias.pairs import Swapper
from humor_audit.data.examples import load_examples
from humor_audit.data.writing import write_table
from humor_audit.errors import InputError
from humor_audit.models.data_map import DataMap, stored_map
from humor_audit.repair.edit_file import read_edits, write_edits
from humor_audit.repair.edits import Edit, apply_edits, make_edits, swappable, table_changes

FIXTURE = Path(__file__).parents[1] / "fixtures" / "edits-1.csv"
ROWS = (
    "id,text,label\na,=he left,Yes\nb,she has no label,\nc,007,No\nd,'=her café,No\ne,he said she left,Yes\n"
)


@pytest.fixture
def examples(tmp_path):
    (tmp_path / "train.csv").write_text(ROWS, encoding="utf-8")
    return load_examples(tmp_path / "train.csv")


@pytest.fixture
def edits(examples):
    actions = enumerate(["swap", "remove", "add", "tie"])
    return tuple(make_edits(examples, [at], action, Swapper())[0] for at, action in actions)


@pytest.fixture
def reviewed(tmp_path, examples, edits):
    """Write the edits, change cells as a person would, and read them back."""

    def review(changes):
        path = tmp_path / "edits.csv"
        write_edits(edits, examples, path, 7)
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        for place, value in changes.items():
            frame.loc[place] = value
        frame.to_csv(path, sep=";", index=False)
        return read_edits(path, examples)[0]

    return review


def test_only_rows_that_change_and_whose_label_allows_it_are_swappable(examples):
    assert swappable(examples, Swapper()) == [0, 2, 3]
    assert swappable(examples, Swapper(labels=["no"])) == [2]


@pytest.mark.parametrize(
    ("old", "new", "diff"),
    [
        ("he, she", "she, he", "[-he-]{+she+}, [-she-]{+he+}"),
        ("Miss Ito left", "Mr. Ito left", "[-Miss-]{+Mr.+} Ito left"),
        (("he ran", "x"), ("she ran", "x"), "[-he-]{+she+} ran || x"),
    ],
)
def test_word_diff(old, new, diff):
    assert Edit(0, "swap", "1", old, new).diff == diff


def test_the_file_and_the_rows_trained_on_agree(tmp_path, examples, edits):
    edits = (replace(edits[0], label="no"), *edits[1:])
    write_table(examples.table, table_changes(examples, edits), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text(encoding="utf-8") == (
        "id,text,label\na,=she left,No\nb,she has no label,\nd,'=her café,No\ne,he said she left,Yes\n"
        "d,'=his café,No\ne,she said he left,Yes\n"
    )
    written, trained = load_examples(tmp_path / "out.csv"), apply_edits(examples, edits)
    assert (trained.texts, trained.labels) == (written.texts[:-1], written.labels[:-1])
    assert trained.column("id") == ["a", "d", "e", "d"]


def test_the_stored_sample_is_what_is_written_and_reads_back(tmp_path, examples, edits):
    write_edits(edits, examples, tmp_path / "edits.csv", 7)
    assert (tmp_path / "edits.csv").read_text(encoding="utf-8") == FIXTURE.read_text(encoding="utf-8")
    assert read_edits(FIXTURE, examples) == (edits, 7)


def test_no_cell_is_a_formula_or_loses_its_zeros():
    cells = [cell for row in csv.reader(FIXTURE.read_text(encoding="utf-8").splitlines()) for cell in row]
    assert "'007" in cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_a_person_strikes_and_changes_lines(reviewed, edits):
    changes = {(0, "action"): "Keep", (1, "action"): "", (2, "new_text"): "their café", (2, "label"): "YES"}
    assert reviewed(changes) == (replace(edits[2], new_text="their café", label="yes"), edits[3])


def test_edits_saved_as_a_workbook(tmp_path, examples, edits):
    pd.read_csv(FIXTURE).to_excel(tmp_path / "edits.xlsx", index=False)
    assert read_edits(tmp_path / "edits.xlsx", examples) == (edits, 7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({(0, "row"): "3"}, "line 2: this edit was not made for"),
        ({(0, "row"): "99"}, "was not made for"),
        ({(1, "action"): "delete"}, "line 3: 'delete' is no action"),
        ({(0, "label"): "maybe"}, "is no label"),
        ({(3, "label"): "no"}, "has the label of its row"),
        ({(0, "new_text"): " "}, "is empty"),
        ({(0, "schema"): "2"}, "upgrade"),
        ({(0, "guide_seed"): "8"}, "guide_seed"),
        ({(line, "action"): "keep" for line in range(4)}, "nothing to apply"),
    ],
)
def test_a_damaged_line_is_refused(reviewed, changes, message):
    with pytest.raises(InputError, match=message):
        reviewed(changes)


def test_edits_that_contradict_each_other_are_refused(tmp_path, examples, edits):
    write_edits([edits[0], replace(edits[0], action="remove")], examples, tmp_path / "edits.csv", None)
    with pytest.raises(InputError, match="takes no other edit"):
        read_edits(tmp_path / "edits.csv", examples)


@pytest.mark.parametrize(
    ("old", "new"), [("=he left", "he stayed"), ("007,No", "007,Yes"), ("a,=he left,Yes\n", "")]
)
def test_edits_for_other_data_are_refused(tmp_path, old, new):
    (tmp_path / "other.csv").write_text(ROWS.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match="was not made for"):
        read_edits(FIXTURE, load_examples(tmp_path / "other.csv"))


def test_edits_and_maps_of_a_workbook_read_in_excels_spelling_still_fit(tmp_path):
    frame = pd.DataFrame({"text": ["He left._x000D_\nGood.", "It rains."], "label": [1, 0]})
    spelled = load_examples(frame)
    write_edits(make_edits(spelled, [0], "swap", Swapper()), spelled, tmp_path / "edits.csv", None)
    DataMap.of(spelled, np.ones((1, 2)), np.ones((1, 2))).save(tmp_path)
    frame.to_excel(tmp_path / "rows.xlsx")
    rows = load_examples(tmp_path / "rows.xlsx")
    assert rows.texts[0] == "He left.\r\nGood."
    assert read_edits(tmp_path / "edits.csv", rows)[0][0].new_text.startswith("She left.")
    assert stored_map(tmp_path, rows).epochs == 1
