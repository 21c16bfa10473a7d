"""What a request may reach. LIT has no login, so any web page that the user opens could call it."""

import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from werkzeug import Request, Response
from werkzeug.exceptions import Forbidden, LengthRequired, MethodNotAllowed
from werkzeug.utils import send_from_directory

MAX_REQUEST_BYTES = 32 * 2**20

# Any port, because a tunnel may change it.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
# Left out: LIT's endpoints that read or write a path, or load a model or dataset.
_ENDPOINTS = {
    "/annotate_new_data",
    "/get_dataset",
    "/get_generated",
    "/get_info",
    "/get_interpretations",
    "/get_metrics",
    "/get_preds",
}


def guarded(app: Callable[..., Any]) -> Callable[..., Any]:
    """`app` for the page's own requests alone, with a front page that needs no internet."""
    own_files = files("lit_plugin") / "static"
    lit_files = files("lit_nlp") / "client" / "build" / "default"

    @Request.application
    def respond(request: Request) -> Response:
        host = request.headers.get("Host", "")
        if not _LOOPBACK_HOST.fullmatch(host) or request.origin not in (None, f"http://{host}"):
            raise Forbidden("This server answers only its own page, at 127.0.0.1 or localhost.")
        if request.path in _ENDPOINTS:
            if request.method != "POST":  # Another site's GET carries no Origin.
                raise MethodNotAllowed(["POST"])
            if request.content_length is None:  # A chunked request could go on past the limit.
                raise LengthRequired
            if request.content_length > MAX_REQUEST_BYTES:
                return Response("The request is too large. Select fewer new examples.", 413)
            response = Response.from_app(app, request.environ)
        else:
            name = request.path.removeprefix("/") or "index.html"
            is_own = any(file.name == name for file in own_files.iterdir())
            response = send_from_directory(str(own_files if is_own else lit_files), name, request.environ)
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return respond
