"""The layout of a report on a training set's shortcuts."""

from humor_audit.audit.artifacts import ArtifactReport, MapSummary
from humor_audit.bias.intervals import Estimate

from .document import Document, Plot, Section, Series, Table, estimates, figure


def artifacts_document(report: ArtifactReport) -> Document:
    columns = dict.fromkeys(giveaway.column for giveaway in report.giveaways)
    sections = [
        _baselines(report),
        *(_giveaways(report, column) for column in columns),
        *(_data_map(report.data_map) if report.data_map else ()),
        Section("Notes", bullets=report.notes),
    ]
    return Document(f"Shortcuts in {report.train}", report.verdict, sections)


def _baselines(report: ArtifactReport) -> Section:
    model = f"{report.base_model}, fine-tuned" if report.base_model else "A bag-of-words model, fitted"
    judged = f"rows of {report.test}" if report.test else "rows that were held out from its training"
    rows = [(own.part, figure(own.accuracy, ".1%"), figure(own.lead, "+.1%")) for own in report.baselines]
    bars = {"commonest label": Estimate(*[report.majority] * 3)}
    bars |= {own.part: own.accuracy for own in report.baselines}
    return Section(
        "Partial-input baselines",
        f"{model} on one part of each text, and judged on {report.judged_rows:,} {judged}. "
        f"The commonest label scores {report.majority:.1%}. Brackets hold 95% intervals.",
        Table(("Input", "Accuracy", "Lead over the commonest label"), rows),
        plots=[Plot("Accuracy, with 95% intervals", "bars", [estimates("", bars)], y_label="%")],
    )


def _giveaways(report: ArtifactReport, column: str) -> Section:
    rows = [
        (
            own.label,
            own.phrase,
            f"{own.rows:,}",
            f"{own.share:.0%}",
            f"{own.base_rate:.0%}",
            f"{max(own.p_value, 1e-300):.0e}",
        )
        for own in report.giveaways
        if own.column == column
    ]
    return Section(
        f"Words in {column} that give the label away",
        "The label's share among the rows with the word, and among all rows. p is from Fisher's exact test, "
        "corrected for the number of words tried.",
        Table(("Label", "Word or phrase", "Rows", "With it", "In all", "p"), rows, prose=("Word or phrase",)),
    )


def _data_map(found: MapSummary) -> list[Section]:
    points = [Series(own.name, own.variability, own.confidence) for own in found.regions if own.confidence]
    hardest = [
        (
            str(row.row),
            f"{row.confidence:.2f}",
            f"{row.variability:.2f}",
            f"{row.correctness:.0%}",
            row.label,
            row.text,
        )
        for row in found.hardest
    ]
    return [
        Section(
            "Data map",
            f"Confidence is the mean probability of a row's label over the epochs ({found.epochs}), and "
            "variability is its standard deviation. Ambiguous rows are the third that varied most; hard rows "
            "are the others that were mostly predicted wrong. --html draws the map.",
            Table(("Region", "Rows"), [(own.name, f"{own.rows:,}") for own in found.regions]),
            plots=[Plot("Data map", "points", points, x_label="variability", y_label="confidence")],
        ),
        Section(
            "Hardest rows",
            "Such rows contradict a shortcut, or are mislabelled.",
            Table(("Row", "Conf.", "Var.", "Right", "Label", "Text"), hardest, prose=("Text",)),
        ),
    ]
