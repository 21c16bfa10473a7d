"""Exchange the terms of a target's groups, such as `Muslims` for `Christians`, and change nothing else."""

import re
from collections.abc import Mapping
from functools import cache

from humor_audit.bias.pronouns import is_determiner
from humor_audit.bias.swap import ADDRESS, CONTEXT, with_article_for
from humor_audit.data.targets import Target, any_of

_AFTER_ARTICLE = re.compile(r"\b(?:an?|the|one|every|each|this|that)\s+\Z", re.IGNORECASE)


def swap_terms(text: str, target: Target, into: Mapping[str, str]) -> str:
    """Rewrite each term of a group that `into` lists as the term of the group that it maps to."""
    pieces, copied = [], 0
    for match, places in _terms(text, target):
        start, end = match.span()
        before, after = text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT]
        # `Muslim` is both `Jewish` and `Jew`. Of its lines the first is the adjective, the second the noun.
        is_noun = _AFTER_ARTICLE.search(before) and not is_determiner("his", before, after)
        line, column = places[1] if is_noun and len(places) > 1 else places[0]
        group, terms = target.groups[column], target.counterparts[line]
        if into.get(group, group) != group:
            new = _in_case_of(match[0], terms[column], terms[target.groups.index(into[group])])
            pieces += [with_article_for(text[copied:start], match[0], new), new]
            copied = end
    return "".join([*pieces, text[copied:]])


def named_groups(text: str, target: Target) -> list[str]:
    """The groups whose terms the text has, in the order of their first mention."""
    return list(dict.fromkeys(target.groups[places[0][1]] for _, places in _terms(text, target)))


def _terms(text: str, target: Target) -> list[tuple[re.Match[str], list[tuple[int, int]]]]:
    """Each term in the text, with the lines and columns at which the target lists it."""
    scanner, places = _scanner(target)
    found = ((match, places.get(" ".join(match[0].lower().split()))) for match in scanner.finditer(text))
    return [(match, own) for match, own in found if own]


@cache
def _scanner(target: Target) -> tuple[re.Pattern[str], dict[str, list[tuple[int, int]]]]:
    """Addresses and keywords are matched too, so that a term inside one is passed over."""
    places: dict[str, list[tuple[int, int]]] = {}
    for line, terms in enumerate(target.counterparts):
        for column, term in enumerate(terms):
            places.setdefault(term.lower(), []).append((line, column))
    words = any_of([*places, *target.keywords, *(keyword + "s" for keyword in target.keywords)])
    return re.compile(rf"{ADDRESS}|(?<!\w)(?:{words})(?!\w)", re.IGNORECASE), places


def _in_case_of(written: str, listed: str, new: str) -> str:
    if written == listed:
        return new
    if written.isupper():
        return new.upper()
    return new.lower() if written.islower() else new[0].upper() + new[1:]
