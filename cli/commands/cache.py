from pathlib import Path

import click

from humor_audit import storage

from .. import options


@click.command()
@click.option("--clear", is_flag=True, help="Delete every index. Each is rebuilt when it is next needed.")
@options.cache_dir
def cache(clear: bool, cache_dir: Path | None) -> None:
    """Show the size of the cache of influence indexes, or clear it."""
    size = storage.cache_size(cache_dir) / 1e6
    if clear:
        storage.clear_cache(cache_dir)
    click.echo(f"{'Cleared ' if clear else ''}{size:,.1f} MB in {storage.index_cache(cache_dir)}")
