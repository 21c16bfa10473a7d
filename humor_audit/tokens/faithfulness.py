"""Whether the words that a method ranks first really carry the answer (ERASER; DeYoung et al. 2020)."""

from dataclasses import dataclass

import numpy as np

from humor_audit.data.examples import Floats
from humor_audit.tokens.passes import Passes

TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
RANDOM_RANKINGS = 8


@dataclass(frozen=True)
class Faithfulness:
    """Two falls in the class's probability, each a mean over the top 1, 5, 10, 20 and 50% of words."""

    comprehensiveness: float
    """With the top words deleted. Higher is better."""
    sufficiency: float
    """With only the top words kept. Lower is better."""

    @property
    def overall(self) -> float:
        return self.comprehensiveness - self.sufficiency


def faithfulness(passes: Passes, scores: Floats) -> Faithfulness:
    """`scores` is [words], or [rankings, words] for their mean."""
    count = len(passes.words)
    ranks = np.argsort(-np.atleast_2d(scores), axis=1, kind="stable").argsort(1)
    top = np.concatenate([ranks < np.ceil(share * count) for share in TOP_SHARES])
    logits = passes.logits_keeping(np.concatenate([np.ones((1, count), bool), ~top, top]))
    whole, without, alone = logits.softmax(1)[:, passes.target].split([1, len(top), len(top)])
    return Faithfulness(float(whole - without.mean()), float(whole - alone.mean()))


def chance_faithfulness(passes: Passes, seed: int) -> Faithfulness:
    """What words in a random order score: the figure that a method has to beat."""
    return faithfulness(passes, np.random.default_rng(seed).random((RANDOM_RANKINGS, len(passes.words))))
