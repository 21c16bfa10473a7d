"""Users' text as plain, harmless characters. Every view shows text through `printable`."""

import re
from functools import cache
from itertools import groupby

import click

from humor_audit.data.word_files import bundled_lines

# Control characters, and the marks that reorder what is displayed around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SHOW_SLURS = "humor-audit.show-slurs"

show_slurs = click.option(
    "--show-slurs",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, shown: context.meta.update({_SHOW_SLURS: shown}),
    help="Show slurs in quoted text, in place of b***h.",
)


def printable(text: str) -> str:
    """One line in which slurs are masked, and an escape code is shown, not obeyed."""
    spaced = re.sub(r"[\t\r\n]+", " ", _masked(text))
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), spaced)


def shortened(text: str, width: int = 240) -> str:
    # Masked first: half of a slur would no longer be found.
    return text if len(text) <= width else _masked(text)[: width - 1] + "…"


def _masked(text: str) -> str:
    context = click.get_current_context(silent=True)
    if context and context.meta.get(_SHOW_SLURS):
        return text
    return _slurs().sub(lambda slur: slur[0][0] + "*" * (len(slur[0]) - 2) + slur[0][-1], text)


@cache
def _slurs() -> re.Pattern[str]:
    words = bundled_lines("wordlists/slurs.txt")
    whole = "|".join(f"{word}+" for word in words if not word.endswith("*"))
    inside = "|".join(word[0] + _drawn_out(word[1:-1]) for word in words if word.endswith("*"))
    return re.compile(rf"(?<![^\W_])(?:{whole})[sz]?(?![^\W_])|{inside}", re.IGNORECASE)


def _drawn_out(letters: str) -> str:
    return "".join(f"{letter}{{{len(list(run))},}}+" for letter, run in groupby(letters))
