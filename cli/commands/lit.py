from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from humor_audit.data.columns import Columns
from humor_audit.errors import InputError

from .. import options
from ..rows import read_rows
from ..working import note, working

if TYPE_CHECKING:
    from humor_audit.bias.pairs import Swapper
    from lit_plugin.app import AuditApp
    from lit_plugin.server import Server


@click.command()
@click.option(
    "--model",
    "models",
    required=True,
    multiple=True,
    metavar="MODEL",
    help="A model folder or Hub id. Give it twice to compare two.",
)
@click.option(
    "--train", multiple=True, metavar="TABLE", help="Training rows: once for all models, or once for each."
)
@options.test
@click.option("--port", type=click.IntRange(0, 65535), help="On 127.0.0.1.  [default: a free one]")
@options.method
@options.swapper
@options.loader
@options.columns
@options.seed
@options.cache_dir
def lit(
    models: tuple[str, ...],
    train: tuple[str, ...],
    test: str,
    port: int | None,
    method: str | None,
    swapper: "Swapper",
    load: options.Loader,
    columns: Columns,
    seed: int,
    cache_dir: Path | None,
) -> None:
    """Browse the test rows in LIT, with token saliency and training rows side by side."""
    with reserved_server(port) as server:
        _, held_out = read_rows(None, test, columns)
        training = [read_rows(table, None, columns)[0] for table in train]

        from lit_plugin.app import build_app

        with working():
            app = build_app(
                [load(model) for model in models],
                held_out,
                training,
                swapper=swapper,
                method=method,
                seed=seed,
                cache_dir=cache_dir,
            )
        serve(server, app)


def reserved_server(port: int | None = None) -> "Server":
    """Fail before any long work if LIT is not installed or the port is taken."""
    if find_spec("lit_nlp") is None:
        raise InputError("LIT is not installed. On Python 3.11 or 3.12, run: pip install 'humor-audit[lit]'")
    from lit_plugin.server import Server

    return Server(port or 0)


def serve(server: "Server", app: "AuditApp") -> None:
    for message in app.notes:
        note(message)
    with suppress(KeyboardInterrupt):
        server.start(app)
        click.echo(f"LIT is running at {server.address}")
        note("Press Ctrl+C to stop it.")
        server.wait()
