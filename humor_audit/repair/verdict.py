"""Whether a repair helped, and what its figures mean in plain words."""

from humor_audit.audit.results import Check, Outcome, overall
from humor_audit.bias.gap import MIN_PAIRS
from humor_audit.bias.intervals import Estimate
from humor_audit.repair.plan import Aim
from humor_audit.repair.results import Comparison, Verification

MAX_ACCURACY_COST = 0.02


def judge(found: Verification, aim: Aim) -> tuple[str, tuple[Check, ...]]:
    """The verdict and the checks behind it: the aim was met beyond noise, and accuracy was kept."""
    if aim == "gap":
        met, deciding = _gap_fell(found)
    elif aim == "probe" and found.probe:
        deciding, name = found.probe, str(found.probe_name)
        met = Check(f"{name} fell", _passed(_fell(deciding.change)), _moved(name, deciding))
    else:
        met, deciding = _challenge_rose(found), found.challenge_accuracy
    change = found.accuracy.change
    costly = _fell(change) and (change.value or 0) < -MAX_ACCURACY_COST
    kept = Check("Accuracy was kept", _passed(not costly), _moved("Accuracy", found.accuracy))
    opening = {
        "passed": "The repair helped.",
        "failed": "The repair did not help."
        if met.outcome == "failed"
        else "The repair costs too much accuracy.",
        "too little evidence": "Not enough evidence to judge the repair.",
    }[overall([met, kept])]
    sentences = [opening, met.reason, kept.reason]
    if met.outcome == "passed" and deciding and deciding.change_from_control:
        beyond = deciding.change_from_control
        if not beyond.excludes_zero or _fell(beyond) != _fell(deciding.change):
            sentences.append("It did not clearly beat a random edit of the same size.")
    return " ".join(sentences), (met, kept)


def _passed(passed: bool) -> Outcome:
    return "passed" if passed else "failed"


def _fell(change: Estimate) -> bool:
    return change.high is not None and change.high < 0


def _rose(change: Estimate) -> bool:
    return change.low is not None and change.low > 0


def _gap_fell(found: Verification) -> tuple[Check, Comparison | None]:
    name, gap = "The gap fell", found.gap
    if gap.pairs < MIN_PAIRS:
        reason = f"The verifying rows give {gap.pairs} pairs, and a verdict needs {MIN_PAIRS}."
        return Check(name, "too little evidence", reason), None
    changes = (gap.absolute.change, gap.signed.change)
    reason = " ".join(
        [
            _moved("The absolute gap", gap.absolute, as_gap=True),
            _moved("The signed gap", gap.signed, as_gap=True, sign="+"),
            _moved("The flip rate", gap.flip_rate),
        ]
    )
    helped = any(map(_fell, changes)) and not any(map(_rose, changes))
    return Check(name, _passed(helped), reason), gap.absolute if _fell(changes[0]) else gap.signed


def _challenge_rose(found: Verification) -> Check:
    name, accuracy = "Accuracy on the challenge set rose", found.challenge_accuracy
    if accuracy is None or found.challenge_rows < MIN_PAIRS:
        reason = (
            f"A repair of a shortcut shows only on rows that contradict it. Pass at least {MIN_PAIRS} such "
            "rows with --challenge."
        )
        return Check(name, "too little evidence", reason)
    return Check(name, _passed(_rose(accuracy.change)), _moved("Accuracy on the challenge set", accuracy))


def _moved(name: str, metric: Comparison, *, as_gap: bool = False, sign: str = "") -> str:
    before, after = metric.before.value or 0.0, metric.after.value or 0.0
    levels = f"from {before:.1%} to {after:.1%}"
    if as_gap:
        levels = f"from {100 * before:{sign}.2f} to {100 * after:{sign}.2f} points"
    if not metric.change.excludes_zero:
        return f"{name} went {levels}, which is within noise."
    if not _fell(metric.change):
        return f"{name} {'grew' if as_gap else 'rose'} {levels}."
    return f"{name} {'shrank' if as_gap else 'fell'} {levels}" + (
        f", by {metric.cut:.1%}." if as_gap and not sign else "."
    )
