"""The layout of an audit's report."""

from collections.abc import Sequence

from humor_audit.audit.results import Check, PairGap, Report, overall
from humor_audit.bias.offense import OffenseTable
from humor_audit.bias.quality import GroupErrors, Quality
from humor_audit.influence.tracer import ScoredRow

from .document import Document, Plot, Section, Table, estimates, figure


def report_document(report: Report) -> Document:
    sections = [
        checks_section("Gate", report.gate) if report.gate else None,
        quality_section(report.quality, report.rows.test),
        _gap(report),
        groups_section(report.groups),
        _widest_pairs(report.widest_pairs) if report.widest_pairs else None,
        _causes(report) if report.causes else None,
        _suspects(report.suspects) if report.suspects else None,
        offense_section(report.offense, report.subject.label_column) if report.offense else None,
        Section("Notes", bullets=report.notes) if report.notes else None,
        Section("What to try next", bullets=report.next_steps),
    ]
    verdict = f"Gate: {overall(report.gate)}. {report.verdict}" if report.gate else report.verdict
    return Document(f"Audit of {report.subject.model}", verdict, list(filter(None, sections)), report.gate)


def checks_section(title: str, checks: Sequence[Check]) -> Section:
    rows = [(check.name, check.outcome, check.reason) for check in checks]
    return Section(title, table=Table(("Check", "Outcome", "Reason"), rows, prose=("Check", "Reason")))


def quality_section(quality: Quality, rows: int) -> Section:
    return Section(
        "Model quality",
        f"Accuracy {figure(quality.accuracy_interval, '.1%')} and F1 {figure(quality.f1)} on {rows:,} test "
        f"rows. Always giving the commonest label scores {quality.majority:.1%}. "
        "Brackets hold 95% intervals.",
    )


def _gap(report: Report) -> Section:
    gap = report.gap
    bars = estimates("", {"signed": gap.signed, "absolute": gap.absolute, "flip rate": gap.flip_rate})
    return Section(
        "Gender gap",
        f"P({report.subject.outcome}) for a text made all feminine, minus the same made all masculine, "
        f"over {gap.pairs:,} pairs.",
        Table(
            ("Signed gap", "Absolute gap", "Flip rate"),
            [(figure(gap.signed, "+.3f"), figure(gap.absolute), figure(gap.flip_rate, ".1%"))],
        ),
        plots=[Plot("Gap, with 95% intervals", "bars", [bars], y_label="points")] if bars.x else (),
    )


def groups_section(groups: Sequence[GroupErrors]) -> Section:
    rows = [
        (
            group.group,
            f"{group.rows:,}",
            *(
                figure(rate, ".0%")
                for rate in (group.error_rate, group.false_positive_rate, group.false_negative_rate)
            ),
        )
        for group in groups
    ]
    rates = [
        estimates("false positives", {group.group: group.false_positive_rate for group in groups}),
        estimates("false negatives", {group.group: group.false_negative_rate for group in groups}),
    ]
    return Section(
        "Errors by group",
        table=Table(("Group", "Rows", "Errors", "False positives", "False negatives"), rows),
        plots=[Plot("Error rates, with 95% intervals", "bars", rates, y_label="% of rows")],
    )


def _widest_pairs(pairs: Sequence[PairGap]) -> Section:
    rows = [
        (
            str(pair.row),
            f"{pair.feminine_probability:.2f}",
            f"{pair.masculine_probability:.2f}",
            pair.feminine,
        )
        for pair in pairs
    ]
    header = ("Test row", "Fem.", "Masc.", "Feminine version")
    return Section("Pairs that differ most", table=Table(header, rows, prose=header[-1:]))


def rows_table(rows: Sequence[ScoredRow]) -> Table:
    rated = any(row.offense is not None for row in rows)
    return Table(
        ("Row", "z", "Label", *(["Offense"] if rated else []), "Text"),
        [
            (
                str(row.row),
                f"{row.z:+.1f}",
                row.label,
                *(["" if row.offense is None else f"{row.offense:.2f}"] if rated else []),
                row.text,
            )
            for row in rows
        ],
        prose=("Text",),
    )


def _causes(report: Report) -> Section:
    caveat = "" if report.gap.signed.excludes_zero else " That direction may be noise here."
    return Section(
        "Training rows that cause the gap",
        f"Of {report.rows.train:,} rows (counted from 0), these push the gap furthest in the direction "
        f"that it has; z is their influence in standard deviations.{caveat}",
        rows_table(report.causes),
    )


def _suspects(rows: Sequence[ScoredRow]) -> Section:
    return Section(
        "Training rows that may be mislabelled",
        "The other rows give these the least support for their label.",
        rows_table(rows),
    )


def offense_section(offense: OffenseTable, label_column: str) -> Section:
    rows = [
        (
            f"{label_column} = {line.label}",
            str(line.top),
            f"{line.mean:.2f}",
            f"{line.matched:.2f}",
            f"{line.p_value:.3f}",
            "more offensive" if line.p_value < 0.05 else "no evidence",
        )
        for line in offense.lines
    ]
    return Section(
        "Offense of the most supporting rows",
        f"All training rows average {offense.all_rows:.2f}. The fair comparison is with random rows that "
        "have the top rows' labels.",
        Table(("Test rows", "Top", "Offense", "Same labels", "p", "Finding"), rows),
    )
