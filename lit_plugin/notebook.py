"""LIT in a notebook cell."""

from typing import Any

from lit_plugin.app import Model, build_app
from lit_plugin.server import Server


def widget(
    model: Model | list[Model], test: Any, train: Any = None, *, port: int = 0, **options: Any
) -> Server:
    """Start LIT. The result shows as its page, and has `stop()`. `options` go to `build_app`."""
    app = build_app(model, test, train, **options)
    return Server(port).start(app)
