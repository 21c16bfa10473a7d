from typing import Any

import click

from humor_audit.storage import read_json

from ..views.outputs import Views, views


@click.command()
@click.argument("report")
@views
def show(report: str, views: Views) -> None:
    """Show a stored JSON report of an audit, a repair, artifacts or probes, and exit as its checks say."""
    views.check([report])

    from humor_audit.audit.artifacts import ArtifactReport
    from humor_audit.audit.probe import ProbeReport
    from humor_audit.audit.results import Report
    from humor_audit.repair.results import RepairReport

    from ..views.artifacts import artifacts_document
    from ..views.probe import probe_document
    from ..views.repair import repair_document
    from ..views.report import report_document

    layouts: dict[Any, Any] = {
        Report: report_document,
        RepairReport: repair_document,
        ArtifactReport: artifacts_document,
        ProbeReport: probe_document,
    }
    kind = read_json(report, max(stored.schema for stored in layouts)).get("kind")
    stored = next((stored for stored in layouts if stored.kind == kind), Report)
    views.present(layouts[stored](stored.load(report)))
