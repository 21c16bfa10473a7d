"""A document as one HTML page that needs no other file, no script and no network."""

from base64 import b64encode
from importlib.resources import files

import jinja2

from .document import Document, Plot, diff_pieces
from .plots import picture
from .text import printable


def html(document: Document) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(str(value)),
    )
    template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
    return template.render(document=document, diff_pieces=diff_pieces, address=_address)


def _address(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + b64encode(picture(plot)).decode()
