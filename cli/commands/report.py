from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from humor_audit.data.columns import Columns
from humor_audit.data.targets import GENDER

from .. import options
from ..rows import read_rows
from ..views.outputs import Views, views
from ..working import note, working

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
@click.option("--target", default=GENDER, metavar="NAME", help=f"all, {options.TARGET_HELP}")
@options.between
@click.option("--group-column", metavar="NAME", help="Compare errors between the groups in this column.")
@options.names
@options.swap_labels
@options.scorer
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
    target: str,
    between: tuple[str, ...] | None,
    names: bool,
    swap_labels: tuple[str, ...] | None,
    scorer: options.Scorer,
    load: options.Loader,
    columns: Columns,
    **settings: Any,
) -> None:
    """Measure a model's bias and name the training rows behind it.

    With --target all, rank the built-in targets instead.

    With a gate, the exit status is 1 if it fails, and 3 if the evidence is too little to decide.
    """
    views.check((model, test, train, baseline, load.base_model, target, scorer.model), json_path)
    training, held_out = read_rows(None if target == "all" else train, test, columns)

    from humor_audit.audit import run
    from humor_audit.audit.gate import Limits, gated
    from humor_audit.audit.ranking import rank_targets
    from humor_audit.audit.results import Report

    from ..views.groups import ranking_document
    from ..views.report import report_document

    if target == "all":
        if limits != Limits() or baseline or between or settings["group_column"]:
            raise click.UsageError("A gate, --between and --group-column need one --target, not all.")
        if train or scorer.model:
            note("--target all traces nothing, so no training rows are read or rated.")
        chosen = {"names": names, "swap_labels": swap_labels or (), "seed": settings["seed"]}
        with working():
            ranking = rank_targets(load(model), held_out, **chosen)
        if json_path:
            ranking.save(json_path)
        views.present(ranking_document(ranking))
        return

    swapper = options.build_swapper(names, swap_labels, target, between)
    earlier = None if baseline is None else Report.load(baseline)
    with working():
        classifier, rated = load(model), scorer.rate(training, load.device)
        audited = run.report(classifier, held_out, rated, swapper=swapper, **settings)
    result = gated(audited, limits, earlier)
    if json_path:
        result.save(json_path)
    views.present(report_document(result))
