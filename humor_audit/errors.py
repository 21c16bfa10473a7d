"""The errors that the library raises. Each message names the cause and the fix."""


class HumorAuditError(Exception):
    """The work could not be done."""


class InputError(HumorAuditError):
    """A file, model or option that the user gave cannot be used."""


class OutputError(HumorAuditError, OSError):
    """A file could not be written, as on a full disk. What stood in its place is unchanged."""


class DivergenceError(HumorAuditError):
    """A computation left the finite numbers, so it has no result to give."""


def first_line(error: BaseException) -> str:
    """The gist of another library's error, to quote inside one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
