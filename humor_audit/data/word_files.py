"""The text files that hold words and sentences: those that ship with the library, and a user's own."""

from importlib.resources import files
from pathlib import Path

from humor_audit.errors import InputError
from humor_audit.storage import PathLike


def bundled_lines(name: str) -> list[str]:
    """Of a file in this package, without comments and blank lines."""
    lines = (files("humor_audit.data") / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def users_lines(path: PathLike) -> list[str]:
    try:
        return Path(path).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8 text, one entry a line.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
