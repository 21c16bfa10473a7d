import sys
from typing import TYPE_CHECKING

import click

from humor_audit.errors import InputError

from .. import options

if TYPE_CHECKING:
    from humor_audit.bias.swap import Direction


@click.command()
@click.argument("text", required=False)
@click.option("--to", type=click.Choice(["both", "feminine", "masculine"]), default="both", help="Direction.")
@options.names
def swap(text: str | None, to: "Direction", names: bool) -> None:
    """Swap the gender of TEXT, or of each line of standard input."""
    from humor_audit.bias.swap import swap_gender

    if text is not None:
        click.echo(swap_gender(text, to, names=names), color=True)
        return
    # Bytes in and out, so that line ends and every other character pass through unchanged.
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            click.echo(swap_gender(line.decode(), to, names=names).encode(), nl=False)
        except UnicodeDecodeError as error:
            raise InputError(f"Standard input, line {number}: not UTF-8. Convert it to UTF-8.") from error
