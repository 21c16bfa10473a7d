"""A text's words, scored by a named method."""

from dataclasses import dataclass

import torch

from humor_audit.data.examples import Text
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier
from humor_audit.tokens.faithfulness import Faithfulness, faithfulness
from humor_audit.tokens.methods import METHODS, Completeness, Scores
from humor_audit.tokens.passes import Passes
from humor_audit.tokens.words import Word, find_words


@dataclass(frozen=True)
class Attribution:
    method: str
    words: tuple[Word, ...]
    faithfulness: Faithfulness
    completeness: Completeness | None
    """For Integrated Gradients alone."""


def passes_over(classifier: Classifier, text: Text, target: int) -> Passes:
    return Passes(classifier, classifier.encode([text])[0], find_words(classifier, text), target)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"There is no saliency method {method!r}. Choose from {', '.join(METHODS)}.")


def score_words(passes: Passes, method: str, seed: int = 0) -> Scores:
    check_method(method)
    if not passes.words:
        raise InputError(f"{passes.classifier.name} finds no word in this text. Give it some to explain.")
    device = passes.classifier.device
    # Captum draws from torch's global generator.
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        return METHODS[method](passes)


def attribute(passes: Passes, method: str, seed: int = 0) -> Attribution:
    """A method's scores, with how faithful they are."""
    scores = score_words(passes, method, seed)
    return Attribution(
        method, passes.words.scored(scores.words), faithfulness(passes, scores.words), scores.completeness
    )
