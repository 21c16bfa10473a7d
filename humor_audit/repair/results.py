"""The result of a repair. Its fields are those of `report.json`."""

from dataclasses import dataclass

from humor_audit.audit.results import Check, Outcome, Stored, overall
from humor_audit.bias.intervals import Estimate
from humor_audit.data.targets import GENDER
from humor_audit.repair.plan import Aim

REPAIR_SCHEMA = 1


@dataclass(frozen=True)
class Comparison:
    """One metric as a mean over seeds. Intervals cover the choice of test rows and of seeds."""

    before: Estimate
    after: Estimate
    change: Estimate
    """After minus before. For a signed gap, the change in its distance from zero."""
    control: Estimate | None
    change_from_control: Estimate | None
    before_by_seed: tuple[float, ...]
    after_by_seed: tuple[float, ...]

    @property
    def cut(self) -> float | None:
        """The share of the metric's size that went."""
        return (
            -self.change.value / abs(self.before.value) if self.before.value and self.change.value else None
        )


@dataclass(frozen=True)
class GapComparison:
    """`signed` and `absolute` are after temperature scaling, so that mere doubt passes for no repair."""

    pairs: int
    signed: Comparison
    absolute: Comparison
    flip_rate: Comparison
    unscaled_signed: Comparison
    unscaled_absolute: Comparison


@dataclass(frozen=True)
class GroupComparison:
    group: str
    rows: int
    error_rate: Comparison
    false_positive_rate: Comparison
    false_negative_rate: Comparison


@dataclass(frozen=True)
class Epoch:
    """Means over seeds. All but the training loss are of the verifying rows."""

    training_loss: float
    """The cross-entropy alone, without what an objective adds."""
    loss: float
    accuracy: float
    f1: float
    absolute_gap: float | None


@dataclass(frozen=True)
class Verification:
    seeds: tuple[int, ...]
    rows: int
    guiding_rows: int
    control: str | None
    """What the random edit does. None for a repair without edits."""
    accuracy: Comparison
    gap: GapComparison
    groups: tuple[GroupComparison, ...]
    challenge_rows: int
    challenge_accuracy: Comparison | None
    probe_name: str | None
    probe: Comparison | None
    curves: dict[str, tuple[Epoch, ...]]
    """For `before`, `after` and any `control`."""


@dataclass(frozen=True)
class RepairSubject:
    model: str
    train: str
    test: str
    challenge: str | None
    positive_class: str
    base_model: str
    epochs: int
    lr: float
    strategy: str
    """`edits` for a file of edits."""
    aim: Aim
    train_rows: int
    edits: dict[str, int]
    """How many there are of each action."""
    target: str = GENDER


@dataclass(frozen=True, kw_only=True)
class RepairReport(Stored):
    written_by = "`humor-audit debias`"
    schema: int = REPAIR_SCHEMA
    kind: str = "repair"
    verdict: str
    checks: tuple[Check, ...]
    subject: RepairSubject
    verification: Verification
    notes: tuple[str, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return overall(self.checks)
