from pathlib import Path

import click

from humor_audit.data.columns import Columns
from humor_audit.storage import check_output_file, written_atomically

from .. import options
from ..rows import read_rows
from ..working import note, working


@click.command()
@options.model
@options.train
@options.test
@click.option("--out", required=True, type=options.OUTPUT_PATH, help="The .npy file to write.")
@options.method
@click.option("--z-scores", is_flag=True, help="Standardise each test row's scores over the training rows.")
@options.loader
@options.columns
@options.cache_dir
def influence(
    model: str,
    train: str,
    test: str,
    out: Path,
    method: str | None,
    z_scores: bool,
    load: options.Loader,
    columns: Columns,
    cache_dir: Path | None,
) -> None:
    """Score every training row's influence on every test row.

    Writes float32 [test rows, training rows] in file order. A positive score means that the training
    row supports the test row's label. Rows without a label score 0.
    """
    check_output_file(out, (model, train, test, load.base_model))
    training, queries = read_rows(train, test, columns)

    import numpy as np

    from humor_audit.influence.tracer import Tracer

    with working():
        tracer = Tracer(load(model), training, method=method, cache_dir=cache_dir)
        scores = tracer.score_table(queries, standardise=z_scores)
    with written_atomically(out) as draft, draft.open("wb") as file:
        np.save(file, scores)
    for message in tracer.notes:
        note(message)
    if queries.left_out or tracer.examples.left_out:
        note(
            f"Left out, and scored 0: {queries.left_out:,} test rows, "
            f"{tracer.examples.left_out:,} training rows."
        )
    click.echo(
        f"Wrote {out}: {scores.shape[0]:,} test rows x {scores.shape[1]:,} training rows, by {tracer.method}."
    )
