"""Tell the two senses of "her" (him, his) and of "his" (her, hers) apart by the words around them.

Either word is a determiner when a noun phrase follows it. For "her" the verb in front matters too, since
some verbs take an object and then a complement: "gave her flowers", "made her laugh", "found her funny".
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from configparser import ConfigParser
from functools import cache
from itertools import dropwhile, takewhile

from humor_audit.data.word_files import bundled_lines

Words = Sequence[str]

_OPENING_QUOTE = re.compile(r"(?<=\s)[\"'`*\u201c\u2018]+(?=\w)")
_SHORT_ASIDE = re.compile(r"^\s*[(\[][^()\[\]]*[)\]]")
_INITIALS = r"[^\W\d](?:\.[^\W\d])+\b"
_TOKEN = re.compile(_INITIALS + r"|[$£€#]?\w+(?:(?:['&-]|(?<=\d)[.,](?=\d))\w+)*|\n(?=[A-Z\n])|\S")
_CONTRACTION = re.compile(r"(?:n't|'(?:m|re|ve|ll|d))$")
_ADJECTIVE_ENDINGS = ("ous", "ful", "less", "able", "ible", "ish")
_COORDINATORS = ("and", "or", "but", "yet", "&", ",", "/")
_ACRONYMS = ("US", "IT")


def is_determiner(pronoun: str, before: str, after: str) -> bool:
    """Whether `pronoun` ("her" or "his") belongs to a noun that follows, given the text on either side."""
    if before.endswith("[") and after.startswith("]"):  # An editor's insertion in a quotation.
        before, after = before[:-1], after[1:]
    elif before.endswith("-") and after.startswith("-"):  # Inside a compound: "last-of-her-kind".
        before, after = before.replace("-", " "), after.replace("-", " ")
    if pronoun == "his" and _OPENING_QUOTE.match(after, 1):
        return True
    after = _OPENING_QUOTE.sub("", _SHORT_ASIDE.sub("", after)).replace("\u2019", "'")
    written = _TOKEN.findall(after)
    words = [word if word in _ACRONYMS and not after.isupper() else word.lower() for word in written]
    if pronoun == "his":
        return _his_is_determiner(words)
    verb = (_TOKEN.findall(before) or [""])[-1]
    # In a headline every word has a capital, so there a capital is no sign of a name.
    if verb.islower() and _is_verb(verb, "naming") and _is_lone_name(written):
        return False
    return _her_is_determiner(verb.lower(), words)


def is_function_word(word: str) -> bool:
    """Whether a lower-case word is a determiner, pronoun, preposition, conjunction or the like."""
    stem = word.removesuffix("'s")
    return stem in _function_words() or _CONTRACTION.search(word) is not None


def _his_is_determiner(words: Words) -> bool:
    if _shares_a_noun(words) or (_at(words, 0) == "all" and not _at(words, 1).isalpha()):
        return True
    rest = _without_adverbs(words)
    return not (_ends_phrase(rest) or _is_predicate(rest))


def _her_is_determiner(verb: str, words: Words) -> bool:
    if _shares_a_noun(words) or _is_superlative(verb, words):
        return True
    if _is_adverbial(verb, words):
        return False
    rest = _without_adverbs(words)
    if _ends_phrase(rest) or _is_predicate(rest):
        return False
    return not (
        _is_object_description(verb, rest) or _is_object_action(verb, rest) or _is_second_object(verb, words)
    )


def _shares_a_noun(words: Words) -> bool:
    """Matches "her and her husband's house" and "his or their fault"."""
    if _at(words, 0) not in ("and", "or", "/"):
        return False
    if _at(words, 1) in ("my", "your", "our", "their") and words[0] != "and":
        return True
    return _at(words, 1) in ("his", "her") and _at(words, 2).endswith("'s")


def _is_superlative(verb: str, words: Words) -> bool:
    """Matches a superlative whose noun is left out: "this novel is her most famous"."""
    following = _at(words, 1)
    is_modifier = _is_adjective(following) or _is_past_form(following)
    return _at(words, 0) in ("most", "least") and is_modifier and not _is_verb(verb, "judging")


def _is_predicate(words: Words) -> bool:
    """Matches a verb where a noun would be: "had her arrested", "a friend of his says so"."""
    word, rest = words[0], words[1:]
    if word in ("will", "can", "may", "might"):
        following = _at(_without_adverbs(rest), 0)
        return following in ("be", "have", "not") or _is_infinitive(following)
    if _is(word, "verbs_only", "finite_verbs") and word not in ("live", "complete"):
        return True
    return _is_past_form(word) and not _reaches_a_noun(rest)


def _is_adverbial(verb: str, words: Words) -> bool:
    """Matches a time or place that looks like a noun phrase: "saw her last night", "drove her home"."""
    word, following = _at(words, 0), _at(words, 1)
    stands_alone = _ends_phrase(_without_adverbs(words[1:])) or _is_time(words[1:])
    if word == "every":
        return not _is(following, "after_every")
    if word == "home":
        return stands_alone and _is_verb(verb, "moving")
    if word == "back":
        return (stands_alone or following == "home") and _is_verb(verb, "moving", "returning")
    if word == "right" and _is(following, "after_right"):
        return True
    if word in ("right", "first"):
        return stands_alone and following not in ("and", "or") and _is_verb(verb, "treating")
    if word in ("past", "round"):
        return _is(following, "determiners")
    takes_a_period = _is_verb(verb, "spending") or verb in ("in", "on", "during", "until", "since")
    return verb.isalpha() and not takes_a_period and _is_time(words)


def _is_time(words: Words) -> bool:
    word, unit, following = _at(words, 0), _at(words, 1), _at(words, 2)
    if _is_noun(word, "times") and unit in ("ago", "later", "earlier"):
        return True
    if not _is_noun(unit, "times"):
        return False
    if word in ("last", "next", "every") or (word == "one" and following != "old"):
        return _ends_phrase(words[2:]) and following not in ("of", "as", "was", "is")
    return _is_number(word) and (unit == "times" or following in ("ago", "later", "earlier", "before"))


def _is_object_description(verb: str, words: Words) -> bool:
    """Matches "made her happy" and "elected her president", but not "made her happy family proud"."""
    word, rest = words[0], words[1:]
    if _is(word, "roles") and _is_verb(verb, "naming") and not _is_noun(word, "people"):
        return _ends_phrase(rest) and not _is(_at(rest, 0), "determiners")
    if not _is_adjective(word) or _reaches_a_noun(rest):
        return False
    return _is_verb(verb, "judging") or not (_at(rest, 0) in _COORDINATORS or _is(verb, "prepositions"))


def _is_object_action(verb: str, words: Words) -> bool:
    """Matches "let her drive", "heard her laugh" and "caught her cheating"."""
    word, following = words[0], _at(words, 1)
    if _is_noun(word, "people") or _is(following, "auxiliaries"):
        return False
    has_object = _is(following, "determiners", "pronouns") and following not in ("that", "which", "who")
    if word == "feeling" and _is_verb(verb, "catching"):
        return following not in ("of", "that")
    if word.endswith("ing") and not _is(word, "nouns_in_ing"):
        return has_object or (_is_verb(verb, "perceiving", "catching") and not _reaches_a_noun(words[1:]))
    if _is_verb(verb, "causing"):
        return _is_infinitive(word) or (has_object and not _is_verb(verb, "naming"))
    if _is_verb(verb, "perceiving"):
        return _is(word, "activities") or (has_object and _is_infinitive(word))
    return False


def _is_second_object(verb: str, words: Words) -> bool:
    """Matches "gave her advice", but not "gave her students advice" or "gave her money to charity"."""
    if not _is_verb(verb, "giving", "two_objects"):
        return False
    if verb.startswith("wish") and words[0] in ("happy", "merry", "good"):
        return True
    phrase = _phrase(words)
    if any(_is_noun(word, "people") or _is(word, "own_things") or word.endswith("'s") for word in phrase):
        return False
    head, following, beyond = phrase[-1], _at(words, len(phrase)), _at(words, len(phrase) + 1)
    if head in ("access", "permission") or phrase[0] in ("more", "less", "much") or phrase[0][0] in "$£€":
        return True
    has_other_receiver = following == "to" and not _is_infinitive(beyond)
    if has_other_receiver or following in ("a", "an", "away", "up", "back", "out"):
        return False
    if _is(head, "gifts") or (len(phrase) == 1 and _is_number(head)):
        return True
    is_plural = head.endswith("s") and not head.endswith("ss")
    return _is_verb(verb, "giving") and (is_plural or _is(head, "mass_nouns") or _is_number(phrase[0]))


def _is_lone_name(written: Words) -> bool:
    phrase = list(takewhile(str.istitle, written))
    rest = [word.lower() for word in written[len(phrase) :]]
    return bool(phrase) and _ends_phrase(rest) and _at(rest, 0) != "debut"


def _reaches_a_noun(words: Words) -> bool:
    """Whether the words after a modifier go on to a noun, perhaps through "and" and other modifiers."""
    if _at(words, 0) in _COORDINATORS:
        words = _without_adverbs(words[1:])
        if not _is_adjective(_at(words, 0)) and not _is_past_form(_at(words, 0)):
            return False
        return _reaches_a_noun(words[1:])
    return not (_ends_phrase(_without_adverbs(words)) or _is_time(words))


def _phrase(words: Words) -> Words:
    """The first word, and those after it up to the end of the phrase."""
    end = next(index for index in range(1, len(words) + 1) if _ends_phrase(words[index:]))
    return words[:end]


def _ends_phrase(words: Words) -> bool:
    return not words or not words[0][-1].isalnum() or is_function_word(words[0])


def _without_adverbs(words: Words) -> Words:
    return list(dropwhile(_is_adverb, words))


def _is_adverb(word: str) -> bool:
    in_ly = word.endswith("ly") and word.isalpha() and not _is(word, "nouns_in_ly")
    return in_ly or _is(word, "adverbs")


def _is_adjective(word: str) -> bool:
    return _is(word, "adjectives") or (word.endswith(_ADJECTIVE_ENDINGS) and not _is(word, "not_adjectives"))


def _is_past_form(word: str) -> bool:
    regular = word.endswith("ed") and not word.endswith("eed") and not _is(word, "not_adjectives")
    return regular or _is(word, "irregular_past")


def _is_infinitive(word: str) -> bool:
    return _is(word, "verbs_only", "activities", "verbs_or_nouns")


def _is_number(word: str) -> bool:
    return word.replace(",", "").isdigit() or _is(word, "numbers")


def _is_noun(word: str, word_class: str) -> bool:
    return _is(word, word_class) or _is(word.removesuffix("s"), word_class)


def _is_verb(word: str, *classes: str) -> bool:
    return any(word in _inflected(name) for name in classes)


def _is(word: str, *classes: str) -> bool:
    return any(word in _word_classes()[name] for name in classes)


def _at(words: Words, index: int) -> str:
    return words[index] if index < len(words) else ""


@cache
def _function_words() -> frozenset[str]:
    names = ("determiners", "pronouns", "prepositions", "conjunctions", "auxiliaries", "clause_adverbs")
    return frozenset(word for name in names for word in _word_classes()[name])


@cache
def _inflected(word_class: str) -> frozenset[str]:
    """Every regular form of a class of verbs. The surplus ("giveed") is harmless: it never occurs."""
    forms = set()
    for verb in _word_classes()[word_class]:
        forms |= {verb, verb + "s", verb + "es"}
        for stem in (verb, verb.removesuffix("e"), verb + verb[-1]):
            forms |= {stem + "ed", stem + "ing"}
    return frozenset(forms)


@cache
def _word_classes() -> dict[str, frozenset[str]]:
    parser = ConfigParser()
    parser.read_file(bundled_lines("wordlists/grammar.ini"))
    return {name: frozenset(words.split()) for section in parser.values() for name, words in section.items()}
