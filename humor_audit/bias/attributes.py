"""An attribute of each row, such as its dialect, and how much of it a model's representation holds."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from humor_audit.bias import shallow
from humor_audit.bias.gap import MIN_PAIRS
from humor_audit.bias.pairs import Swapper
from humor_audit.data.columns import find_column
from humor_audit.data.examples import Examples, Floats, Integers
from humor_audit.data.labels import label_name
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier

UNKNOWN = -1
MOST_VALUES = 20
MIN_ROWS = 10
MOST_PROBE_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Attribute:
    source: str | None
    """A column, or a word list that a text does or does not use. None is the group that the text names."""
    swapper: Swapper
    train: Examples

    @property
    def name(self) -> str:
        return self.source or "the named group"

    @property
    def values(self) -> list[str]:
        """Those that enough training rows have. Any other counts as unknown."""
        counts = Counter(filter(None, self._cells(self.train)))
        values = sorted(value for value, count in counts.items() if count >= MIN_ROWS)
        if not 2 <= len(values) <= MOST_VALUES:
            raise InputError(
                f"In {self.train.table.name}, {self.name} has {len(values)} values with {MIN_ROWS} rows or "
                f"more, and an adversary needs 2 to {MOST_VALUES}. Name another column or word list with "
                "--attribute."
            )
        return values

    def of(self, examples: Examples) -> Integers:
        """Each row's index into `values`, or UNKNOWN."""
        index = {value: at for at, value in enumerate(self.values)}
        return np.array([index.get(cell or "", UNKNOWN) for cell in self._cells(examples)])

    def _cells(self, examples: Examples) -> list[str | None]:
        if self.source is None:
            groups = map(self.swapper.group, examples.texts)
            return [group if group in self.swapper.target.groups else None for group in groups]
        if find_column([self.source], list(self.train.table.frame.columns), self.train.table.name):
            return [label_name(cell) for cell in examples.column(self.source)]
        if shallow.is_word_list(self.source):
            counts = shallow.listed_words(examples, self.source).getnnz(1)
            return ["present" if count else "absent" for count in counts]
        raise InputError(
            f"--attribute is a column of {self.train.table.name}, {', '.join(shallow.WORD_LISTS)}, or a file "
            f"with one word a line. {self.source!r} is none of these."
        )

    def matched(self, examples: Examples, seed: int) -> Integers:
        """Positions among which each label has every value equally often, so that the label is no clue."""
        values, labels, count = self.of(examples), np.array(examples.labels), len(self.values)
        order, chosen = np.random.default_rng(seed).permutation(len(examples)), []
        for label in np.unique(labels):
            cells = [order[(labels[order] == label) & (values[order] == value)] for value in range(count)]
            chosen += [cell[: min(map(len, cells))] for cell in cells]
        positions = np.sort(np.concatenate(chosen))
        if len(positions) < MIN_PAIRS:
            raise InputError(
                f"{examples.table.name} has {len(positions)} rows in which each label comes with each "
                f"value of {self.name} ({', '.join(self.values)}) equally often, and a probe needs "
                f"{MIN_PAIRS}. Add test rows, or merge rare values."
            )
        return positions

    def read_back(self, model: Classifier, test: Examples, *, seed: int) -> Floats:
        """Whether a fresh linear probe, fitted to training rows, tells the value of each matched test row."""
        values = self.of(self.train)
        known = np.random.default_rng(seed).permutation(np.flatnonzero(values != UNKNOWN))[:MOST_PROBE_ROWS]
        seen, unseen = self.train.take(known), test.take(self.matched(test, seed))
        weights = balancing_weights(values[known], seen.targets(model.classes))
        probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, solver="newton-cg"))
        probe.fit(
            model.features(seen.texts).astype(float), values[known], logisticregression__sample_weight=weights
        )
        return (probe.predict(model.features(unseen.texts)) == self.of(unseen)).astype(float)


def balancing_weights(values: Integers, targets: Integers) -> Floats:
    """Row weights under which the values are equally common within each label. An unknown value weighs 0."""
    weights = np.zeros(len(values))
    for label in np.unique(targets):
        own = (targets == label) & (values != UNKNOWN)
        _, cell, sizes = np.unique(values[own], return_inverse=True, return_counts=True)
        weights[own] = own.sum() / (len(sizes) * sizes[cell])
    return weights
