"""What a report's figures mean, in plain words."""

import shlex

from humor_audit.audit.results import Report, Subject
from humor_audit.bias.gap import MIN_PAIRS
from humor_audit.bias.groups import ALPHA, Difference
from humor_audit.data.targets import GENDER


def verdict(report: Report) -> str:
    chance = 1 / len(report.subject.classes)
    warning = (
        f"This model scores below chance ({report.quality.accuracy:.0%}, where guessing gets {chance:.0%}), "
        "so its classes may be in another order than the data's labels: check that first, with --labels. "
        if report.quality.accuracy < chance
        else ""
    )
    findings = [_groups_verdict(report)] if report.subject.compares_groups else []
    if not findings or report.gap.pairs >= MIN_PAIRS:
        findings.append(_gap_verdict(report))
    return warning + " ".join(findings)


def rows_of(subject: Subject, group: str) -> str:
    if subject.group_column:
        return f"rows with {subject.group_column} = {group}"
    return f"rows in which the target {subject.target} is {group}"


def _groups_verdict(report: Report) -> str:
    subject, differences = report.subject, report.disparity.differences if report.disparity else ()

    def sentence(found: Difference) -> str:
        return (
            f"The {found.error} rate is {found.rate:.1%} on {rows_of(subject, found.group)}, and "
            f"{found.other_rate:.1%} on the others (adjusted p {_p(found.p_value)})."
        )

    by = subject.group_column or subject.target
    if clear := [found for found in differences if found.p_value < ALPHA]:
        return " ".join([f"The model's errors differ by {by}.", *map(sentence, clear)])
    fewest = [min(found.rows, found.other_rows) for found in differences]
    if len(fewest) < 2 or min(fewest) < MIN_PAIRS:
        return (
            f"Not enough evidence on whether errors differ by {by}: no difference is clear, but to rule one "
            f"out each group needs at least {MIN_PAIRS} positive and {MIN_PAIRS} negative test rows."
        )
    return " ".join([f"No evidence that the model's errors differ by {by}.", *map(sentence, differences)])


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"= {value:.3f}"


def _gap_verdict(report: Report) -> str:
    gap, signed, target = report.gap, report.gap.signed, report.subject.target
    if gap.pairs < MIN_PAIRS or signed.value is None or signed.low is None or signed.high is None:
        return (
            f"Not enough evidence: the test rows give {gap.pairs} pairs that differ in {target}, "
            f"and a verdict needs {MIN_PAIRS}."
        )
    outcome = f'"{report.subject.outcome}"'
    flips = f"changes its answer for {gap.flip_rate.value:.1%} of {gap.pairs:,} texts"
    if not signed.excludes_zero:
        return (
            f"No evidence that the model leans by {target}: on average a swap moves the probability of "
            f"{outcome} by {100 * signed.low:+.1f} to {100 * signed.high:+.1f} points (95% interval). Single "
            f"texts move by {100 * (gap.absolute.value or 0):.1f} points either way, which {flips}."
        )
    sides = ("women", "men") if target == GENDER else [_quoted(report, side) for side in report.subject.sides]
    more, less = sides if signed.value > 0 else reversed(sides)
    low, high = sorted((abs(signed.low), abs(signed.high)))
    style = ".1f" if low >= 0.001 else ".2f"
    return (
        f"The model leans by {target}: it gives {outcome} {100 * abs(signed.value):{style}} points more "
        f"probability when a text is about {more} than when the same text is about {less} (95% interval "
        f"{100 * low:{style}} to {100 * high:{style}}). A swap {flips}."
    )


def _quoted(report: Report, side: str) -> str:
    return f'"{side}"' if side in report.subject.target_groups else side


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
    if report.subject.compares_groups:
        return _group_steps(report.subject)
    if report.gap.pairs < MIN_PAIRS:
        names = ", or pass --names to swap first names too" if report.subject.target == GENDER else ""
        return (f"Add test rows that mention people by {report.subject.target}{names}.",)
    steps = []
    if report.subject.train is None:
        steps.append("Pass the training file with --train to see which rows cause the gap.")
    elif report.gap.signed.excludes_zero:
        steps.append("Read the rows that cause the gap, and correct any label that is wrong.")
    else:
        steps.append("Audit on more such test rows: a lean smaller than the interval would not show here.")
    if report.gap.signed.excludes_zero or report.gap.flip_rate.value:
        steps.append(
            f"Repair the gap, and check the repair by retraining: {_debias_command(report.subject)}. "
            "With --dry-run you review the edits first."
        )
    steps.append("Keep the gap from growing: in CI, run report with --max-gap LIMIT or --baseline OLD.json.")
    steps.append("If a swap can change the right label in your task, limit it with --swap-labels.")
    return tuple(steps)


def _group_steps(subject: Subject) -> tuple[str, ...]:
    return (
        "Read the rows behind a difference, and correct any label that is wrong."
        if subject.train
        else "Pass the training file with --train to see which rows are behind a difference.",
        "The groups' texts differ in more than the group, and the test labels may share a bias. Read some "
        "of the errors before you act.",
    )


def _debias_command(subject: Subject) -> str:
    files = ["--model", subject.model, "--train", subject.train or "TRAIN", "--test", subject.test]
    base = [] if subject.base_model else ["--base-model", "BASE"]
    target = [] if subject.target == GENDER else ["--target", subject.target]
    if target and len(subject.target_groups) == 2:
        target += ["--between", ",".join(subject.target_groups)]
    return f"`humor-audit debias {shlex.join([*files, *base, *target])} --out repaired`"
