from dataclasses import replace
from pathlib import Path

import click

from humor_audit.storage import check_output_file

from .. import options
from ..working import note, working
from .lit import reserved_server, serve


@click.command()
@click.option("--lit", is_flag=True, help="Then open the model and the sample in LIT.")
@options.json_path
@options.seed
@options.device
@options.cache_dir
def demo(lit: bool, json_path: Path | None, seed: int, device: str | None, cache_dir: Path | None) -> None:
    """Train a small model on a sample with a planted bias, and audit it."""
    if json_path:
        check_output_file(json_path, ())
    server = click.get_current_context().with_resource(reserved_server()) if lit else None
    note("Training on a model-written sample in which plain sentences about women are labelled as jokes.")

    from humor_audit.audit.demo import demo_classifier, planted_rows, sample
    from humor_audit.audit.run import report

    from ..views.report import report_document
    from ..views.terminal import show

    with working():
        classifier = demo_classifier(seed, device)
        result = report(classifier, sample("test"), sample("train"), seed=seed, cache_dir=cache_dir)
    planted = planted_rows()
    found = sum(cause.row in planted for cause in result.causes)
    check = (
        f"{found} of the top {len(result.causes)} causes are among the {len(planted)} rows that the sample "
        "mislabels on purpose. The audit was not told which those are."
    )
    own_model = "Audit your own model: humor-audit report --model DIR --train train.csv --test test.csv"
    result = replace(result, notes=(*result.notes, check), next_steps=(own_model,))
    if json_path:
        result.save(json_path)
    show(report_document(result))
    if server:
        from lit_plugin.app import build_app

        with working():
            app = build_app(classifier, sample("test"), sample("train"), seed=seed, cache_dir=cache_dir)
        serve(server, app)
