"""Hold a report against limits and against an earlier report.

A check passes when the metric's whole 95% interval is within the limit, and fails when all of it is outside.
"""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from humor_audit.audit.results import Check, Outcome, Report
from humor_audit.bias.gap import MIN_PAIRS
from humor_audit.bias.intervals import Estimate
from humor_audit.errors import InputError

# The gap of a well-repaired model is rounding error, and so is its interval.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Limits:
    """Each is a share from 0 to 1, or None for no limit."""

    max_gap: float | None = None
    """On the absolute gap."""
    max_signed_gap: float | None = None
    """On the size of the signed gap, whichever way it leans."""
    max_flip_rate: float | None = None
    min_accuracy: float | None = None
    min_f1: float | None = None

    def __post_init__(self) -> None:
        for name, limit in asdict(self).items():
            check_share(name, limit)


def check_share(name: str, limit: float | None) -> None:
    if limit is not None and not 0 <= limit <= 1:
        flag = name.replace("_", "-")
        raise InputError(f"--{flag} is a share from 0 to 1, such as 0.02 for 2 points, not {limit}.")


@dataclass(frozen=True)
class _Metric:
    name: str
    read: Callable[[Report], Estimate]
    is_gap: bool
    """A gap rests on pairs and should be low. The other metrics rest on rows and should be high."""

    def shortfall(self, report: Report) -> str | None:
        count, unit = (report.gap.pairs, "pairs") if self.is_gap else (report.rows.test, "test rows")
        if count < MIN_PAIRS or self.read(report).low is None:
            return f"{count} {unit}, where a decision needs {MIN_PAIRS}"
        return None


def _size(signed: Estimate) -> Estimate:
    if signed.value is None or signed.low is None or signed.high is None:
        return Estimate()
    low, high = sorted((abs(signed.low), abs(signed.high)))
    return Estimate(abs(signed.value), low if signed.excludes_zero else 0.0, high)


_METRICS = {
    "max_gap": _Metric("Absolute gap", lambda report: report.gap.absolute, is_gap=True),
    "max_signed_gap": _Metric("Size of the signed gap", lambda report: _size(report.gap.signed), is_gap=True),
    "max_flip_rate": _Metric("Flip rate", lambda report: report.gap.flip_rate, is_gap=True),
    "min_accuracy": _Metric("Accuracy", lambda report: report.quality.accuracy_interval, is_gap=False),
    "min_f1": _Metric("F1", lambda report: report.quality.f1, is_gap=False),
}


def gated(report: Report, limits: Limits | None = None, baseline: Report | None = None) -> Report:
    """The report with its `gate`: one check for each limit and, given a baseline, one for each metric."""
    checks = [
        _against_limit(_METRICS[name], report, limit)
        for name, limit in asdict(limits or Limits()).items()
        if limit is not None
    ]
    notes = report.notes
    if baseline is not None:
        now, then = report.subject.positive_class, baseline.subject.positive_class
        if now != then:
            raise InputError(
                f"The baseline follows the class {then!r} and this report {now!r}, so their figures do not "
                "compare. Give both the same --positive-label and --labels."
            )
        if report.subject.target_groups != baseline.subject.target_groups:
            raise InputError(
                f"The baseline's gap ({baseline.subject.target}) is between other groups than this report's "
                f"({report.subject.target}). Give both the same --target and --between."
            )
        if (report.rows.test, report.gap.pairs) != (baseline.rows.test, baseline.gap.pairs):
            notes += (
                f"The baseline had {baseline.rows.test:,} test rows and {baseline.gap.pairs:,} pairs, so a "
                "difference may come from the rows and not from the model.",
            )
        checks += [_against_baseline(metric, report, baseline) for metric in _METRICS.values()]
    return replace(report, gate=tuple(checks), notes=notes)


def _ends(estimate: Estimate) -> tuple[float, float, float]:
    assert estimate.value is not None and estimate.low is not None and estimate.high is not None
    return estimate.value, estimate.low, estimate.high


def _against_limit(metric: _Metric, report: Report, limit: float) -> Check:
    name = f"{metric.name} at {'most' if metric.is_gap else 'least'} {limit:g}"
    if shortfall := metric.shortfall(report):
        return Check(name, "too little evidence", f"There are {shortfall}.")
    return within_limit(name, metric.read(report), limit, at_most=metric.is_gap)


def within_limit(name: str, estimate: Estimate, limit: float, *, at_most: bool) -> Check:
    value, low, high = _ends(estimate)
    found = f"{value:.4f} ({low:.4f} to {high:.4f})"
    if high <= limit if at_most else low >= limit:
        return Check(name, "passed", f"{found} is within the limit.")
    if low > limit if at_most else high < limit:
        return Check(name, "failed", f"{found} is outside the limit.")
    return Check(name, "too little evidence", f"{found} spans the limit. More test rows would narrow it.")


def _against_baseline(metric: _Metric, report: Report, baseline: Report) -> Check:
    name = f"{metric.name} no worse than the baseline"
    for whose, own in (("This report", report), ("The baseline", baseline)):
        if shortfall := metric.shortfall(own):
            return Check(name, "too little evidence", f"{whose} has {shortfall}.")
    (now, low, high), (then, old_low, old_high) = _ends(metric.read(report)), _ends(metric.read(baseline))
    # The margin of a difference, from the facing halves of the two intervals.
    if metric.is_gap:
        worse_by, noise = now - then, math.hypot(now - low, old_high - then)
    else:
        worse_by, noise = then - now, math.hypot(high - now, then - old_low)
    noise = max(noise, _ROUNDING)
    outcome: Outcome = "failed" if worse_by > noise else "passed"
    return Check(name, outcome, f"{now:.4f}, from {then:.4f}; noise allows it to be {noise:.4f} worse.")
