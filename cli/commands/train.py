from pathlib import Path
from typing import Any

import click

from humor_audit.data.columns import Columns
from humor_audit.storage import check_replaceable_folder

from .. import options
from ..rows import read_rows
from ..working import note, working


@click.command()
@click.option(
    "--base-model", metavar="MODEL", help="A model folder or Hub id.  [default: BERT-base, uncased]"
)
@options.train
@click.option("--out", required=True, type=options.OUTPUT_PATH, help="A new folder for the model.")
@click.option("--test", metavar="TABLE", help="Held-out rows to measure the model's quality on.")
@click.option(
    "--method", type=click.Choice(["finetune", "prompt"]), default="finetune", help="A new head, or a prompt."
)
@click.option("--template", help='The prompt.  [default: "{text}. That is {mask}."]')
@click.option(
    "--answers", type=options.CommaList(), help="The prompt's word for each class.  [default: normal,funny]"
)
@click.option("--shots", type=click.IntRange(1), help="Train on this many rows of each class.")
@options.epochs
@options.lr
@click.option("--batch-size", type=click.IntRange(1), default=32, help="Rows per optimiser step.")
@options.seed
@options.columns
@options.device
def train(
    train: str, out: Path, test: str | None, columns: Columns, device: str | None, **recipe: Any
) -> None:
    """Fine-tune a classifier and save it as a Hugging Face folder, with the data map of its rows."""

    if recipe["method"] != "prompt" and (recipe["template"] or recipe["answers"]):
        raise click.UsageError("--template and --answers need --method prompt.")
    check_replaceable_folder(out)
    examples, held_out = read_rows(train, test, columns)

    from humor_audit.bias.quality import measure_quality
    from humor_audit.models import training
    from humor_audit.models.recipe import Recipe

    from ..views.report import quality_section

    targets = held_out.targets(training.classes_of(examples)) if held_out else None
    if examples.left_out:
        note(f"Rows left out for lack of a label or a text: {examples.left_out:,}.")
    with working():
        chosen = Recipe(**{name: value for name, value in recipe.items() if value is not None})
        classifier = training.train(examples, chosen, out=out, device=device)
    assert classifier.recipe
    if cut := classifier.count_cut(examples.texts):
        note(f"Rows cut to the model's length limit: {cut:,}.")
    click.echo(
        f"Saved {out}: {classifier.recipe.epochs} epochs at a learning rate of {classifier.recipe.lr:g}."
    )
    if held_out and targets is not None:
        with working():
            predicted = classifier.logits(held_out.texts).argmax(1)
        quality = measure_quality(predicted, targets, classifier.positive, chosen.seed)
        click.echo(quality_section(quality, len(held_out)).introduction)
