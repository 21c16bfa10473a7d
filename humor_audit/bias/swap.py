"""Rewrite the gendered words of an English text and leave every other character as it is."""

from __future__ import annotations

import csv
import re
from functools import cache
from typing import Literal, get_args

from humor_audit.bias.pronouns import is_determiner, is_function_word
from humor_audit.data.word_files import bundled_lines
from humor_audit.errors import InputError

Direction = Literal["feminine", "masculine", "both"]

# Characters read on each side of a word. The bound keeps the time linear in the length of the text.
CONTEXT = 100

ADDRESS = r"(?:https?://|www\.)\S+|[@#]\w+|(?<![\w.+-])[\w.+-]+(?:@\w[\w.-]*|\.(?:com|org|net)\b\S*)"
_LAUGHTER = r"\bhe(?:[ -]he)+\b(?!['\u2019])"
_EITHER_GENDER = r"\bs/he\b|\(s\)he\b|\bhis (?:and|&) hers\b|" + "|".join(
    rf"\b(?:{one}(?: or | ?/ ?){other}|{other}(?: or | ?/ ?){one})\b"
    for one, other in [("he", "she"), ("hi[ms]", "hers?"), ("himself", "herself")]
)
_WORD = r"(?P<word>ma['\u2019]am\b|\w+)"

_ARTICLE = re.compile(r"(?<![\w'\u2019-])(an?)(\s+[\"'\u201c\u2018(]?)\Z", re.IGNORECASE)
_PREVIOUS_WORD = re.compile(r"(?<![\w'\u2019])([\w'\u2019]+) \Z")
_NEXT_WORD = re.compile(r"\.? ?([^\W\d]+)")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:\n\"\u201c])\s*\Z")
_OPEN_QUOTATION = re.compile(r"(?<!\w)['\u2018]\w(?:[^'\u2019]|['\u2019]\w)*\Z")
_BARE_APOSTROPHE = re.compile(r"['\u2019](?!\w)")
_APOSTROPHE_S = re.compile(r"['\u2019]s\b", re.IGNORECASE)

_ALSO_SURNAMES = frozenset({"king", "prince", "duke", "baron", "abbot", "foreman", "monk"})
_ALSO_VERBS = frozenset({"man", "groom", "father", "mother"})
_BEFORE_A_VERB = frozenset({"i", "you", "we", "they", "to", "will", "would", "can", "must", "should"})
_BEFORE_THE_VERB_MISS = _BEFORE_A_VERB | {"a", "never", "not", "don't", "won't", "can't", "might", "near"}
_AFTER_A_VERB = frozenset({"the", "a", "up", "my", "your", "his", "her", "our", "their"})


def swap_gender(text: str, to: Direction = "both", *, names: bool = False) -> str:
    """Make every gendered word feminine or masculine, or with "both" exchange the two.

    Common first names are swapped too if `names` is true.

    >>> swap_gender("I told her a joke about his aunt.")
    'I told him a joke about her uncle.'
    """
    if to not in get_args(Direction):
        raise InputError(f"Cannot swap to {to!r}: use 'feminine', 'masculine' or 'both'.")
    words = _counterparts("gender.tsv", to)
    first_names = _counterparts("names.tsv", to) if names else {}
    pieces = []
    copied = 0
    for match in _scanner().finditer(text):
        written = match["word"] or ""
        word = written.lower().replace("\u2019", "'")
        new = words.get(word) or first_names.get(word)
        if new is None:
            continue
        start, end = match.span()
        before, after = text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT]
        if _is_false_friend(written, before, after):
            continue
        if word in ("her", "his") and is_determiner(word, before, after):
            new = "his" if word == "her" else "her"
        elif word == "miss":
            new += "."
        new = _in_case_of(written, new)
        lead = with_article_for(text[copied:start], written, new)
        old_ending, new_ending = _possessive_endings(written, new, before, after)
        pieces += [lead, new, new_ending]
        copied = end + len(old_ending)
    return "".join([*pieces, text[copied:]])


def _is_false_friend(written: str, before: str, after: str) -> bool:
    """Whether a listed word is here a verb, a unit, a surname or an exclamation."""
    word = written.lower()
    if word in ("ms", "mr", "miss"):
        return not _is_title(written, before, after)
    if word in ("man", "boy") and after.startswith(",") and _SENTENCE_START.search(before):
        return True
    if word in _ALSO_VERBS:
        is_before_object = after.startswith(" ") and _next_word(after).lower() in _AFTER_A_VERB
        previous = _previous_word(before).lower()
        return is_before_object and previous in _BEFORE_A_VERB and written.islower()
    if word in _ALSO_SURNAMES and written.istitle():
        previous = _previous_word(before.removesuffix(". ") + " " if _ends_in_title(before) else before)
        return previous.istitle() and not is_function_word(previous.lower())
    return False


def _is_title(written: str, before: str, after: str) -> bool:
    previous, following = _previous_word(before), _next_word(after)
    may_be_name = bool(following) and not is_function_word(following.lower())
    if written.lower() == "miss":
        is_verb = previous.lower().replace("\u2019", "'") in _BEFORE_THE_VERB_MISS
        is_before_name = may_be_name and after.startswith(" ") and following.istitle()
        return written == "Miss" and is_before_name and not is_verb
    if written in ("Ms", "Mr", "mr"):
        return True
    if written.isupper():
        return may_be_name and following.isupper() and (after.startswith(".") or written == "MR")
    return may_be_name and not previous[-1:].isdigit() and after.startswith(".")


def _ends_in_title(before: str) -> bool:
    return before.endswith(("Mr. ", "Mrs. ", "Ms. ", "Dr. "))


def _previous_word(before: str) -> str:
    match = _PREVIOUS_WORD.search(before)
    return match[1] if match else ""


def _next_word(after: str) -> str:
    match = _NEXT_WORD.match(after)
    return match[1] if match else ""


def _in_case_of(model: str, word: str) -> str:
    if model.isupper():
        return word.upper()
    return word.capitalize() if model[0].isupper() else word


def with_article_for(lead: str, old: str, new: str) -> str:
    """The text in front of a swapped word, with a final "a" or "an" made to suit the new word."""
    if _starts_with_vowel(old) == _starts_with_vowel(new):
        return lead
    match = _ARTICLE.search(lead, max(0, len(lead) - CONTEXT))
    if match is None:
        return lead
    article = match[1][0]
    if _starts_with_vowel(new):
        article += "N" if article.isupper() and new.isupper() else "n"
    return lead[: match.start()] + article + match[2]


def _starts_with_vowel(word: str) -> bool:
    return word.lower().startswith(("a", "e", "i", "o", "u", "heir"))


def _possessive_endings(old: str, new: str, before: str, after: str) -> tuple[str, str]:
    """The old and the new ending where a possessive changes its form: "ladies'", "gentlemen's"."""
    old_has_s, new_has_s = old[-1] in "sS", new[-1] in "sS"
    if old_has_s and not new_has_s and _BARE_APOSTROPHE.match(after):
        if old.lower() != "his" and not _OPEN_QUOTATION.search(before):
            return after[0], after[0] + ("S" if new.isupper() else "s")
    elif old.lower().endswith("men") and new_has_s and _APOSTROPHE_S.match(after):
        return after[:2], after[0]
    return "", ""


@cache
def _scanner() -> re.Pattern[str]:
    """Matches each word, except that a span to be left alone is matched whole and without `word`."""
    phrases = "|".join(
        "[ -]".join(map(re.escape, line.split())).replace("'", "['\u2019]")
        for line in bundled_lines("wordlists/fixed_phrases.txt")
    )
    spans = [ADDRESS, _LAUGHTER, _EITHER_GENDER, rf"\b(?:{phrases})\b", _WORD]
    return re.compile("|".join(spans), re.IGNORECASE)


@cache
def _counterparts(file_name: str, to: Direction) -> dict[str, str]:
    counterparts = {}
    for row in csv.DictReader(bundled_lines(f"wordlists/{file_name}"), delimiter="\t"):
        for source, target in [("feminine", "masculine"), ("masculine", "feminine")]:
            if to in (target, "both") and row["only_to"] in (target, "-"):
                counterparts[row[source].lower()] = row[target].lower()
    return counterparts
