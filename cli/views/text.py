"""Users' text as plain, harmless characters."""

import re

# Control characters, and the marks that reorder what is displayed around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line in which an escape code is shown, not obeyed."""
    spaced = re.sub(r"[\t\r\n]+", " ", text)
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), spaced)


def shortened(text: str, width: int = 240) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
