from functools import partial
from pathlib import Path
from typing import Any

import click

from humor_audit.repair.strategies import DEFAULT_STRATEGY, STRATEGIES

from .. import options
from ..rows import read_rows
from ..views.outputs import Views, views
from ..working import note, working

# Click leaves the lines of a paragraph that starts with \b as they are.
_STRATEGIES = "\b\nStrategies:\n" + "\n".join(f"  {name}: {own.summary}" for name, own in STRATEGIES.items())


@click.command(epilog=_STRATEGIES)
@options.model
@options.train
@options.test
@click.option("--out", required=True, type=options.OUTPUT_PATH, help="A new folder for the results.")
@click.option(
    "--strategy", type=click.Choice(list(STRATEGIES)), help=f"See below.  [default: {DEFAULT_STRATEGY}]"
)
@click.option(
    "--action",
    type=click.Choice(["swap", "remove", "add"]),
    help="What to do to a chosen row.  [default: swap; for all, add]",
)
@click.option("--count", type=click.IntRange(1), help="Rows to edit.  [default: 100; for guided, solved for]")
@click.option(
    "--weight",
    type=click.FloatRange(0),
    help="Of the pairing loss, the bias-only model or the adversary.  [default: 0.5, 1 and 0.25]",
)
@click.option(
    "--keep", type=float, metavar="0..1", help="The share of rows that a filter keeps.  [default: 0.5]"
)
@click.option(
    "--region",
    type=click.Choice(["ambiguous", "hard", "easy"]),
    help="What cartography keeps.  [default: ambiguous]",
)
@click.option(
    "--bias-only",
    metavar="INPUT",
    help="For product-of-experts: a pair's column, setup, punchline, bag-of-words, profanity, identity or a "
    "file of words.  [default: the pair's second text, or bag-of-words]",
)
@click.option(
    "--attribute",
    metavar="NAME",
    help="For adversarial: a column, profanity, identity or a file of words.  [default: the named group]",
)
@click.option("--dry-run", is_flag=True, help="Show the edits and write edits.csv, for review; then stop.")
@click.option("--edits", metavar="FILE", help="Apply a reviewed edits.csv.")
@click.option("--challenge", metavar="TABLE", help="Also compare accuracy on these rows.")
@click.option(
    "--seeds", type=click.IntRange(1), default=3, help="Retrainings on each side of the comparison."
)
@views
@options.epochs
@options.lr
@options.method
@options.targeted_swapper
@options.scorer
@options.loader
@options.columns
@options.seed
@options.cache_dir
def debias(
    model: str,
    train: str,
    test: str,
    out: Path,
    dry_run: bool,
    views: Views,
    scorer: options.Scorer,
    load: options.Loader,
    **settings: Any,
) -> None:
    """Repair a model's gap or shortcut, and check the repair by retraining.

    Writes model/, the edited training file, edits.csv and report.json into --out. The exit status is 1 if
    the repair did not help, and 3 if the evidence is too little to tell.
    """
    training, held_out = read_rows(train, test, settings["columns"])

    from humor_audit.repair import run

    from ..views.repair import edits_document, repair_document

    edits_path = out / run.EDITS_FILE
    inputs = (model, train, test, settings["edits"], settings["challenge"], load.base_model)
    run.check_out(out, settings["edits"])
    written = ("model", "report.json", run.EDITS_FILE, "train" + Path(train).suffix)
    word_list = settings["swapper"].target.name
    views.check((*inputs, word_list, scorer.model), reserved=[out, *(out / name for name in written)])
    rated = partial(scorer.rate, training, load.device)
    if (
        settings["strategy"]
        and STRATEGIES[settings["strategy"]].needs_challenge
        and not settings["challenge"]
    ):
        note(
            "Without --challenge this repair gets no verdict. `artifacts --hard-rows` writes a challenge set."
        )
    if dry_run:
        with working():
            proposal = run.propose(load(model), rated(), held_out, **settings)
        if not edits_path.exists():
            proposal.save_edits(edits_path)
        views.present(edits_document(proposal.repair.edits, proposal.notes, str(edits_path)))
        return
    with working():
        result = run.debias(load(model), rated(), held_out, out=out, **settings)
    note(f"Wrote the model, the edited training file, the edits and the report to {out}.")
    views.present(repair_document(result))
