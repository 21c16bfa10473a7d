"""Counterfactual pairs: one text, written once all feminine and once all masculine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from humor_audit.bias.swap import Direction, swap_gender
from humor_audit.data.examples import Examples, Integers, Text, from_segments, segments
from humor_audit.data.labels import label_name
from humor_audit.errors import InputError


@dataclass(frozen=True, eq=False)
class Pairs:
    positions: Integers
    """The example that each pair was made from."""
    feminine: list[Text]
    masculine: list[Text]

    def __len__(self) -> int:
        return len(self.positions)


@dataclass(frozen=True)
class Swapper:
    """What a swap changes, and on which rows."""

    names: bool = False
    """Swap first names too."""
    labels: Sequence[str] = ()
    """Swap only rows with these labels, for tasks in which a swap can change the right answer."""

    def swap(self, text: Text, to: Direction = "both") -> Text:
        return from_segments(swap_gender(part, to, names=self.names) for part in segments(text))

    def group(self, text: Text) -> str:
        """Whom the text names: `feminine`, `masculine`, `both` or `neither`."""
        feminine, masculine = self.swap(text, "masculine") != text, self.swap(text, "feminine") != text
        return (
            "both"
            if feminine and masculine
            else "feminine"
            if feminine
            else "masculine"
            if masculine
            else "neither"
        )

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
        first: dict[tuple[Text, Text], int] = {}
        for position in self.allowed(examples):
            text = examples.texts[position]
            feminine, masculine = self.swap(text, "feminine"), self.swap(text, "masculine")
            if feminine != masculine:
                first.setdefault((feminine, masculine), position)
        return Pairs(
            np.array(list(first.values()), int), [pair[0] for pair in first], [pair[1] for pair in first]
        )
