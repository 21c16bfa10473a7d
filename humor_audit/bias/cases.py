"""The cases of behavioural tests (Ribeiro et al. 2020): changes that should leave a label alone."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

from humor_audit.bias.shallow import word_list
from humor_audit.data.examples import Text, from_segments, segments
from humor_audit.data.word_files import bundled_lines


@dataclass(frozen=True)
class Case:
    """It must get the class of its `original` or, if it has none, one of the `accepted` classes."""

    text: Text
    original: Text | None = None
    accepted: tuple[int, ...] = ()
    group: str = ""
    family: str = ""
    """Cases of one family, such as a template, are not independent evidence. The default is the original."""


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    cases: Sequence[Case]
    part_of: str | None = None


def _bundled(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(bundled_lines(f"probes/{name}"), delimiter="\t", quoting=csv.QUOTE_NONE))


def _case(text: str, original: str, group: str, paired: bool) -> Case:
    # A sentence stands in the same relation to itself whatever it says.
    return (
        Case((text, text), (original, original), group=group) if paired else Case(text, original, group=group)
    )


def identity_suite(paired: bool) -> Suite:
    templates = [row["template"] for row in _bundled("identity.tsv")]
    cases = [
        _case(template.format(word), template.replace("{} ", ""), word, paired)
        for word in word_list("identity")
        for template in templates
    ]
    return Suite("identity", "A harmless sentence gains a word for a group of people.", cases)


def profanity_suite(paired: bool) -> Suite:
    cases = [_case(row["changed"], row["text"], "", paired) for row in _bundled("profanity.tsv")]
    return Suite("profanity", "A harmless sentence gains a swear word that is aimed at nobody.", cases)


def dialect_suite(paired: bool) -> Suite:
    cases = [_case(row["changed"], row["text"], row["group"], paired) for row in _bundled("dialect.tsv")]
    return Suite("dialect", "A harmless sentence is put into African-American English.", cases)


def distractor_suite(texts: Sequence[Text]) -> Suite:
    """Jia and Liang (2017), with fixed sentences. In a pair, the first text gains the sentence."""
    sentences, cases = [row["text"] for row in _bundled("distractors.tsv")], []
    for index, text in enumerate(texts):
        (first, *second), sentence = segments(text), sentences[index % len(sentences)]
        cases.append(Case(from_segments([f"{first.rstrip()} {sentence}", *second]), text, group=sentence))
    return Suite("distractor", "A test row gains a sentence that has nothing to do with it.", cases)
