from pathlib import Path
from typing import Any

import click

from humor_audit.data.columns import unrated

from .. import options
from ..rows import read_rows
from ..views.outputs import Views, views
from ..working import working


@click.command()
@options.model
@click.option("--test", metavar="TABLE", help="Rows to add a distractor to, and to paraphrase.")
@options.optional_train
@click.option("--cases", metavar="TABLE", help="Your own cases: labelled texts, or `text` and `changed`.")
@click.option("--paraphraser", metavar="MODEL", help="A sequence-to-sequence model: a folder or Hub id.")
@click.option("--paraphrase-prompt", metavar="TEXT", help='Its input.  [default: "paraphrase: {text}"]')
@click.option(
    "--only",
    type=options.CommaList(),
    help="Some of identity, profanity, dialect, distractor, paraphrase and cases.",
)
@click.option(
    "--max-failure-rate", type=float, metavar="0..1", help="Gate: the largest failure rate of any test."
)
@click.option("--sample", type=click.IntRange(1), default=300, help="How many rows of --test to change.")
@options.json_path
@views
@click.option(
    "--top", type=click.IntRange(1), default=3, help="Cases and training rows to list for each test."
)
@options.method
@options.loader
@options.columns
@options.seed
@options.cache_dir
def probe(model: str, json_path: Path | None, views: Views, load: options.Loader, **settings: Any) -> None:
    """Test a model's behaviour, and name the training rows behind its failures.

    With a gate, the exit status is 1 if it fails, and 3 if the evidence is too little to decide.
    """
    inputs = (settings[name] for name in ("test", "train", "cases", "paraphraser"))
    views.check((model, load.base_model, *inputs), json_path)
    training, held_out = read_rows(settings.pop("train"), settings.pop("test"), unrated(settings["columns"]))

    from humor_audit.audit import probe as run

    from ..views.probe import probe_document

    with working():
        result = run.probe(load(model), held_out, training, **settings)
    if json_path:
        result.save(json_path)
    views.present(probe_document(result))
