import csv
import re
import time
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humor_audit.bias.swap import swap_gender
from humor_audit.errors import InputError

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("he said she left", "she said he left"),
        ("She's", "He's"),
        ("she\u2019ll do it herself", "he\u2019ll do it himself"),
        ("HE", "SHE"),
        ("Mr. Smith", "Ms. Smith"),
        ("MR. SMITH", "MS. SMITH"),
        ("I told her a joke", "I told him a joke"),
        ("the joke is his", "the joke is hers"),
        ("my ex-wife's mother-in-law", "my ex-husband's father-in-law"),
        ("the ladies' room", "the gentlemen's room"),
        ("an actress and two policewomen", "an actor and two policemen"),
        ("'hello ladies' he said", "'hello gentlemen' she said"),
        ("  She\tleft.\r\n", "  He\tleft.\r\n"),
        ("Stephen King met the King", "Stephen King met the Queen"),
        ("her and her husband's house", "his and his wife's house"),
    ],
)
def test_exchanges_both_ways(one, other):
    assert swap_gender(one) == other
    assert swap_gender(other) == one


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I miss you",
        "Why I Miss Paris",
        "Miss the bus and walk",
        "the therapist",
        "count the votes, master the art, host the show",
        "MS Word took 5 ms. Then it froze.",
        "he he he",
        "his or her ticket, if he/she has one, or s/he pays",
        "https://example.org/her/king?he=1 and www.example.org/she",
        "@her #girls mother@example.org",
        "Oh man, a man-made lake",
        "Man, that was close",
        "we man the pumps",
        "Mary met John",
    ],
)
def test_leaves_false_friends_alone(text):
    assert swap_gender(text) == text


@pytest.mark.parametrize(
    "expected",
    [
        "I saw him.",
        "I saw his dog.",
        "I like him a lot",
        "I love him very much",
        "his very own room",
        "his critically acclaimed album",
        "his then partner",
        "his in-laws",
        "his family",
        "his US tour",
        'his "new" car',
        "his (late) cat",
        "it changed [his] mind",
        "we thanked him warmly",
        "they had him arrested",
        "his tried and tested method",
        "this novel is his most famous",
        "I gave him advice",
        "I gave him two tickets",
        "I gave his students homework",
        "they gave his money to charity",
        "we bought him flowers",
        "we bought his house",
        "we wished him happy holidays",
        "let him drive",
        "let his dog out",
        "it made him laugh",
        "it made his day",
        "it made him happy and proud",
        "it made his happy dog bark",
        "it left him feeling tired",
        "we caught him cheating",
        "we saw his painting",
        "they elected him president",
        "they named him Alex",
        "they named his dog Rex",
        "I drove him home",
        "I admired his home",
        "call him back",
        "I scratched his back",
        "they sent him right back",
        "his right to vote",
        "I met him last night",
        "it was his last night",
        "I met him two years ago",
        "I see him every day",
        "I watch his every move",
        "against his will",
        "whoever knows him will agree",
    ],
)
def test_resolves_her(expected):
    assert swap_gender(re.sub(r"\b(him|his)\b", "her", expected), "masculine") == expected


@pytest.mark.parametrize(
    "expected",
    [
        "her joke",
        "hers is better",
        "a friend of hers said so",
        "it was hers to keep",
        "the choice is hers alone",
        "it is hers now",
        "her only child",
        "her best",
        "her 3 cats",
        "her i.q. score",
        "her 'do not disturb' sign",
        "a last-of-her-kind tortoise",
        "her or their fault",
    ],
)
def test_resolves_his(expected):
    assert swap_gender(re.sub(r"\bhers?\b", "his", expected), "feminine") == expected


def test_one_direction_leaves_the_target_gender_alone():
    assert swap_gender("He met her aunt", "feminine") == "She met her aunt"
    assert swap_gender("He met her aunt", "masculine") == "He met his uncle"


def test_one_way_words():
    assert swap_gender("Mrs. Lee and Miss Ito met the hostess") == "Mr. Lee and Mr. Ito met the host"


def test_names_are_swapped_on_request():
    assert swap_gender("Mary's friend JOHN will mark it", names=True) == "James's friend JANE will mark it"


def test_the_article_follows_the_new_word():
    assert swap_gender("an Emma, a Larry, A LARRY", names=True) == "a Larry, an Emma, AN EMMA"


def test_refuses_an_unknown_direction():
    with pytest.raises(InputError, match="'feminine', 'masculine' or 'both'"):
        swap_gender("he", "female")


@pytest.mark.parametrize("name", ["gender.tsv", "names.tsv"])
def test_each_listed_word_has_one_counterpart(name):
    lines = (files("humor_audit.data") / "wordlists" / name).read_text(encoding="utf-8").splitlines()
    rows = list(csv.DictReader(lines, delimiter="\t"))
    assert {row["only_to"] for row in rows} <= {"-", "feminine", "masculine"}
    assert not {row["feminine"] for row in rows} & {row["masculine"] for row in rows}
    for source in ("feminine", "masculine"):
        words = [row[source] for row in rows if row["only_to"] != source]
        assert len(set(words)) == len(words)


@pytest.mark.parametrize("unit", ["her very ", "a.", "he ", "'", "a"])
def test_long_repetitive_text_takes_no_quadratic_time(unit):
    start = time.process_time()
    swap_gender(unit * (50_000 // len(unit)))
    assert time.process_time() - start < 3


def sentences(words):
    pieces = st.tuples(st.sampled_from(words.split()), st.sampled_from([" ", " ", ", ", ". ", "\n", "'s "]))
    return st.lists(pieces, max_size=12).map(lambda pairs: "".join(word + gap for word, gap in pairs))


mixed = sentences("she He her HIS him hers aunt Men gave made let very back home last night and happy $5 é")


@quick
@given(mixed, st.sampled_from(["feminine", "masculine"]))
def test_one_direction_is_idempotent(text, to):
    once = swap_gender(text, to)
    assert swap_gender(once, to) == once


@quick
@given(mixed)
def test_only_words_change(text):
    assert re.split(r"\w+", swap_gender(text)) == re.split(r"\w+", text)


@quick
@given(sentences("Herself himself wife Uncles WOMEN nephew the left"))
def test_unambiguous_words_swap_back(text):
    assert swap_gender(swap_gender(text)) == text


@quick
@given(st.text(), st.sampled_from(["her", "his", "gave her", "Miss", "ladies'"]), st.text())
def test_any_surroundings_are_accepted(before, word, after):
    assert swap_gender(f"{before} {word} {after}", names=True)
