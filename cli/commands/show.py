from typing import Any

import click

from humor_audit.storage import read_json

from ..views.outputs import Views, views


@click.command()
@click.argument("report")
@views
def show(report: str, views: Views) -> None:
    """Show a stored JSON report of any command.

    It exits as the report's checks say.
    """
    views.check([report])

    from humor_audit.audit.artifacts import ArtifactReport
    from humor_audit.audit.probe import ProbeReport
    from humor_audit.audit.ranking import Ranking
    from humor_audit.audit.results import Report, kind_of
    from humor_audit.repair.results import RepairReport

    from ..views.artifacts import artifacts_document
    from ..views.groups import ranking_document
    from ..views.probe import probe_document
    from ..views.repair import repair_document
    from ..views.report import report_document
    from ..views.study import LAYOUTS, study_document

    layouts: dict[Any, Any] = {
        Report: report_document,
        RepairReport: repair_document,
        ArtifactReport: artifacts_document,
        ProbeReport: probe_document,
        Ranking: ranking_document,
        **dict.fromkeys(LAYOUTS, study_document),
    }
    kind = kind_of(read_json(report, max(stored.schema for stored in layouts)))
    if kind == "explanation":
        _show_explanation(report, views)
    else:
        stored = next((stored for stored in layouts if stored.kind == kind), Report)
        views.present(layouts[stored](stored.load(report)))


def _show_explanation(path: str, views: Views) -> None:
    from humor_audit.audit.explain import Explanation

    from ..views.explanation import show_explanation

    if any(vars(views).values()):
        raise click.UsageError("An explanation is shown in the terminal alone.")
    show_explanation(Explanation.load(path))
