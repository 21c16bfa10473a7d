"""Atomic writes, format versions and the cache folder."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from humor_audit.errors import InputError, OutputError, first_line

PathLike = str | os.PathLike[str]


@contextmanager
def written_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` only if the block ends well."""
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=target.parent) as scratch:
            draft = Path(scratch) / target.name
            yield draft
            draft.replace(target)
    except OSError as error:
        # Of writes inside each other, the outermost has the name that the user knows.
        cause = error.__cause__ if isinstance(error, OutputError) and error.__cause__ else error
        raise OutputError(
            f"{path} could not be written ({first_line(cause)}). Make room there, or name another place."
        ) from cause


def write_text(path: PathLike, text: str) -> None:
    with written_atomically(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: dict[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: PathLike, version: int) -> dict[str, Any]:
    """Read one of this product's JSON files, whose `schema` is at most `version`."""
    try:
        content = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from error
    if not isinstance(content, dict) or not isinstance(content.get("schema"), int):
        raise InputError(f"{path} has no 'schema' number, so humor-audit did not write it.")
    if content["schema"] > version:
        raise InputError(f"{path} has schema {content['schema']}, from a later release. Upgrade humor-audit.")
    return content


def check_output_file(path: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not an ordinary file. Name a file to write.")
    for source in (Path(source) for source in inputs if source):
        for file in source.iterdir() if source.is_dir() else [source]:
            if target.exists() and file.exists() and target.samefile(file):
                raise InputError(f"{path} is an input of this command. Name another file to write.")
    _check_writable(target)


def check_output_folder(path: PathLike) -> None:
    """Refuse a folder to write files into, unless it is new or empty."""
    target = Path(path)
    if target.exists() and not target.is_dir():
        raise InputError(f"{path} already exists and is no folder. Name a new one.")
    if target.exists() and (first := min(target.iterdir(), default=None)):
        raise InputError(f"{path} already exists and holds {first.name}. Name a new folder, or remove it.")
    if target.resolve() == Path.cwd():
        raise InputError(f"{path} is the working directory. Name a new folder inside it.")
    _check_writable(target)


def check_replaceable_folder(path: PathLike) -> None:
    """The same for a folder that is written whole and moved into place, which a mount point cannot be."""
    check_output_folder(path)
    if os.path.ismount(Path(path).resolve()):
        raise InputError(f"{path} is a mount point. Name a new folder inside it.")


def _check_writable(target: Path) -> None:
    parent = next(folder for folder in target.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{target} cannot be written: {parent} is not a folder that you may write to.")


def index_cache(cache_dir: PathLike | None) -> Path:
    """The folder that holds one subfolder per influence index, and nothing of the user's."""
    root = cache_dir or os.environ.get("HUMOR_AUDIT_CACHE_DIR") or platformdirs.user_cache_dir("humor-audit")
    return Path(root) / "influence-indexes"


def cache_size(cache_dir: PathLike | None) -> int:
    return sum(file.stat().st_size for file in index_cache(cache_dir).rglob("*") if file.is_file())


def clear_cache(cache_dir: PathLike | None) -> None:
    if index_cache(cache_dir).exists():
        shutil.rmtree(index_cache(cache_dir))
