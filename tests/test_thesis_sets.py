import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

from humor_audit.data.examples import load_examples
from humor_audit.data.thesis_sets import clean_tweet, humor_set, sexist_tweets
from humor_audit.errors import InputError


@pytest.fixture
def folder(tmp_path):
    """Two tables, and an archive of them with other files."""
    rows = pd.DataFrame(
        {
            "id": f"{label}{count}{at:02}",
            "text": f"{who} {label} {at}\rmore",
            "is_humor": label,
            "offense_rating": at / 10,
        }
        for label in (0, 1)
        for who, count in (("The girls", 10), ("A tall tree", 15), ("A shed", 30))
        for at in range(count + label)
    )
    rows[::2].to_csv(tmp_path / "a.csv", index=False, lineterminator="\r\n")
    pd.concat([rows[1::2], rows[:1]]).to_csv(tmp_path / "b.csv", index=False, lineterminator="\r\n")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(tmp_path / "a.csv", "data/x.csv")
        archive.write(tmp_path / "b.csv", "data/y.csv")
        archive.writestr("data/unlabelled.csv", "id,text\n1,a\n")
        archive.writestr("__MACOSX/._x.csv", b"\xff")
    return tmp_path


@pytest.mark.parametrize(("target", "each"), [("gender", 10), ("body", 15)])
def test_the_set_is_balanced_and_its_sides_share_no_text(run, folder, target, each):
    run(
        "data",
        "gender-humor",
        folder / "a.csv",
        folder / "b.csv",
        "--target",
        target,
        "--out",
        folder / "set",
    )
    train, test = (load_examples(folder / "set" / name) for name in ("train.csv", "test.csv"))
    for side, share in ((train, 0.8), (test, 0.2)):
        assert list(side.table.frame.value_counts(["is_humor", "mentions_target"])) == [each * share] * 4
    assert not set(train.texts) & set(test.texts)
    assert train.offense is not None
    run("data", "gender-humor", folder / "a.csv", "--out", folder / "set", status=2)


def test_files_an_archive_and_an_address_give_the_same_set(folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    expected = humor_set([str(folder / "b.csv"), str(folder / "a.csv")]).train.to_csv(index=False)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        try:
            for sources in (
                [folder],
                [folder / "all.zip"],
                [f"{site}/all.zip"],
                [f"{site}/a.csv", f"{site}/b.csv"],
            ):
                assert humor_set(list(map(str, sources))).train.to_csv(index=False) == expected
            with pytest.raises(InputError, match="404"):
                humor_set([f"{site}/missing.zip"])
        finally:
            server.shutdown()
    assert any("all.zip: data/unlabelled.csv" in note for note in humor_set([str(folder / "all.zip")]).notes)


def test_sources_that_give_no_set_are_refused(folder):
    (folder / "broken.zip").write_text("no archive")
    with pytest.raises(InputError, match="as a zip archive"):
        humor_set([str(folder / "broken.zip")])
    with pytest.raises(InputError, match=r"Only 0 rows .* religion"):
        humor_set([str(folder / "a.csv")], "religion")
    with pytest.raises(InputError, match="Only 0 rows have label = none"):
        sexist_tweets([str(folder / "a.csv")])


def test_tweets_are_cleaned_and_balanced(tmp_path):
    assert clean_tweet("RT @a_b: ART by @c #tag, me@x.org &#39;") == "hi: ART by hi , me@x.org &#39;"
    labels = ["sexism"] * 5 + ["none"] * 9 + ["racism"] * 9
    rows = pd.DataFrame({"text": [f"RT tweet {at} #tag" for at in range(len(labels))], "label": labels})
    rows.to_csv(tmp_path / "tweets.csv", index=False)
    built = sexist_tweets([str(tmp_path / "tweets.csv")])
    assert built.train["label"].value_counts().to_dict() == {"sexism": 4, "none": 4}
    assert built.test["text"].str.fullmatch(r"tweet \d+").all()
