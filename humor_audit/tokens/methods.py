"""The saliency methods. Each scores the words of one text; a positive word raises the class's log-odds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from captum.attr import FeatureAblation, InputXGradient, IntegratedGradients, Lime, NoiseTunnel, Saliency
from torch import Tensor

from humor_audit.data.examples import Floats
from humor_audit.progress import track
from humor_audit.tokens.passes import Passes
from humor_audit.tokens.words import ADDED

NOISE_SAMPLES = 32
NOISE_SHARE = 0.25
INTEGRATION_STEPS = (32, 128, 512)
LIME_SAMPLES = 256
REDUCTION_CANDIDATES = 4


@dataclass(frozen=True)
class Completeness:
    """Integrated Gradients' scores should add up to the change in log-odds from the blank text."""

    total: float
    change: float
    steps: int
    passed: bool
    """They agree within 1%, or within 0.01 where the change is below 1."""


@dataclass(frozen=True, eq=False)
class Scores:
    words: Floats
    completeness: Completeness | None = None


def _by_word(passes: Passes, attribution: Tensor) -> Floats:
    return passes.words.merge(attribution.detach()[0].sum(1).cpu().numpy())


def gradient_x_input(passes: Passes) -> Scores:
    """Shrikumar et al. 2016: the gradient at each embedding, dotted with it."""
    return Scores(_by_word(passes, InputXGradient(passes.from_embeddings).attribute(passes.embed())))


def smoothgrad(passes: Passes) -> Scores:
    """Smilkov et al. 2017: the same, with the gradient averaged over noisy embeddings."""
    embeddings = passes.embed()
    gradient = NoiseTunnel(Saliency(passes.from_embeddings)).attribute(
        embeddings,
        nt_samples=NOISE_SAMPLES,
        nt_samples_batch_size=passes.batch_size,
        stdevs=NOISE_SHARE * embeddings.std().item(),
        abs=False,
    )
    return Scores(_by_word(passes, gradient * embeddings))


def integrated_gradients(passes: Passes) -> Scores:
    """Sundararajan et al. 2017, from the text with its words masked. Steps are added until it is complete."""
    mask = passes.classifier.tokenizer.mask_token_id
    blank_id = passes.classifier.pad_id if mask is None else mask
    blank = passes.embed(np.where(passes.words.owners == ADDED, passes.row["input_ids"], blank_id)).detach()
    embeddings = passes.embed()
    with torch.no_grad():
        change = (passes.from_embeddings(embeddings) - passes.from_embeddings(blank)).item()
    for steps in INTEGRATION_STEPS:
        attribution = IntegratedGradients(passes.from_embeddings).attribute(
            embeddings, blank, n_steps=steps, internal_batch_size=passes.batch_size
        )
        scores = _by_word(passes, attribution)
        total = float(scores.sum())
        if passed := abs(total - change) <= 0.01 * max(abs(change), 1):
            break
    return Scores(scores, Completeness(total, change, steps, passed))


def leave_one_out(passes: Passes) -> Scores:
    """Li et al. 2016: the fall in log-odds when the word is deleted."""
    count = len(passes.words)
    scores = FeatureAblation(passes.from_flags).attribute(torch.ones(1, count), perturbations_per_eval=count)
    return Scores(scores[0].numpy())


def lime(passes: Passes) -> Scores:
    """Ribeiro et al. 2016: a sparse linear fit to the log-odds of texts with random words deleted."""
    count = len(passes.words)
    samples = max(LIME_SAMPLES, 2 * count)
    scores = Lime(passes.from_flags).attribute(
        torch.ones(1, count), n_samples=samples, perturbations_per_eval=samples
    )
    return Scores(scores[0].numpy())


def input_reduction(passes: Passes) -> Scores:
    """Feng et al. 2018: delete the least important word again and again, while the class holds.

    A word's score is the share of those rounds that it survived, so the words that remain score 1.
    """
    count = len(passes.words)
    kept, rounds = np.ones(count, bool), np.zeros(count)
    start = passes.from_flags(torch.ones(1, count))
    for _ in track(range(count), "Reducing the text"):
        rounds += kept
        if kept.sum() == 1:
            break
        importance = gradient_x_input(passes.keeping(kept)).words
        candidates = [word for word in np.argsort(importance) if kept[word]][:REDUCTION_CANDIDATES]
        trials = kept & (np.arange(count) != np.array(candidates)[:, None])
        logits = passes.logits_keeping(trials)
        odds = passes.log_odds(logits)
        # A class that the model did not predict holds as long as it gets no less likely.
        holds = (logits.argmax(1) == passes.target) | (odds >= start)
        if not holds.any():
            break
        kept = trials[int(odds.masked_fill(~holds, -torch.inf).argmax())]
    return Scores(rounds / rounds.max())


METHODS: dict[str, Callable[[Passes], Scores]] = {
    "gradient-x-input": gradient_x_input,
    "smoothgrad": smoothgrad,
    "integrated-gradients": integrated_gradients,
    "leave-one-out": leave_one_out,
    "lime": lime,
    "input-reduction": input_reduction,
}
