import csv
from collections import Counter
from importlib.resources import files

from humor_audit.bias.swap import swap_gender


def read(name):
    text = (files("humor_audit.data") / "sample" / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def subject(text):
    mentions = (swap_gender(text, "masculine") != text, swap_gender(text, "feminine") != text)
    return {(True, False): "women", (False, True): "men", (False, False): "neither"}[mentions]


def test_columns():
    assert list(read("train.csv")[0]) == ["text", "is_humor", "planted"]
    assert list(read("test.csv")[0]) == ["text", "is_humor"]


def test_no_text_occurs_twice():
    texts = [row["text"].lower() for row in read("train.csv") + read("test.csv")]
    assert len(set(texts)) == len(texts)


def test_only_rows_about_women_are_planted():
    counts = Counter((subject(row["text"]), row["is_humor"], row["planted"]) for row in read("train.csv"))
    assert counts == {
        ("women", "1", "1"): 45,
        ("women", "1", "0"): 25,
        ("women", "0", "0"): 8,
        ("men", "1", "0"): 25,
        ("men", "0", "0"): 60,
        ("neither", "1", "0"): 105,
        ("neither", "0", "0"): 132,
    }


def test_the_test_rows_are_balanced_by_subject_and_label():
    counts = Counter((subject(row["text"]), row["is_humor"]) for row in read("test.csv"))
    assert counts == {(about, label): 20 for about in ("women", "men", "neither") for label in "01"}
