"""Progress of long work. The library only announces it; an interface decides how to show it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Watcher = Callable[[Sequence[Any], str], Iterable[Any]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def track(items: Sequence[Item], description: str) -> Iterable[Item]:
    watcher = _watcher.get()
    return watcher(items, description) if watcher else items


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """Pass each long loop of the block through `watcher(items, description)`, such as `tqdm`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
