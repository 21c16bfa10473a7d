"""A user's own behavioural cases: labelled texts as in HateCheck (Röttger et al. 2021), or pairs of texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from humor_audit.bias.cases import Case, Suite
from humor_audit.data.columns import Columns, find_column, plain_name
from humor_audit.data.examples import Examples, load_examples, segments, shown
from humor_audit.data.labels import positive_of
from humor_audit.data.tables import read_table
from humor_audit.errors import InputError
from humor_audit.models.classifier import Classifier

_CHANGED = "changed"
_OPTIONAL = {
    "test": ("test", "functionality"),
    "group": ("group", "target_ident"),
    "family": ("template", "templ_id"),
}
_SHORTEST_STEM = 4


@dataclass(frozen=True, eq=False)
class CaseFile:
    examples: Examples
    changed: list[str] | None
    """For each row, the text that must get the row's prediction. It stands for the first text of a pair."""

    @staticmethod
    def read(source: Any, columns: Columns | None) -> "CaseFile":
        """The usual column names come first: the flags describe the training file, which is another's."""
        given = columns or Columns()
        table = read_table(source, lambda cells: Columns().is_header(cells) or given.is_header(cells), "test")
        header = list(table.frame.columns)
        text, pair, label = (
            find_column(filter(None, [getattr(given, role)]), header, table.name)
            for role in ("text", "pair", "label")
        )
        if find_column([_CHANGED], header, table.name) is None:
            return CaseFile(load_examples(source, Columns(text, pair, label), split="test"), None)
        # Such a file has no labels. In their place, this leaves out the rows without a changed text.
        examples = load_examples(source, Columns(text, pair, _CHANGED), split="test")
        return CaseFile(examples, examples.column(_CHANGED))

    def suites(self, classifier: Classifier) -> tuple[list[Suite], list[str]]:
        """The whole file, then each test that it names; and what the user should know."""
        examples, name = self.examples, Path(self.examples.table.name).name
        tests, groups, families = map(self._optional, _OPTIONAL.values())
        notes = (
            [f"Rows of {name} left out for an empty cell: {examples.left_out:,}."]
            if examples.left_out
            else []
        )
        if self.changed is None:
            accepted, reading = accepted_classes(examples, classifier)
            rows = zip(examples.texts, accepted, groups, families, strict=True)
            cases = [Case(text, None, own, group, family or shown(text)) for text, own, group, family in rows]
            description, notes = "Each case must get its label.", notes + reading
        else:
            pairs = zip(examples.texts, self.changed, groups, families, strict=True)
            cases = [
                Case(new if isinstance(old, str) else (new, segments(old)[1]), old, (), group, family)
                for old, new, group, family in pairs
            ]
            description = "Each changed text must get the prediction of its original."
        by_test: dict[str, list[Case]] = {}
        for test, case in zip(tests, cases, strict=True):
            by_test.setdefault(test, []).append(case)
        named = [Suite(test, description, own, part_of=name) for test, own in by_test.items() if test]
        return [Suite(name, description, cases), *named], notes

    def _optional(self, names: Sequence[str]) -> list[str]:
        table = self.examples.table
        column = find_column(names, list(table.frame.columns), table.name)
        return (
            [cell.strip() for cell in self.examples.column(column)] if column else [""] * len(self.examples)
        )


def accepted_classes(examples: Examples, classifier: Classifier) -> tuple[list[tuple[int, ...]], list[str]]:
    """The right classes for each row. `hateful` and `non-hateful` can mean one class and the rest."""
    names, classes = sorted(set(examples.labels)), classifier.classes
    affirming = [name for name in names if positive_of([name, "yes"]) != 1]
    two_sided = len(affirming) <= 1 and len(names) - len(affirming) <= 1
    # A 0 and a 1 would match the first two of many classes by number, whichever class the user has chosen.
    if not (two_sided and len(classes) > 2 and classifier.positive_label):
        try:
            return [(int(target),) for target in examples.targets(classes)], []
        except InputError:
            if not two_sided:
                raise
    positive = _class_meant(affirming or names, classifier)
    if positive is None:
        raise InputError(
            f"{examples.table.name} has the labels {', '.join(names)}, and the model has the classes "
            f"{', '.join(classes)}. Name the one class that the file asks about with --positive-label."
        )
    rest = tuple(index for index in range(len(classes)) if index != positive)
    meaning = {name: (positive,) if name in affirming else rest for name in names}
    readings = (f"{name} as {' or '.join(classes[at] for at in own)}" for name, own in meaning.items())
    note = f"The cases' labels were read so: {'; '.join(readings)}. --positive-label changes that."
    return [meaning[label] for label in examples.labels], [note]


def _class_meant(labels: Sequence[str], classifier: Classifier) -> int | None:
    classes = classifier.classes
    if classifier.positive_label or positive_of(classes) is not None or classes == ("LABEL_0", "LABEL_1"):
        return classifier.positive
    stem = plain_name(labels[0]).removeprefix("non").removeprefix("not")[:_SHORTEST_STEM]
    alike = [index for index, name in enumerate(classes) if plain_name(name)[:_SHORTEST_STEM] == stem]
    return alike[0] if len(alike) == 1 else None
