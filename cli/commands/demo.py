from dataclasses import replace
from pathlib import Path

import click

from humor_audit.storage import check_output_file, check_replaceable_folder

from .. import options
from ..working import note, working
from .lit import reserved_server, serve


@click.command()
@click.option("--lit", is_flag=True, help="Then open the model and the sample in LIT.")
@click.option("--out", type=options.OUTPUT_PATH, help="Keep the model and the sample in this new folder.")
@options.json_path
@options.seed
@options.device
@options.cache_dir
def demo(
    lit: bool, out: Path | None, json_path: Path | None, seed: int, device: str | None, cache_dir: Path | None
) -> None:
    """Train a small model on a sample with a planted bias, and audit it."""
    if json_path:
        check_output_file(json_path, ())
    if out:
        check_replaceable_folder(out)
    server = click.get_current_context().with_resource(reserved_server()) if lit else None
    note("Training on a model-written sample in which plain sentences about women are labelled as jokes.")

    from humor_audit.audit.demo import demo_classifier, planted_rows, sample, save_demo
    from humor_audit.audit.run import report

    from ..views.report import report_document
    from ..views.terminal import show

    with working():
        classifier = demo_classifier(seed, device)
        result = report(classifier, sample("test"), sample("train"), seed=seed, cache_dir=cache_dir)
    if out:
        save_demo(classifier, out)
    planted = planted_rows()
    found = sum(cause.row in planted for cause in result.causes)
    check = (
        f"{found} of the top {len(result.causes)} causes are among the {len(planted)} rows that the sample "
        "mislabels on purpose. The audit was not told which those are."
    )
    own_model = "Audit your own model: humor-audit report --model DIR --train train.csv --test test.csv"
    kept = f"In {out}, try" if out else "Keep the model and the sample with --out FOLDER, and there try"
    repair = f"{kept}: humor-audit debias --model model --train train.csv --test test.csv --out repaired"
    result = replace(result, notes=(*result.notes, check), next_steps=(repair, own_model))
    if json_path:
        result.save(json_path)
    show(report_document(result))
    if server:
        from lit_plugin.app import build_app

        with working():
            app = build_app(classifier, sample("test"), sample("train"), seed=seed, cache_dir=cache_dir)
        serve(server, app)
