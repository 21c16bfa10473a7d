"""The layout of errors by group, and of the ranking of targets."""

from collections.abc import Sequence

from humor_audit.audit.ranking import Ranking
from humor_audit.bias.groups import Disparity, GroupErrors

from .document import Document, Plot, Section, Table, estimates, figure


def groups_section(groups: Sequence[GroupErrors], disparity: Disparity | None) -> Section:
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
    introduction = disparity and (
        f"A positive is {disparity.outcome}. Summed over the groups, the distance from the overall rate "
        f"(equality difference) is {figure(disparity.false_positive_equality_difference)} for false "
        f"positives and {figure(disparity.false_negative_equality_difference)} for false negatives."
    )
    return Section(
        "Errors by group",
        introduction or "",
        Table(("Group", "Rows", "Errors", "False positives", "False negatives"), rows),
        plots=[Plot("Error rates, with 95% intervals", "bars", rates, y_label="% of rows")],
    )


def auc_section(groups: Sequence[GroupErrors]) -> Section:
    rows = [
        (group.group, *(figure(auc, ".2f") for auc in (group.subgroup_auc, group.bpsn_auc, group.bnsp_auc)))
        for group in groups
    ]
    return Section(
        "AUC by group",
        "These need no threshold. A low BPSN means that the group's negatives score like other rows' "
        "positives; a low BNSP, that its positives score like other rows' negatives.",
        Table(("Group", "Subgroup", "BPSN", "BNSP"), rows),
    )


def ranking_document(ranking: Ranking) -> Document:
    rows = []
    for own in ranking.targets:
        tests = [
            (test.measure, f"{test.rows:,}", figure(test.effect, "+.3f"), f"{test.p_value:.2g}")
            for test in own.findings
        ]
        name = f"{own.target} ({own.mentions:,})"
        rows += [
            ("" if at else name, *test)
            for at, test in enumerate(tests or [("no test", "0", "undefined", "")])
        ]
    strongest = estimates("", {own.target: own.findings[0].effect for own in ranking.targets if own.findings})
    table = Section(
        "Targets, by the strength of the evidence",
        f"On {ranking.rows:,} test rows. An error's effect is its rate on the rows that mention the target, "
        "minus that on the others. P is adjusted for all tests; the 95% intervals are not.",
        Table(("Target (mentions)", "Measure", "Rows", "Effect", "p"), rows, prose=("Target (mentions)",)),
        plots=[Plot("Each target's strongest finding", "points", [strongest], y_label="points")],
    )
    step = "Trace a difference to training rows: run report with that one --target, and with --train."
    sections = [table, Section("What to try next", bullets=[step])]
    return Document(f"Targets of {ranking.model}", ranking.verdict, sections)
