"""A document in the terminal. Every string goes in as `Text`, so none is read as markup."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table as RichTable
from rich.text import Text

from .document import Document, Table, diff_pieces
from .text import printable, shortened


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def show(document: Document, console: Console | None = None) -> None:
    console = console or Console()
    console.print(
        Panel(
            plain(document.verdict, "bold"),
            title=plain(document.title),
            title_align="left",
            border_style="cyan",
        )
    )
    for section in document.sections:
        console.print()
        console.print(plain(section.title, "bold cyan"))
        if section.introduction:
            console.print(plain(section.introduction))
        if section.table:
            console.print(_table(section.table))
        for bullet in section.bullets:
            line = RichTable.grid(padding=(0, 1))
            line.add_column()
            line.add_column(overflow="fold")
            line.add_row("-", plain(bullet))
            console.print(Padding(line, (0, 1), expand=False))


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim")
    for index, name in enumerate(table.header):
        drawn.add_column(
            plain(name),
            justify="right" if table.is_numeric(index) else "left",
            no_wrap=bool(table.prose) and name not in table.prose,
            overflow="fold",
        )
    for row in table.rows:
        cells = zip(table.header, row, strict=True)
        drawn.add_row(
            *(_diff(cell) if name in table.diffs else plain(shortened(cell)) for name, cell in cells)
        )
    return drawn


def _diff(cell: str) -> Text:
    """The marks stay, for a log without colours."""
    styles = {"": "", "del": "red", "ins": "green"}
    return Text.assemble(*((piece, styles[kind]) for kind, piece in diff_pieces(cell)))
