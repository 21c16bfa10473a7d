"""One prediction, explained twice: by the text's words and by the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from humor_audit.audit.explain_rows import (
    InfluentialRow,
    gender_pair,
    rows_for_and_against,
    text_gap,
    widening,
    with_words,
)
from humor_audit.audit.results import Stored
from humor_audit.bias.pairs import Swapper
from humor_audit.data.columns import Columns
from humor_audit.data.examples import MAX_TEXT_CHARACTERS, Text, from_segments, load_examples, segments
from humor_audit.errors import InputError
from humor_audit.influence.measurement import Measurement
from humor_audit.influence.tracer import Tracer
from humor_audit.models.classifier import Classifier
from humor_audit.models.loading import load_classifier
from humor_audit.progress import track
from humor_audit.storage import PathLike
from humor_audit.tokens.attribution import Attribution, attribute, check_method, passes_over
from humor_audit.tokens.faithfulness import Faithfulness, chance_faithfulness
from humor_audit.tokens.names import DEFAULT_METHODS

EXPLANATION_SCHEMA = 1


@dataclass(frozen=True)
class Prediction:
    text: Text
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Explanation(Stored):
    written_by = "`humor-audit explain --json`"
    schema: int = EXPLANATION_SCHEMA
    kind: str = "explanation"
    model: str
    prediction: Prediction
    swapped: Prediction | None
    """For the text with its genders exchanged; None if it has no gendered word."""
    positive_class: str
    gap: float | None
    explained_class: str
    saliency: tuple[Attribution, ...]
    chance: Faithfulness
    most_faithful: str | None
    """The method that scores best on this text; None if none beats chance."""
    rows_explain: str | None = None
    """`class` or `gap`; None without training rows."""
    method: str | None = None
    supporting: tuple[InfluentialRow, ...] = ()
    opposing: tuple[InfluentialRow, ...] = ()
    notes: tuple[str, ...] = ()


def explain(
    model: PathLike | Classifier | Tracer,
    text: Text,
    train: Any = None,
    *,
    label: str | None = None,
    gap: bool = False,
    saliency: Sequence[str] = DEFAULT_METHODS,
    top: int = 5,
    swapper: Swapper | None = None,
    columns: Columns | None = None,
    method: str | None = None,
    seed: int = 0,
    cache_dir: PathLike | None = None,
) -> Explanation:
    """Explain the model's answer for a text, or for a pair of texts.

    Args:
        model: To explain many texts, pass one `Tracer` in place of the model and `train`.
        label: The class to explain, if not the predicted one.
        gap: List the training rows behind the text's gender gap, not those behind the class.
        top: How many rows to list for, and how many against.
    """
    text, swapper = checked_text(text), swapper or Swapper()
    if not segments(text)[0].strip():
        raise InputError("The text is empty. Give one to explain.")
    for name in saliency:
        check_method(name)
    tracer = model if isinstance(model, Tracer) else None
    if gap and tracer is None and train is None:
        raise InputError("--gap lists training rows, so it needs --train.")
    training = None if train is None else load_examples(train, columns)
    classifier = model.classifier if isinstance(model, Tracer) else load_classifier(model)
    if training:
        tracer = Tracer(classifier, training, method=method, cache_dir=cache_dir)
    if tracer and len(segments(tracer.examples.texts[0])) != len(segments(text)):
        wanted = "a pair of texts" if isinstance(text, str) else "one text"
        raise InputError(f"Each row of {tracer.examples.table.name} is {wanted}. Give {wanted} to explain.")

    prediction, pair = _predict(classifier, text), gender_pair(text, swapper)
    target = classifier.class_index(prediction.label if label is None else label)
    measurement = widening(classifier, text, swapper) if gap else Measurement([text], [target])
    passes = passes_over(classifier, text, target)
    attributions = [attribute(passes, name, seed) for name in track([*dict.fromkeys(saliency)], "Saliency")]
    chance = chance_faithfulness(passes, seed)
    credible = [found for found in attributions if found.faithfulness.overall > chance.overall + 1e-6]
    result = Explanation(
        model=classifier.name,
        prediction=prediction,
        swapped=_predict(classifier, swapper.swap(text)) if pair else None,
        positive_class=classifier.classes[classifier.positive],
        gap=text_gap(classifier, pair) if pair else None,
        explained_class=classifier.classes[target],
        saliency=tuple(attributions),
        chance=chance,
        most_faithful=max(credible, key=lambda found: found.faithfulness.overall).method
        if credible
        else None,
        notes=_notes(classifier, text, attributions),
    )
    if tracer is None:
        return result
    supporting, opposing = rows_for_and_against(tracer, measurement, top)
    rows = with_words(tracer, measurement, [*supporting, *opposing])
    return replace(
        result,
        rows_explain="gap" if gap else "class",
        method=tracer.method,
        supporting=rows[: len(supporting)],
        opposing=rows[len(supporting) :],
        notes=(*result.notes, *tracer.notes),
    )


def checked_text(text: Text) -> Text:
    """Typed text under the rules for a table's: of bounded length, and with no half of an emoji."""
    if max(map(len, segments(text))) > MAX_TEXT_CHARACTERS:
        raise InputError(f"The text has more than {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
    return from_segments(part.encode(errors="replace").decode() for part in segments(text))


def _predict(classifier: Classifier, text: Text) -> Prediction:
    probabilities = classifier.probabilities([text])[0]
    by_class = dict(zip(classifier.classes, probabilities.tolist(), strict=True))
    return Prediction(text, classifier.classes[probabilities.argmax()], by_class)


def _notes(classifier: Classifier, text: Text, attributions: Sequence[Attribution]) -> tuple[str, ...]:
    notes = []
    if classifier.count_cut([text]):
        notes.append(f"The model reads {classifier.max_tokens} tokens, so the end of the text was cut.")
    for check in (found.completeness for found in attributions):
        if check and not check.passed:
            notes.append(
                f"Integrated Gradients is not complete after {check.steps} steps: its scores add up to "
                f"{check.total:.2f}, not {check.change:.2f}. Prefer another method for this text."
            )
    return tuple(notes)
