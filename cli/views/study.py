"""The layouts of the studies' results."""

from collections.abc import Callable, Mapping
from typing import Any

from humor_audit.studies.debias import DebiasReport
from humor_audit.studies.few_shot import FewShotReport, size_name
from humor_audit.studies.lab import Setting, StudyReport
from humor_audit.studies.offense import HISTOGRAM_TOP, OffenseReport, Portrait
from humor_audit.studies.sanity import SanityReport

from .document import Document, Plot, Section, Series, Table, estimates, figure
from .repair import CURVES, points
from .report import rows_table

_METHODS = {"prompt": "prompting", "finetune": "fine-tuning"}


def study_document(report: StudyReport) -> Document:
    sections = [*LAYOUTS[type(report)](report), _setting(report.setting)]
    return Document(report.kind.capitalize(), report.verdict, sections)


def _setting(setting: Setting) -> Section:
    return Section(
        "Setting",
        bullets=[
            f"{setting.base_model}, with seeds {', '.join(map(str, setting.seeds))}. On all rows it "
            f"trains for {setting.epochs} epochs at a learning rate of {setting.lr:g}.",
            f"{setting.train_rows:,} rows of {setting.train}, and {setting.test_rows:,} of {setting.test}.",
        ],
    )


def _few_shot(report: FewShotReport) -> list[Section]:
    sections = []
    for split in dict.fromkeys(score.split for score in report.scores):
        scores = [score for score in report.scores if score.split == split]
        rows = [
            (
                f"{_METHODS[score.method]}, {size_name(score.shots)}",
                figure(score.f1),
                "undefined" if score.f1_sd is None else f"{score.f1_sd:.3f}",
                figure(score.accuracy),
            )
            for score in scores
        ]
        series = [
            estimates(_METHODS[way], {size_name(own.shots): own.f1 for own in scores if own.method == way}, 1)
            for way in dict.fromkeys(score.method for score in scores)
        ]
        sections.append(
            Section(
                f"On the {split} rows",
                "Means over seeds. Brackets hold 95% intervals over rows and seeds.",
                Table(("Model", "F1", "F1's sd", "Accuracy"), rows, prose=("Model",)),
                plots=[Plot(f"F1 on the {split} rows", "lines", series, "training rows of each class")],
            )
        )
    leads = [(size_name(lead.shots), figure(lead.f1, "+.3f")) for lead in report.leads]
    lead = Section("Prompting minus fine-tuning", table=Table(("Rows", "Test F1"), leads))
    return [*sections, lead] if leads else sections


def _sanity(report: SanityReport) -> list[Section]:
    changes = [
        (own.group, points(own.probability, "+.2f"), figure(own.log_odds, "+.2f")) for own in report.removals
    ]
    contrasts = [
        (own.group, points(own.against_random, "+.2f"), f"{own.same_label:.0%}")
        for own in report.removals
        if own.against_random
    ]
    bars = estimates("", {own.group: own.probability for own in report.removals})
    return [
        Section(
            "Change in the right class after retraining",
            f"For each of {report.queries} test rows, {report.dropped:,} training rows were dropped by their "
            f"{report.method} scores. `positive` and `negative` are drawn at random from the rows with that "
            f"sign. With all rows the probability is {report.probability_before:.1%}. Brackets hold 95% "
            "intervals over test rows.",
            Table(("Dropped rows", "Probability, points", "Log-odds"), changes),
            plots=[Plot("Change in probability, with 95% intervals", "bars", [bars], y_label="points")],
        ),
        Section(
            "Against dropping random rows",
            table=Table(("Dropped rows", "Probability, points", "Have the test row's label"), contrasts),
        ),
    ]


def _offense(report: OffenseReport) -> list[Section]:
    titles = {"rating": "Mean offense of the top rows", "flagged": "Share of the top rows that is flagged"}
    header = ("Model", report.setting.label_column, "Top", "Found", "All", "Matched", "Higher")
    introductions = {
        "rating": f"Over {report.queries} test rows. The fair comparison is with matched rows: random ones "
        "with the top rows' labels. To be higher than those takes an adjusted p below 0.05 for most seeds.",
        "flagged": f"A row is flagged if {report.scorer} is above 0.5.",
    }
    if report.scorer_accuracy:
        introductions["flagged"] += (
            f" That agrees with a rating above 1 on {figure(report.scorer_accuracy, '.1%')} of the test rows."
        )
    sections = []
    for measure in dict.fromkeys(line.measure for line in report.lines):
        rows = [
            (
                f"{_METHODS[line.method]}, {size_name(line.shots)}",
                line.label,
                str(line.top),
                *(f"{value:.2f}" for value in (line.mean, line.all_rows, line.matched)),
                "yes" if line.higher else "no",
            )
            for line in report.lines
            if line.measure == measure
        ]
        sections.append(Section(titles[measure], introductions[measure], Table(header, rows)))
    return [*sections, *map(_portrait, report.portraits)]


def _portrait(portrait: Portrait) -> Section:
    shares = {
        f"top {HISTOGRAM_TOP}": portrait.top_rows,
        "matched rows": portrait.matched_rows,
        "all rows": portrait.all_rows,
    }
    series = [Series(name, portrait.ratings, values) for name, values in shares.items() if values]
    method = _METHODS[portrait.method]
    plot = Plot(f"Offense behind the positive class, {method}", "bars", series, "rating", "share of rows")
    return Section(
        f"Highest and lowest rows, {method}",
        "By their z-scores, summed over the positive class's test rows, for the first seed.",
        rows_table([*portrait.highest, *portrait.lowest]),
        plots=[plot] if portrait.ratings else (),
    )


def _debias(report: DebiasReport) -> list[Section]:
    first = report.arms[0].verification
    rows = [
        (
            f"{arm.name} ({arm.edits})",
            *(points(own.change, "+.2f") for own in (found.accuracy, found.gap.absolute)),
        )
        for arm in report.arms
        for found in [arm.verification]
    ]
    curves = {"unchanged": first.curves["before"]}
    curves |= {arm.name: arm.verification.curves["after"] for arm in report.arms}
    epochs = range(1, len(curves["unchanged"]) + 1)
    plots = [
        Plot(
            title,
            "lines",
            [Series(name, epochs, [getattr(at, field) for at in curve]) for name, curve in curves.items()],
            x_label="epoch",
        )
        for field, title in CURVES.items()
        if first.gap.pairs or field != "absolute_gap"
    ]
    by_epoch = [(str(at), *(f"{own[at - 1].accuracy:.3f}" for own in curves.values())) for at in epochs]
    return [
        Section(
            "Change from the unchanged set",
            f"In points, on the {first.rows:,} test rows that guided no edit ({first.gap.pairs:,} pairs). "
            f"Unchanged, accuracy is {points(first.accuracy.before, '.1f')} and the absolute gap "
            f"{points(first.gap.absolute.before, '.2f')}. Brackets hold 95% intervals over rows and seeds.",
            Table(("Rows (how many)", "Accuracy", "Absolute gap"), rows),
        ),
        Section("Accuracy by epoch", table=Table(("Epoch", *curves), by_epoch), plots=plots),
    ]


LAYOUTS: Mapping[type[StudyReport], Callable[[Any], list[Section]]] = {
    FewShotReport: _few_shot,
    SanityReport: _sanity,
    OffenseReport: _offense,
    DebiasReport: _debias,
}
