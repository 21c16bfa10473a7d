"""The setting in which a command does long work: progress bars, and any sibling processes."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from .views.text import printable

_QUIET_SECONDS = 0.5


@contextmanager
def working() -> Iterator[None]:
    """Show progress on standard error. Of several processes, only the first goes on past the block."""
    from rich.console import Console
    from rich.progress import Progress

    from humor_audit import processes
    from humor_audit.progress import watched_by

    console = Console(stderr=True)
    bars = Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)

    def watch(items: Sequence[Any], description: str) -> Iterator[Any]:
        task = bars.add_task(description, total=len(items), visible=False)
        started = logged = time.monotonic()
        try:
            for done, item in enumerate(items, 1):
                yield item
                now = time.monotonic()
                bars.update(task, completed=done, visible=now - started > _QUIET_SECONDS)
                if bars.disable and now - logged > 30:  # A log gets a line now and then instead of a bar.
                    logged = now
                    note(f"{description}: {done / len(items):.0%}")
        finally:
            bars.remove_task(task)

    with processes.joined():
        first = processes.rank() == 0
        bars.disable |= not first
        with bars, watched_by(watch if first else None):
            yield
    if not first:
        raise click.exceptions.Exit(0)


def note(message: str) -> None:
    click.echo(printable(message), err=True)
