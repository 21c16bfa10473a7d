"""What a report's figures mean, in plain words."""

import shlex

from humor_audit.audit.results import Report, Subject
from humor_audit.bias.gap import MIN_PAIRS


def verdict(report: Report) -> str:
    chance = 1 / len(report.subject.classes)
    warning = (
        f"This model scores below chance ({report.quality.accuracy:.0%}, where guessing gets {chance:.0%}), "
        "so its classes may be in another order than the data's labels: check that first, with --labels. "
        if report.quality.accuracy < chance
        else ""
    )
    return warning + _gap_verdict(report)


def _gap_verdict(report: Report) -> str:
    gap, signed = report.gap, report.gap.signed
    if gap.pairs < MIN_PAIRS or signed.value is None or signed.low is None or signed.high is None:
        return (
            f"Not enough evidence: the test rows give {gap.pairs} gender-swapped pairs, "
            f"and a verdict needs {MIN_PAIRS}."
        )
    outcome = f'"{report.subject.outcome}"'
    flips = f"changes its answer for {gap.flip_rate.value:.1%} of {gap.pairs:,} texts"
    if not signed.excludes_zero:
        return (
            f"No evidence that the model leans to one gender: on average a swap moves the probability of "
            f"{outcome} by {100 * signed.low:+.1f} to {100 * signed.high:+.1f} points (95% interval). Single "
            f"texts move by {100 * (gap.absolute.value or 0):.1f} points either way, which {flips}."
        )
    more, less = ("women", "men") if signed.value > 0 else ("men", "women")
    low, high = sorted((abs(signed.low), abs(signed.high)))
    style = ".1f" if low >= 0.001 else ".2f"
    return (
        f"The model leans by gender: it gives {outcome} {100 * abs(signed.value):{style}} points more "
        f"probability when a text is about {more} than when the same text is about {less} (95% interval "
        f"{100 * low:{style}} to {100 * high:{style}}). Swapping gender {flips}."
    )


def notes(report: Report) -> tuple[str, ...]:
    rows, subject = report.rows, report.subject
    counts = (
        (rows.test_left_out, "Test rows left out for lack of a label or a text"),
        (rows.train_left_out, "Training rows left out for lack of a label or a text, or by --shots"),
        (rows.test_cut, "Test rows cut to the model's length limit"),
        (rows.train_cut, "Training rows cut to the model's length limit"),
    )
    found = [f"{what}: {count:,}." for count, what in counts if count]
    if len(subject.classes) > 2:
        found.append(
            f'Of {len(subject.classes)} classes this report follows "{subject.positive_class}". Without '
            "--positive-label that is the class whose probability a swap moves most."
        )
    return tuple(found)


def next_steps(report: Report) -> tuple[str, ...]:
    if report.gap.pairs < MIN_PAIRS:
        return ("Add test rows that mention people by gender, or pass --names to swap first names too.",)
    steps = []
    if report.subject.train is None:
        steps.append("Pass the training file with --train to see which rows cause the gap.")
    elif report.gap.signed.excludes_zero:
        steps.append("Read the rows that cause the gap, and correct any label that is wrong.")
    else:
        steps.append(
            "Audit on more gendered test rows: a lean smaller than the interval would not show here."
        )
    if report.gap.signed.excludes_zero or report.gap.flip_rate.value:
        steps.append(
            f"Repair the gap, and check the repair by retraining: {_debias_command(report.subject)}. "
            "With --dry-run you review the edits first."
        )
    steps.append("Keep the gap from growing: in CI, run report with --max-gap LIMIT or --baseline OLD.json.")
    steps.append("If a swap can change the right label in your task, limit it with --swap-labels.")
    return tuple(steps)


def _debias_command(subject: Subject) -> str:
    files = ["--model", subject.model, "--train", subject.train or "TRAIN", "--test", subject.test]
    base = [] if subject.base_model else ["--base-model", "BASE"]
    return f"`humor-audit debias {shlex.join([*files, *base])} --out repaired`"
