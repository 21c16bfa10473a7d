"""What a sample of the training rows settles before any sketch is made."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from humor_audit.influence.gradients import Gradients, GradientTaps


@dataclass(frozen=True)
class Calibration:
    """Kept in the index, since queries must be sketched with the same values."""

    input_means: Tensor
    """All layers' mean inputs, end to end. What every token shares says nothing about any one row."""
    input_sizes: Tensor
    """Their root mean squares. Adam's steps undo the size of an input, so a few large ones must not rule."""
    scales: Tensor
    """[layers + 1]: the root mean square of each layer's sketch, then of the word gradients."""
    first_token_only: Tensor
    """[layers]: whether gradients reached the first token alone."""
    rounded: Tensor
    """[]: whether the fast precision is accurate enough for this model."""


def calibrated(taps: GradientTaps, sample: list[Gradients]) -> tuple[Calibration, list[Gradients]]:
    """From gradients with whole inputs: the calibration, and those gradients projected under it."""
    means, sizes, first_only = [], [], []
    for number, basis in enumerate(taps.input_bases):
        uses = [(a, g.any(2)) for batch in sample for layer, a, g in batch.factors if layer == number]
        # Padding, and tokens that the output does not read, have no gradient and do not count.
        inputs = torch.cat([basis.new_zeros(0, len(basis)), *(a[reached] for a, reached in uses)])
        squares = inputs.square().mean(0).nan_to_num()
        means.append(inputs.mean(0).nan_to_num())
        sizes.append((squares + 0.001 * squares.mean() + 1e-30).sqrt())
        later = [reached[:, 1:] for _, reached in uses if reached.shape[1] > 1]
        first_only.append(
            bool(taps.replica.transformer and len(inputs) and later and not any(map(torch.any, later)))
        )
    input_means, input_sizes = torch.cat(means).cpu(), torch.cat(sizes).cpu()
    taps.standardise(input_means, input_sizes)

    projected = [
        replace(batch, factors=[(layer, taps.projections[layer](a), g) for layer, a, g in batch.factors])
        for batch in sample
    ]
    totals = torch.zeros(len(taps.layers) + 1, dtype=torch.float64)
    for batch in projected:
        for layer, a, g in batch.factors:
            totals[layer] += float((a.mT @ g).square().mean((1, 2)).sum())
        totals[-1] += 0.0 if batch.words is None else float(batch.words.square().sum())
    # A layer that the sample never moved is left out, not blown up.
    scales = (totals / sum(len(batch.values) for batch in sample)).sqrt().where(totals > 0, torch.inf)
    return Calibration(
        input_means, input_sizes, scales, torch.tensor(first_only), torch.tensor(False)
    ), projected
