"""The layout of a repair's report, and of its edits."""

from collections.abc import Mapping, Sequence

from humor_audit.bias.intervals import Estimate
from humor_audit.repair.edits import Edit
from humor_audit.repair.results import Comparison, RepairReport, Verification

from .document import Document, Plot, Section, Series, Table, estimates, figure
from .report import checks_section

_ARMS = {"before": "Before", "after": "After", "control": "Random edit"}
CURVES = {
    "training_loss": "Training loss",
    "loss": "Test loss",
    "accuracy": "Accuracy",
    "f1": "F1",
    "absolute_gap": "Absolute gap",
}


def edits_document(edits: Sequence[Edit], notes: Sequence[str], path: str) -> Document:
    rows = [(str(edit.row), edit.action, edit.label, edit.diff) for edit in edits]
    table = Table(("Row", "Action", "Label", "Change"), rows, prose=("Change",), diffs=("Change",))
    steps = (
        f"Open {path}. To strike an edit, delete its line or set its action to keep. To change one, rewrite "
        "its new_text, label or action.",
        f"Then run the same command with --edits {path} in place of --dry-run.",
    )
    sections = [
        Section("Edits", table=table) if edits else None,
        Section("Notes", bullets=notes) if notes else None,
        Section("What to do next", bullets=steps) if edits else None,
    ]
    verdict = f"Edits proposed: {len(edits):,}. Nothing is applied or verified yet."
    return Document("Dry run", verdict, list(filter(None, sections)))


def repair_document(report: RepairReport) -> Document:
    found = report.verification
    sections = [
        _what_was_done(report),
        _before_and_after(found),
        _control(found) if found.control else None,
        _groups(found) if found.gap.pairs else None,
        _curves(found),
        checks_section("Checks", report.checks),
        Section("Notes", bullets=report.notes) if report.notes else None,
    ]
    title = f"Repair of {report.subject.model}"
    return Document(title, report.verdict, list(filter(None, sections)), report.checks)


def _what_was_done(report: RepairReport) -> Section:
    subject, found = report.subject, report.verification
    edits = ", ".join(f"{action} {count:,}" for action, count in subject.edits.items()) or "none"
    guided = f" Another {found.guiding_rows:,} guided the repair." if found.guiding_rows else ""
    return Section(
        "What was done",
        bullets=[
            f"Strategy: {subject.strategy}. Edits of the {subject.train_rows:,} training rows: {edits}.",
            f"Each side was retrained from {subject.base_model} for {subject.epochs} epochs at a learning "
            f"rate of {subject.lr:g}. Seeds: {', '.join(map(str, found.seeds))}.",
            f"Measured on {found.rows:,} test rows, which give {found.gap.pairs:,} pairs that differ in "
            f"{subject.target}.{guided}",
        ],
    )


def points(estimate: Estimate | None, style: str) -> str:
    ends = vars(estimate or Estimate()).values()
    return figure(Estimate(*(None if end is None else 100 * end for end in ends)), style)


def _arms(found: Verification) -> dict[str, str]:
    return {arm: name for arm, name in _ARMS.items() if arm in found.curves}


def _bars(title: str, found: Verification, metrics: Mapping[str, Comparison]) -> Plot:
    series = [
        estimates(name, {label: getattr(metric, arm) for label, metric in metrics.items()})
        for arm, name in _arms(found).items()
    ]
    return Plot(f"{title}, with 95% intervals", "bars", series, y_label="points")


def _gaps(found: Verification) -> dict[str, Comparison]:
    gap = found.gap
    gaps = {"Signed gap": gap.signed, "Absolute gap": gap.absolute, "Flip rate": gap.flip_rate}
    return gaps if gap.pairs else {}


def _rates(found: Verification) -> dict[str, Comparison]:
    rates = {"Accuracy": found.accuracy, "Challenge": found.challenge_accuracy, found.probe_name: found.probe}
    return {str(name): metric for name, metric in rates.items() if metric}


def _metrics_table(found: Verification, columns: Mapping[str, str]) -> Table:
    """`columns` gives the header for each field of a `Comparison`."""

    def cell(metric: Comparison, field: str) -> str:
        digits = ".2f" if abs(metric.before.value or 0) < 0.1 else ".1f"
        return points(getattr(metric, field), "+" + digits if field.startswith("change") else digits)

    metrics = _gaps(found) | _rates(found)
    rows = [(name, *(cell(metric, field) for field in columns)) for name, metric in metrics.items()]
    return Table(("Metric", *columns.values()), rows)


def _before_and_after(found: Verification) -> Section:
    unscaled, groups = found.gap.unscaled_absolute, {"Gap": _gaps(found), "Quality": _rates(found)}
    introduction = "In points, as means over seeds. Brackets hold 95% intervals over test rows and seeds."
    if found.gap.pairs:
        introduction += (
            " Gaps are taken after temperature scaling; without it the absolute gap went from "
            f"{points(unscaled.before, '.2f')} to {points(unscaled.after, '.2f')}. "
            "The signed gap's change is in its distance from zero."
        )
    return Section(
        "Before and after",
        introduction,
        _metrics_table(found, {"before": "Before", "after": "After", "change": "Change"}),
        plots=[_bars(title, found, metrics) for title, metrics in groups.items() if metrics],
    )


def _control(found: Verification) -> Section:
    return Section(
        "Against a random edit",
        f"This control {found.control}.",
        _metrics_table(found, {"control": "Random edit", "change_from_control": "Repair minus random"}),
    )


def _groups(found: Verification) -> Section:
    rows = [
        (
            f"{group.group} ({group.rows:,})",
            name,
            *(points(side, ".0f") for side in (rate.before, rate.after)),
        )
        for group in found.groups
        for name, rate in (
            ("errors", group.error_rate),
            ("false positives", group.false_positive_rate),
            ("false negatives", group.false_negative_rate),
        )
    ]
    return Section("Errors by group", table=Table(("Group (rows)", "Rate, %", "Before", "After"), rows))


def _curves(found: Verification) -> Section:
    shown = {field: title for field, title in CURVES.items() if found.gap.pairs or field != "absolute_gap"}
    epochs = range(1, len(found.curves["before"]) + 1)
    values = {
        (field, arm): [getattr(epoch, field) for epoch in curve]
        for field in shown
        for arm, curve in found.curves.items()
    }
    plots = [
        Plot(
            title,
            "lines",
            [Series(name, epochs, values[field, arm]) for arm, name in _arms(found).items()],
            x_label="epoch",
        )
        for field, title in shown.items()
    ]
    rows = [
        (
            str(epoch),
            *(f"{values[field, 'before'][at]:.3f} / {values[field, 'after'][at]:.3f}" for field in shown),
        )
        for at, epoch in enumerate(epochs)
    ]
    return Section("By epoch", "Before / after.", Table(("Epoch", *shown.values()), rows), plots=plots)
