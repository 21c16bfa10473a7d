"""An adversary with gradient reversal (Ganin et al. 2016).

A linear head tells an attribute from the representation, and the encoder gets the gradient of its error
reversed. The head is solved anew at each step: one that learns by gradient steps lags, and the encoder then
moves the attribute instead of dropping it.

The adversary is told the label, or the encoder would have to forget the label wherever the two go together.
A beaten adversary proves little (Elazar and Goldberg 2018), so a fresh probe judges the result.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from humor_audit.bias.attributes import Attribute, balancing_weights
from humor_audit.data.examples import Examples
from humor_audit.models.classifier import Classifier
from humor_audit.models.training import Objective, Step
from humor_audit.repair.edits import Edit
from humor_audit.repair.job import Job
from humor_audit.repair.plan import Probe, Repair, check_weight

WEIGHT = 0.25
RIDGE = 0.3
MEMORY = 200
"""The adversary forgets a row over about this many later ones."""


def hide_attribute(job: Job, *, attribute: str | None = None, weight: float = WEIGHT) -> Repair:
    """`attribute` is a column or a word list. The default is the group that a text names."""
    check_weight(weight)
    hidden = Attribute(attribute, job.swapper, job.train)
    note = (
        f"The probe is a new linear model that tells {hidden.name} ({', '.join(hidden.values)}) from the "
        "representation. It is scored on test rows in which each label has each value equally often, so "
        f"chance is {1 / len(hidden.values):.1%}. A stronger probe may find more."
    )
    seed = job.seeds[0]
    probe = Probe("Probe accuracy", partial(hidden.read_back, seed=seed), partial(hidden.matched, seed=seed))
    return Repair(objective=partial(Adversary, hidden, weight), aim="probe", probe=probe, notes=(note,))


def reversed_gradient(values: Tensor, weight: float) -> Tensor:
    """The same values, whose gradient is multiplied by `-weight` on its way back."""
    return values.detach() - weight * (values - values.detach())


class Adversary(Objective):
    def __init__(
        self,
        attribute: Attribute,
        weight: float,
        classifier: Classifier,
        examples: Examples,
        edits: Sequence[Edit],
    ) -> None:
        super().__init__()
        values = attribute.of(examples)
        shares = balancing_weights(values, examples.targets(classifier.classes))
        self.values = torch.eye(len(attribute.values), device=classifier.device)[values]
        self.shares = torch.tensor(shares, dtype=torch.float32, device=classifier.device)[:, None]
        self.weight = weight
        self.moments: Tensor | None = None
        """Of recent rows: the sums of `inputs^T [inputs, values]`."""

    def forward(self, classifier: Classifier, step: Step) -> Tensor:
        loss = super().forward(classifier, step)
        with torch.autocast(classifier.device.type, enabled=False):
            features = reversed_gradient(step.reading.features.float(), self.weight)
            labels = nn.functional.one_hot(step.targets, len(classifier.classes))
            inputs = torch.cat([features, labels], 1)
            values, shares = self.values[step.positions], self.shares[step.positions]
            moments = (shares * inputs).detach().T @ torch.cat([inputs.detach(), values], 1)
            if self.moments is not None:
                loss = (
                    loss + (shares * (inputs @ _fitted(self.moments, features.shape[1]) - values) ** 2).sum()
                )
                moments += (1 - 1 / MEMORY) ** len(inputs) * self.moments
            self.moments = moments
        return loss


def _fitted(moments: Tensor, width: int) -> Tensor:
    """Ridge regression on `width` features and the labels' intercepts, which go all but unpenalised."""
    gram, products = moments.tensor_split([len(moments)], 1)
    penalty = torch.full_like(gram[0], 1e-3)
    penalty[:width] += RIDGE * gram.diagonal()[:width].mean()
    return torch.linalg.solve(gram + penalty.diag(), products)
