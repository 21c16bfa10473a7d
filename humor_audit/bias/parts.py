"""Partial inputs: pieces of a text that should not be enough to tell its label."""

import re

from humor_audit.data.examples import Examples, Text, segments

WHOLE = "whole"
# Where a punchline starts, the surest sign first: a new sentence or line, then a new clause.
_BREAKS = (
    re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bMrs)(?<!\bDr)[.!?…][\"'”’)]*\s+(?=\W{0,3}\w)|\n(?=\W{0,3}\w)"),
    re.compile(r"(?:[,;:]|\s[-–—])\s+(?=\W{0,3}\w)"),
)


def split_joke(text: str) -> tuple[str, str]:
    """The setup and the punchline: the last sentence, else clause, else third of the words."""
    text = text.strip()
    for pattern in _BREAKS:
        if breaks := [match.end() for match in pattern.finditer(text)]:
            return text[: breaks[-1]].strip(), text[breaks[-1] :].strip()
    words = text.split()
    start = len(words) - max(1, len(words) // 3)
    return " ".join(words[:start]), " ".join(words[start:])


def parts(examples: Examples) -> dict[str, list[Text]]:
    """Each side of a pair, by its column's name and the second side first; or `setup` and `punchline`."""
    columns = examples.columns
    if columns.pair:
        sides = {columns.pair: 1, str(columns.text): 0}
        return {name: [segments(text)[side] for text in examples.texts] for name, side in sides.items()}
    setups, punchlines = zip(*(split_joke(str(text)) for text in examples.texts), strict=True)
    return {"setup": list(setups), "punchline": list(punchlines)}
