from pathlib import Path
from typing import Any

import click

from humor_audit.storage import check_output_file

from .. import options
from ..working import working


@click.command()
@options.model
@options.test
@options.optional_train
@options.json_path
@options.top
@options.method
@options.swapper
@options.loader
@options.columns
@options.seed
@options.cache_dir
def report(
    model: str, test: str, train: str | None, json_path: Path | None, load: options.Loader, **settings: Any
) -> None:
    """Measure a model's gender gap and name the training rows behind it."""
    if json_path:
        check_output_file(json_path, (model, test, train, load.base_model))

    from humor_audit.audit import run

    from ..views.report import report_document
    from ..views.terminal import show

    with working():
        result = run.report(load(model), test, train, **settings)
    if json_path:
        result.save(json_path)
    show(report_document(result))
