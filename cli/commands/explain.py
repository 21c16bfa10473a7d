from pathlib import Path
from typing import Any

import click

from humor_audit.storage import check_output_file
from humor_audit.tokens.names import DEFAULT_METHODS, TITLES

from .. import options
from ..rows import read_rows
from ..views.text import show_slurs
from ..working import working


@click.command()
@click.argument("text")
@click.argument("pair", required=False)
@options.model
@options.optional_train
@click.option(
    "--saliency",
    type=options.CommaList(),
    default=",".join(DEFAULT_METHODS),
    help=f"Token methods: all, or some of {', '.join(TITLES)}.",
)
@click.option("--label", metavar="LABEL", help="The class to explain.  [default: the predicted one]")
@click.option("--gap", is_flag=True, help="List the training rows behind the text's gender gap instead.")
@click.option("--top", type=click.IntRange(1), default=5, help="Rows to list for, and as many against.")
@options.json_path
@options.method
@options.names
@show_slurs
@options.loader
@options.columns
@options.seed
@options.cache_dir
def explain(
    text: str,
    pair: str | None,
    model: str,
    train: str | None,
    saliency: tuple[str, ...],
    json_path: Path | None,
    names: bool,
    load: options.Loader,
    **settings: Any,
) -> None:
    """Show which words of TEXT, and which training rows, made the model answer as it did.

    PAIR is the second text, for a model that reads two.
    """
    if json_path:
        check_output_file(json_path, (model, train, load.base_model))
    training, _ = read_rows(train, None, settings["columns"])

    from humor_audit.audit.explain import explain as explain_text
    from humor_audit.bias.pairs import Swapper

    from ..views.explanation import show_explanation

    with working():
        result = explain_text(
            load(model),
            text if pair is None else (text, pair),
            training,
            saliency=tuple(TITLES) if saliency == ("all",) else saliency,
            swapper=Swapper(names),
            **settings,
        )
    if json_path:
        result.save(json_path)
    show_explanation(result)
