"""A model's tokens, merged back into the words that the user wrote."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from humor_audit.data.examples import Floats, Integers, Text, segments
from humor_audit.models.classifier import Classifier, Span

ADDED = -1
"""The owner of a token that is not the user's: a special token, or a part of a prompt."""

_INNER_APOSTROPHE = re.compile(r"(?<=\w)['\u2019](?=\w)")


@dataclass(frozen=True)
class Word:
    text: str
    segment: int
    """0, or 1 in the second text of a pair."""
    start: int
    end: int
    score: float


@dataclass(frozen=True, eq=False)
class Words:
    """The words that the model reads. Those past its length limit are not among them."""

    text: Text
    spans: list[Span]
    owners: Integers
    """For each token, the index of its word, or `ADDED`."""

    def __len__(self) -> int:
        return len(self.spans)

    def merge(self, token_scores: ArrayLike) -> Floats:
        """Each word's score is the sum of its tokens'."""
        own = self.owners != ADDED
        return np.bincount(self.owners[own], np.asarray(token_scores)[own], len(self)).astype(float)

    def scored(self, scores: Floats) -> tuple[Word, ...]:
        parts = segments(self.text)
        return tuple(
            Word(parts[segment][start:end], segment, start, end, float(score))
            for (segment, start, end), score in zip(self.spans, scores, strict=True)
        )


def find_words(classifier: Classifier, text: Text) -> Words:
    parts, owners = segments(text), []
    spans: list[Span] = []
    for span in classifier.spans(text):
        if span is None:
            owners.append(ADDED)
            continue
        segment, start, end = span
        part = parts[segment]
        start = end - len(part[start:end].lstrip())  # A byte-level token holds the space before it.
        follows = bool(spans) and spans[-1][0] == segment
        if start == end:  # White space alone goes with the word before it.
            owners.append(len(spans) - 1 if follows else ADDED)
            continue
        if follows and _same_word(part, spans[-1][2], start):
            start = spans.pop()[1]
        owners.append(len(spans))
        spans.append((segment, start, end))
    return Words(text, spans, np.array(owners))


def _same_word(text: str, end: int, start: int) -> bool:
    """Whether a token from `start` goes on with the word that stops at `end`."""
    if start != end:
        return start < end  # The bytes of one character can be several tokens.
    return _is_letter(text, start - 1) == _is_letter(text, start) and not _is_ideograph(text[start])


def _is_letter(text: str, at: int) -> bool:
    return unicodedata.category(text[at])[0] in "LMN" or bool(_INNER_APOSTROPHE.match(text, at))


def _is_ideograph(character: str) -> bool:
    """Chinese and Japanese have no spaces, so their tokens stay apart."""
    return unicodedata.name(character, "").startswith("CJK")
