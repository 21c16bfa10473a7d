"""A random edit of a repair's size. It shows how much of the repair's effect any such edit would have."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from humor_audit.data.examples import Examples, Text, from_segments, segments
from humor_audit.repair.edits import WORD, Edit, make_edits, swappable
from humor_audit.repair.job import Job

_NEAREST_WORDS = 10


def random_edits(job: Job, edits: Sequence[Edit], seed: int) -> tuple[tuple[Edit, ...], str]:
    """The edits, and what they are in words."""
    generator = np.random.default_rng([seed, 1])  # Another stream than that of the strategy `random`.
    changes = [edit for edit in edits if edit.action != "remove"]
    pool = swappable(job.train, job.swapper) if changes else []
    if 2 * len(changes) > len(pool):
        # Any choice of so many rows is much the same choice, so here it is the words that are random.
        chosen = _exchange_random_words(job.train, changes, generator)
        kind = "exchanges random words, as frequent as the swapped ones, in up to as many rows"
    else:
        places = zip(generator.permutation(pool).tolist(), changes, strict=False)
        chosen = [make_edits(job.train, [at], edit.action, job.swapper)[0] for at, edit in places]
        kind = "makes as many edits of the same kind, on random rows"
    rest = np.flatnonzero(~np.isin(job.train.rows, [edit.row for edit in chosen]))
    removed = generator.permutation(rest)[: len(edits) - len(changes)]
    return (*chosen, *make_edits(job.train, removed.tolist(), "remove", job.swapper)), kind


def _exchange_random_words(
    train: Examples, edits: Sequence[Edit], generator: np.random.Generator
) -> list[Edit]:
    counts = Counter(
        word for text in train.texts for part in segments(text) for word in WORD.findall(part.lower())
    )
    swapped = {old.lower(): new.lower() for edit in edits for old, new in edit.exchanged_words}
    words = sorted({*swapped, *swapped.values()})
    free, stand_in = generator.permutation(sorted(set(counts) - set(words))).tolist(), {}
    for word in words[: len(free)]:
        distances = np.abs(np.array([counts[other] for other in free]) - counts[word])
        stand_in[word] = free.pop(generator.choice(np.argsort(distances, kind="stable")[:_NEAREST_WORDS]))
    exchange = {stand_in[old]: stand_in[new] for old, new in swapped.items() if {old, new} <= set(stand_in)}

    def exchanged(text: Text) -> Text:
        return from_segments(
            WORD.sub(lambda word: exchange.get(word[0].lower(), word[0]), part) for part in segments(text)
        )

    changed = (
        at for at in generator.permutation(len(train)) if exchanged(train.texts[at]) != train.texts[at]
    )
    return [
        Edit(int(train.rows[at]), edit.action, train.labels[at], train.texts[at], exchanged(train.texts[at]))
        for edit, at in zip(edits, changed, strict=False)
    ]
