"""The result of an audit. Its fields are the JSON report's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal, Self

from humor_audit.audit.stored import restore
from humor_audit.bias.gap import Gap
from humor_audit.bias.groups import Disparity, GroupErrors
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.offense import OffenseTable
from humor_audit.bias.quality import Quality
from humor_audit.data.targets import GENDER
from humor_audit.errors import InputError
from humor_audit.influence.tracer import ScoredRow
from humor_audit.storage import PathLike, read_json, write_json

REPORT_SCHEMA = 1

Outcome = Literal["passed", "failed", "too little evidence"]


@dataclass(frozen=True)
class Check:
    name: str
    outcome: Outcome
    reason: str


def overall(checks: Sequence[Check]) -> Outcome:
    """The worst outcome. A failure that is certain outranks a doubt."""
    outcomes = {check.outcome for check in checks}
    return "failed" if "failed" in outcomes else "too little evidence" if outcomes - {"passed"} else "passed"


def kind_of(content: dict[str, Any]) -> Any:
    """An explanation of schema 1 need not name its kind."""
    return content.get("kind", "explanation" if "saliency" in content else None)


@dataclass(frozen=True, kw_only=True)
class Stored:
    """A result that is saved as JSON, and read back, field by field."""

    written_by: ClassVar[str]
    schema: int = 1
    kind: str = ""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_dict())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        content = read_json(path, cls.schema)
        if kind_of(content) != cls.kind:
            raise InputError(f"{path} is no {cls.kind} report. Name a file that {cls.written_by} wrote.")
        return restore(cls, content, str(path))


@dataclass(frozen=True)
class Subject:
    """What was audited."""

    model: str
    test: str
    train: str | None
    classes: tuple[str, ...]
    positive_class: str
    label_column: str
    method: str | None
    """The influence method; None without training rows."""
    base_model: str | None
    seed: int
    target: str = GENDER
    target_groups: tuple[str, ...] = ("feminine", "masculine")
    """Empty for a target whose terms cannot stand in for each other."""
    group_column: str | None = None
    scorer: str | None = None
    """What rated the training rows, if people did not."""

    @property
    def sides(self) -> tuple[str, str]:
        """Whom the first and the second text of a pair are about."""
        *others, last = self.target_groups
        return others[0] if len(others) == 1 else "another group", last

    @property
    def compares_groups(self) -> bool:
        """Whether the audit is first of all about error rates, and not about a gap."""
        return self.group_column is not None or not self.target_groups

    @property
    def outcome(self) -> str:
        """The positive class, in words that mean something without the file at hand."""
        bare = self.positive_class.isdecimal() or self.positive_class.casefold() in ("true", "yes")
        return f"{self.label_column} = {self.positive_class}" if bare else self.positive_class


@dataclass(frozen=True)
class RowCounts:
    train: int
    test: int
    train_left_out: int
    """Rows without a label or a text."""
    test_left_out: int
    train_cut: int
    """Rows longer than the model's limit."""
    test_cut: int


@dataclass(frozen=True)
class PairGap:
    row: int
    first: str
    second: str
    first_probability: float
    second_probability: float
    gap: float


@dataclass(frozen=True, kw_only=True)
class Report(Stored):
    written_by = "`humor-audit report --json`"
    schema: int = REPORT_SCHEMA
    kind: str = "audit"
    verdict: str
    subject: Subject
    rows: RowCounts
    quality: Quality
    gap: Gap
    groups: tuple[GroupErrors, ...]
    widest_pairs: tuple[PairGap, ...]
    group_gaps: dict[str, Estimate] | None = None
    """For a target with more than two groups: each one's signed gap to the last."""
    disparity: Disparity | None = None
    causes: tuple[ScoredRow, ...] = ()
    """The training rows that push the signed gap furthest in the direction that it has."""
    suspects: tuple[ScoredRow, ...] = ()
    """The training rows most likely to be mislabelled."""
    offense: OffenseTable | None = None
    notes: tuple[str, ...] = ()
    next_steps: tuple[str, ...] = ()
    gate: tuple[Check, ...] = ()
    """Empty unless the report was held against limits or a baseline."""
