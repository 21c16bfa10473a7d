from dataclasses import replace
from pathlib import Path

import click

from humor_audit.storage import check_output_file

from .. import options
from ..working import note, working


@click.command()
@options.json_path
@options.seed
@options.device
@options.cache_dir
def demo(json_path: Path | None, seed: int, device: str | None, cache_dir: Path | None) -> None:
    """Train a small model on a sample with a planted bias, and audit it."""
    if json_path:
        check_output_file(json_path, ())
    note("Training on a model-written sample in which plain sentences about women are labelled as jokes.")

    from humor_audit.audit.demo import demo_classifier, planted_rows, sample
    from humor_audit.audit.run import report

    from ..views.report import report_document
    from ..views.terminal import show

    with working():
        result = report(
            demo_classifier(seed, device), sample("test"), sample("train"), seed=seed, cache_dir=cache_dir
        )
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
