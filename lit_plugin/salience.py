"""The Captum methods as LIT salience maps, over whole words."""

from collections.abc import Sequence
from typing import Any

from lit_nlp.api import components, dtypes, types

from humor_audit.tokens.attribution import check_method, score_words
from humor_audit.tokens.names import DEFAULT_METHODS, TITLES
from lit_plugin.dataset import TEXT_FIELDS, Example
from lit_plugin.model import MODEL_LOCK, LitModel, find_model, own_model

# The cheapest method that is faithful as a rule. The others wait until their panel is opened.
_AUTORUN = "leave-one-out"


class WordSalience(components.Interpreter):
    """One method's scores, scaled as LIT's own are: their absolute values add up to 1."""

    def __init__(self, method: str, seed: int = 0) -> None:
        check_method(method)
        self.method, self.seed = method, seed

    def description(self) -> str:
        return f"{TITLES[self.method]} on the class's log-odds, by Captum, for whole words."

    def is_compatible(self, model: Any, dataset: Any) -> bool:
        return find_model(model) is not None

    def meta_spec(self) -> types.Spec:
        signed = self.method != "input-reduction"
        return {"saliency": types.TokenSalience(autorun=self.method == _AUTORUN, signed=signed)}

    def run(
        self,
        inputs: Sequence[Example],
        model: Any,
        dataset: Any,
        model_outputs: Any = None,
        config: Any = None,
    ) -> list[dict[str, dtypes.TokenSalience]]:
        return [self._maps(own_model(model), example) for example in inputs]

    def _maps(self, model: LitModel, example: Example) -> dict[str, dtypes.TokenSalience]:
        with MODEL_LOCK:
            passes = model.passes(example)
            if not passes.words:
                return {}
            words = passes.words.scored(score_words(passes, self.method, self.seed).words)
        scores = [
            float(word.score == 1) if self.method == "input-reduction" else word.score for word in words
        ]
        total = sum(map(abs, scores)) or 1.0
        maps: dict[str, dtypes.TokenSalience] = {}
        for word, score in zip(words, scores, strict=True):
            found = maps.setdefault(TEXT_FIELDS[word.segment], dtypes.TokenSalience([], []))
            found.tokens.append(word.text)
            found.salience.append(score / total)
        return maps


def word_salience(seed: int = 0) -> dict[str, WordSalience]:
    """Every method by its title."""
    methods = dict.fromkeys([_AUTORUN, *DEFAULT_METHODS, *TITLES])
    return {TITLES[method]: WordSalience(method, seed) for method in methods}
