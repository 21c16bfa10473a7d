"""The web server, on loopback alone. In a notebook it shows as the LIT page."""

import socket
import threading
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlencode

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from humor_audit.errors import InputError
from lit_plugin.guard import guarded

if TYPE_CHECKING:
    from lit_plugin.app import AuditApp

HOST = "127.0.0.1"


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """One click makes a dozen requests."""


class Server:
    """Takes its port at once, so that a busy one is refused before the models are loaded."""

    def __init__(self, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another.") from error
        self.port: int = self._socket.getsockname()[1]
        self.address = f"http://{HOST}:{self.port}/"
        self._running: tuple[BaseWSGIServer, threading.Thread] | None = None

    def start(self, app: "AuditApp") -> Self:
        """Serve in the background until `stop`."""
        server = make_server(
            HOST,
            self.port,
            guarded(app),
            threaded=True,
            request_handler=_QuietHandler,
            fd=self._socket.fileno(),
        )
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        self._running = server, thread
        if len(app.model_names) > 1:
            self.address += "?" + urlencode({"models": ",".join(app.model_names)}, safe=",")
        return self

    def wait(self) -> None:
        if self._running:
            self._running[1].join()

    def stop(self) -> None:
        if self._running:
            self._running[0].shutdown()
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _repr_html_(self) -> str:
        return f'<iframe src="{self.address}" title="LIT" width="100%" height="900" frameborder="0"></iframe>'
