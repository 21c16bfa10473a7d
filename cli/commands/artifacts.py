from pathlib import Path
from typing import Any

import click

from humor_audit.data.columns import unrated

from .. import options
from ..rows import read_rows
from ..views.outputs import Views, views
from ..working import working


@click.command()
@options.train
@click.option("--test", metavar="TABLE", help="Rows to judge the baselines on.  [default: cross-validate]")
@click.option("--model", metavar="FOLDER", help="What `train` made from these rows, for its data map.")
@click.option(
    "--fine-tune", metavar="MODEL", help="A base model for the baselines.  [default: a bag of words]"
)
@click.option(
    "--hard-rows",
    type=options.OUTPUT_PATH,
    help="Write the test rows that the best partial input gets wrong.",
)
@options.json_path
@views
@click.option("--top", type=click.IntRange(1), default=10, help="Words to list for each label.")
@options.epochs
@options.lr
@options.columns
@options.seed
@options.device
def artifacts(
    train: str,
    test: str | None,
    fine_tune: str | None,
    epochs: int | None,
    lr: float | None,
    json_path: Path | None,
    views: Views,
    **settings: Any,
) -> None:
    """Find the shortcuts in a training set.

    Lists the words that give a label away, measures how well a part of each text tells the label, and draws
    the data map of a model that was trained on the set.
    """
    views.check((train, test, settings["model"], fine_tune), json_path, filter(None, [settings["hard_rows"]]))
    training, held_out = read_rows(train, test, unrated(settings["columns"]))

    from humor_audit.audit import artifacts as run
    from humor_audit.models.recipe import Recipe

    from ..views.artifacts import artifacts_document

    recipe = Recipe(fine_tune, epochs=epochs, lr=lr, seed=settings["seed"]) if fine_tune else None
    with working():
        result = run.artifacts(training, held_out, recipe=recipe, **settings)
    if json_path:
        result.save(json_path)
    views.present(artifacts_document(result))
