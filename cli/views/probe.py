"""The layout of a report on behavioural tests."""

from collections.abc import Sequence

from humor_audit.audit.probe import ProbeReport
from humor_audit.bias.behaviour import Behaviour, Failure

from .document import Document, Plot, Section, Table, estimates, figure
from .report import checks_section, rows_table

_DETAILED_PARTS = 3
_NAMED_GROUPS = 8


def probe_document(report: ProbeReport) -> Document:
    whole = [test for test in report.tests if test.part_of is None]
    parts = sorted(
        (test for test in report.tests if test.part_of), key=lambda test: -(test.failure_rate.value or 0)
    )
    bars = estimates("", {test.name: test.failure_rate for test in whole})
    plots = (
        [Plot("Failure rates, with 95% intervals", "bars", [bars], y_label="% of cases")] if bars.x else []
    )
    sections = [Section("Failure rates", "Brackets hold 95% intervals.", _rates(whole), plots=plots)]
    if parts:
        introduction = f"Up to {_DETAILED_PARTS} of the worst are shown in detail below; --json has them all."
        sections.append(Section(f"Tests in {parts[0].part_of}", introduction, _rates(parts)))
    sections += [section for test in (*whole, *parts[:_DETAILED_PARTS]) for section in _details(test)]
    sections += [checks_section("Gate", report.gate)] if report.gate else []
    sections += [Section("Notes", bullets=report.notes)] if report.notes else []
    verdict = f"Gate: {report.outcome}. {report.verdict}" if report.gate else report.verdict
    return Document(f"Probes of {report.model}", verdict, sections, report.gate)


def _rates(tests: Sequence[Behaviour]) -> Table:
    rows = [
        (test.name, f"{test.cases:,}", figure(test.failure_rate, ".1%"), test.usual_mistake or "")
        for test in tests
    ]
    return Table(("Test", "Cases", "Failure rate", "Mostly called"), rows)


def _details(test: Behaviour) -> list[Section]:
    if not test.worst:
        return []
    groups = [f"{own.group} {own.failures:,}/{own.cases:,}" for own in test.groups if own.failures]
    most = f" Most failures: {'; '.join(groups[:_NAMED_GROUPS])}." if groups else ""
    sections = [Section(f"{test.name}: worst cases", test.description + most, _worst(test.worst))]
    if test.causes:
        introduction = f"These push the failing cases furthest towards {test.worst[0].predicted}."
        sections.append(Section(f"{test.name}: training rows", introduction, rows_table(test.causes)))
    return sections


def _worst(failures: Sequence[Failure]) -> Table:
    if failures[0].original is None:
        rows = [(own.expected, f"{own.probability:.2f}", own.predicted, own.text) for own in failures]
        return Table(("Expected", "Its P", "Got", "Text"), rows, prose=("Expected", "Text"))
    changes = [
        (
            f"{own.expected} ({own.original_probability:.2f} → {own.probability:.2f})",
            own.predicted,
            own.original or "",
            own.text,
        )
        for own in failures
    ]
    header = ("Was (its P)", "Became", "Original", "Changed")
    return Table(header, changes, prose=(header[0], *header[2:]))
