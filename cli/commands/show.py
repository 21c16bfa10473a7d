import click

from humor_audit.storage import read_json

from ..views.outputs import Views, views


@click.command()
@click.argument("report")
@views
def show(report: str, views: Views) -> None:
    """Show a stored JSON report of an audit or a repair, and exit as its checks say."""
    views.check([report])

    from humor_audit.audit.results import Report
    from humor_audit.repair.results import RepairReport

    from ..views.repair import repair_document
    from ..views.report import report_document

    if read_json(report, max(Report.schema, RepairReport.schema)).get("kind") == RepairReport.kind:
        views.present(repair_document(RepairReport.load(report)))
    else:
        views.present(report_document(Report.load(report)))
