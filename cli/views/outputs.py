"""The options that write a document to files, and the last step of a command that has them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from humor_audit.errors import InputError
from humor_audit.storage import PathLike, check_output_file, write_text

from .. import options
from ..exits import Exit
from .document import Document
from .junit import junit
from .markdown import markdown
from .text import show_slurs

_STATUS = {"passed": Exit.DONE, "failed": Exit.GATE_FAILED, "too little evidence": Exit.TOO_LITTLE_EVIDENCE}


@dataclass(frozen=True)
class Views:
    html: Path | None
    markdown: Path | None
    junit: Path | None

    def check(
        self, inputs: Sequence[PathLike | None], json_path: Path | None = None, reserved: Iterable[Path] = ()
    ) -> None:
        """Refuse at once an output that would replace an input, another output or a reserved path."""
        taken = {path.resolve() for path in reserved}
        for path in filter(None, (self.html, self.markdown, self.junit, json_path)):
            check_output_file(path, inputs)
            if path.resolve() in taken:
                raise InputError(f"{path} is named for two outputs. Give each its own file.")
            taken.add(path.resolve())

    def present(self, document: Document) -> None:
        """Write the files, show the document, and exit with the status that its checks call for."""
        from humor_audit.audit.results import overall

        from .terminal import show

        if self.html:
            from .html import html

            write_text(self.html, html(document))
        if self.markdown:
            write_text(self.markdown, markdown(document))
        if self.junit:
            write_text(self.junit, junit(document))
        show(document)
        if status := _STATUS[overall(document.checks)]:
            raise click.exceptions.Exit(status)


_files = options.bundle(
    "views",
    Views,
    html=click.option("--html", type=options.OUTPUT_PATH, help="Also write one HTML page, with plots."),
    markdown=click.option("--markdown", type=options.OUTPUT_PATH, help="Also write Markdown."),
    junit=click.option("--junit", type=options.OUTPUT_PATH, help="Also write the checks as JUnit XML."),
)


def views(command: options.Command) -> options.Command:
    return _files(show_slurs(command))
