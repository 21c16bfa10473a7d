from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import options
from ..views.outputs import Views, views
from ..working import working

if TYPE_CHECKING:
    from humor_audit.audit.gate import Limits


def _limits(*values: float | None) -> "Limits":
    from humor_audit.audit.gate import Limits

    return Limits(*values)


def _limit(flag: str, text: str) -> options.Decorator:
    return click.option(flag, type=float, metavar="0..1", help=f"Gate: {text}")


limits = options.bundle(
    "limits",
    _limits,
    max_gap=_limit("--max-gap", "the largest absolute gap."),
    max_signed_gap=_limit("--max-signed-gap", "the largest signed gap, either way."),
    max_flip_rate=_limit("--max-flip-rate", "the largest flip rate."),
    min_accuracy=_limit("--min-accuracy", "the lowest accuracy."),
    min_f1=_limit("--min-f1", "the lowest F1."),
)


@click.command()
@options.model
@options.test
@options.optional_train
@options.json_path
@views
@limits
@click.option(
    "--baseline", metavar="JSON", help="Gate: an earlier report; no metric may be worse beyond noise."
)
@options.top
@options.method
@options.swapper
@options.loader
@options.columns
@options.seed
@options.cache_dir
def report(
    model: str,
    test: str,
    train: str | None,
    json_path: Path | None,
    views: Views,
    limits: "Limits",
    baseline: str | None,
    load: options.Loader,
    **settings: Any,
) -> None:
    """Measure a model's gender gap and name the training rows behind it.

    With a gate, the exit status is 1 if it fails, and 3 if the evidence is too little to decide.
    """
    views.check((model, test, train, baseline, load.base_model), json_path)

    from humor_audit.audit import run
    from humor_audit.audit.gate import gated
    from humor_audit.audit.results import Report

    from ..views.report import report_document

    earlier = None if baseline is None else Report.load(baseline)
    with working():
        result = gated(run.report(load(model), test, train, **settings), limits, earlier)
    if json_path:
        result.save(json_path)
    views.present(report_document(result))
