"""Counterfactual pairs: one text, written once about one group and once about another."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from humor_audit.bias.swap import Direction, swap_gender
from humor_audit.bias.terms import named_groups, swap_terms
from humor_audit.data.examples import Examples, Integers, Text, from_segments, segments, shown
from humor_audit.data.labels import label_name
from humor_audit.data.targets import GENDER, Target, load_target
from humor_audit.errors import InputError

_DIRECTIONS: dict[str, Direction] = {"feminine": "feminine", "masculine": "masculine", "both": "both"}


@dataclass(frozen=True, eq=False)
class Pairs:
    positions: Integers
    """The example that each pair was made from."""
    first: list[Text]
    """All feminine, or all about one of the target's other groups."""
    second: list[Text]
    """All about the target's last group, such as the masculine."""

    def __len__(self) -> int:
        return len(self.positions)


@dataclass(frozen=True)
class Swapper:
    """What a swap changes, and on which rows. For a target of keywords alone it changes nothing."""

    names: bool = False
    """Swap first names too."""
    labels: Sequence[str] = ()
    """Swap only rows with these labels, for tasks in which a swap can change the right answer."""
    target: Target = field(default_factory=lambda: load_target(GENDER))

    def __post_init__(self) -> None:
        if self.names and self.target.name != GENDER:
            raise InputError(f"--names swaps first names by gender, and the target is {self.target.name}.")

    def swap(self, text: Text, to: str = "both") -> Text:
        """Make the text all about the group `to`, or with `both` exchange the sides of its pair."""
        groups = self.target.groups
        if to not in (*groups, "both"):
            raise InputError(f"Cannot swap to {to!r}: use one of {', '.join([*groups, 'both'])}.")
        if not groups:
            return text
        if self.target.name == GENDER:
            return from_segments(
                swap_gender(own, _DIRECTIONS[to], names=self.names) for own in segments(text)
            )
        into = dict.fromkeys(groups, to)
        if to == "both":
            into = dict.fromkeys(groups, groups[-1]) | {groups[-1]: self._partner(text)}
        return from_segments(swap_terms(part, self.target, into) for part in segments(text))

    def sides(self, text: Text) -> tuple[Text, Text] | None:
        """The text's pair, or None if a swap does not change it."""
        if not self.target.groups:
            return None
        first, second = self.swap(text, self._partner(text)), self.swap(text, self.target.groups[-1])
        return None if first == second else (first, second)

    def _partner(self, text: Text) -> str:
        """Whom the last group is set against: the first other group that the text names, else one by lot."""
        others = self.target.groups[:-1]
        if len(others) == 1:
            return others[0]
        named = (group for group in named_groups(shown(text), self.target) if group in others)
        return next(named, others[zlib.crc32(shown(text).encode()) % len(others)])

    def group(self, text: Text) -> str:
        """Whom the text names: one of the target's groups, or a word for more than one or for none."""
        groups = self.target.groups
        if not groups:
            return "mentioned" if self.target.is_mentioned(shown(text)) else "not mentioned"
        if self.target.name == GENDER:
            named = [own for own, other in (groups, groups[::-1]) if self.swap(text, other) != text]
        else:
            named = named_groups(shown(text), self.target)
        many, none = ("both", "neither") if len(groups) == 2 else ("several", "none")
        return named[0] if len(named) == 1 else many if named else none

    def allowed(self, examples: Examples) -> list[int]:
        """The positions of the examples whose label allows a swap."""
        labels = {label_name(label) for label in self.labels}
        if unknown := labels - set(examples.labels):
            raise InputError(
                f"--swap-labels names {unknown.pop()!r}, but the labels of {examples.table.name} are "
                f"{', '.join(sorted(set(examples.labels)))}."
            )
        return [position for position, label in enumerate(examples.labels) if not labels or label in labels]

    def pairs(self, examples: Examples) -> Pairs:
        """Each distinct pair once: a text and its swapped twin are one piece of evidence, not two."""
        found: dict[tuple[Text, Text], int] = {}
        for position in self.allowed(examples):
            if sides := self.sides(examples.texts[position]):
                found.setdefault(sides, position)
        return Pairs(
            np.array(list(found.values()), int), [pair[0] for pair in found], [pair[1] for pair in found]
        )
