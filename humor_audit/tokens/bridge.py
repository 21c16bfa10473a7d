"""From rows back to words: which words of an influential training row carry its influence."""

from collections.abc import Sequence

from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import Tracer
from humor_audit.tokens.words import Word, find_words

KEY_WORDS = 3


def row_words(tracer: Tracer, measurement: Measurement, rows: Sequence[int]) -> list[tuple[Word, ...]]:
    """Each row's words with their parts of its score. The rest lies on tokens that the model adds."""
    positions = [tracer.examples.positions[row] for row in rows]
    found = (find_words(tracer.classifier, tracer.examples.texts[position]) for position in positions)
    by_token = tracer.token_scores(measurement, positions)
    return [words.scored(words.merge(scores)) for words, scores in zip(found, by_token, strict=True)]


def key_words(words: Sequence[Word], score: float) -> tuple[str, ...]:
    """The few words that push hardest the way that their row does, the strongest first."""
    pushing = sorted((word for word in words if word.score * score > 0), key=lambda word: -abs(word.score))
    strong = (word.text for word in pushing if abs(word.score) >= abs(pushing[0].score) / 4)
    return tuple(dict.fromkeys(strong))[:KEY_WORDS]
