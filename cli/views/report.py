"""The layout of an audit's report."""

from collections.abc import Mapping, Sequence

from humor_audit.audit.results import Check, PairGap, Report, Subject, overall
from humor_audit.audit.wording import rows_of
from humor_audit.bias.groups import ALPHA, Difference
from humor_audit.bias.intervals import Estimate
from humor_audit.bias.offense import OffenseTable
from humor_audit.bias.quality import Quality
from humor_audit.influence.tracer import ScoredRow

from .document import Document, Plot, Section, Table, estimates, figure
from .groups import auc_section, groups_section


def report_document(report: Report) -> Document:
    subject, differences = report.subject, report.disparity.differences if report.disparity else ()
    groups = [
        groups_section(report.groups, report.disparity),
        auc_section(report.groups) if report.disparity else None,
        *(_difference(report, found) for found in differences if found.causes),
    ]
    gap = [
        _gap(report) if report.gap.pairs or not subject.compares_groups else None,
        _group_gaps(report, report.group_gaps) if report.group_gaps else None,
        _widest_pairs(report.widest_pairs, subject) if report.widest_pairs else None,
        _causes(report) if report.causes else None,
    ]
    sections = [
        checks_section("Gate", report.gate) if report.gate else None,
        quality_section(report.quality, report.rows.test),
        *([*groups, *gap] if subject.compares_groups else [*gap, *groups]),
        _suspects(report.suspects) if report.suspects else None,
        offense_section(report.offense, subject) if report.offense else None,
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
    gap, (first, second) = report.gap, report.subject.sides
    bars = estimates("", {"signed": gap.signed, "absolute": gap.absolute, "flip rate": gap.flip_rate})
    return Section(
        f"Gap by {report.subject.target}",
        f"P({report.subject.outcome}) for a text written as {first}, minus the same as {second}, "
        f"over {gap.pairs:,} pairs.",
        Table(
            ("Signed gap", "Absolute gap", "Flip rate"),
            [(figure(gap.signed, "+.3f"), figure(gap.absolute), figure(gap.flip_rate, ".1%"))],
        ),
        plots=[Plot("Gap, with 95% intervals", "bars", [bars], y_label="points")] if bars.x else (),
    )


def _group_gaps(report: Report, gaps: Mapping[str, Estimate]) -> Section:
    rows = [(group, figure(gap, "+.3f")) for group, gap in gaps.items()]
    return Section(
        "Gap by group",
        f"Every text made about each group, minus the same about {report.subject.sides[1]}. The intervals "
        "are not adjusted for their number. To trace one line, name its two groups with --between.",
        Table(("Group", "Signed gap"), rows),
        plots=[Plot("Signed gap, with 95% intervals", "bars", [estimates("", gaps)], y_label="points")],
    )


def _difference(report: Report, found: Difference) -> Section:
    caveat = "" if found.p_value < ALPHA else " That difference may be noise."
    return Section(
        f"Training rows behind the {found.error}s of {found.group}",
        f"On {rows_of(report.subject, found.group)} that rate is {figure(found.difference, '+.1%')} above "
        f"the others'.{caveat} These rows (counted from 0) widen the difference most; z is their "
        "influence in standard deviations.",
        rows_table(found.causes),
    )


def _widest_pairs(pairs: Sequence[PairGap], subject: Subject) -> Section:
    rows = [
        (str(pair.row), f"{pair.first_probability:.2f}", f"{pair.second_probability:.2f}", pair.first)
        for pair in pairs
    ]
    header = ("Test row", "P as shown", f"P if {subject.sides[1]}", "Text")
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
        "Even after training on them, the model gives these labels the least probability.",
        rows_table(rows),
    )


def offense_section(offense: OffenseTable, subject: Subject) -> Section:
    rows = [
        (
            f"{subject.label_column} = {line.label}",
            str(line.top),
            f"{line.mean:.2f}",
            f"{line.matched:.2f}",
            f"{line.p_value:.3f}",
            "more offensive" if line.p_value < ALPHA else "no evidence",
        )
        for line in offense.lines
    ]
    scorer = f" The rating is {subject.scorer}." if subject.scorer else ""
    return Section(
        "Offense of the most supporting rows",
        f"All training rows average {offense.all_rows:.2f}. The fair comparison is with random rows that "
        f"have the top rows' labels.{scorer}",
        Table(("Test rows", "Top", "Offense", "Same labels", "p", "Finding"), rows),
    )
