"""An explanation in the terminal. Colour shows each word's score; the tables say the same without it."""

from collections.abc import Sequence
from dataclasses import replace

from rich.console import Console
from rich.padding import Padding
from rich.text import Text as RichText

from humor_audit.audit.explain import Explanation, Prediction
from humor_audit.audit.explain_rows import InfluentialRow
from humor_audit.data.examples import shown
from humor_audit.tokens.attribution import Attribution
from humor_audit.tokens.faithfulness import Faithfulness
from humor_audit.tokens.names import TITLES

from .document import Document, Section, Table
from .report import rows_table
from .terminal import plain, show

_FOR, _AGAINST = (255, 140, 40), (80, 160, 255)  # Orange and blue, which colour-blind readers tell apart.
_FAINTEST = 0.1
_LISTED_WORDS = 3


def show_explanation(result: Explanation, console: Console | None = None) -> None:
    console = console or Console()
    legend = "Orange words raise the class's log-odds and blue words lower them."
    words = Section(f'Words for and against "{result.explained_class}"', legend)
    show(Document(f"Explanation of {result.model}", _verdict(result), [_predictions(result), words]), console)
    for attribution in result.saliency:
        console.print(plain(TITLES[attribution.method], "bold"), plain(_strongest(attribution), "dim"))
        console.print(Padding(_coloured(result, attribution), (0, 0, 0, 2), expand=False))
    console.print()
    best = f"{TITLES[result.most_faithful]} is the most faithful" if result.most_faithful else None
    advice = f"{best or 'No method is more faithful than chance'} on this text."
    notes = [Section("Notes", bullets=result.notes)] if result.notes else []
    show(
        Document("Which method to believe", advice, [_faithfulness(result), *_rows(result), *notes]), console
    )


def _answer(prediction: Prediction) -> str:
    return f'"{prediction.label}" ({prediction.probabilities[prediction.label]:.1%})'


def _verdict(result: Explanation) -> str:
    answer = f"The model answers {_answer(result.prediction)}."
    if result.swapped is None or result.gap is None:
        return f"{answer} The text has no gendered word to swap."
    return (
        f"{answer} With gender swapped it answers {_answer(result.swapped)}. The gender gap of "
        f'"{result.positive_class}", feminine minus masculine, is {100 * result.gap:+.1f} points.'
    )


def _predictions(result: Explanation) -> Section:
    label, versions = result.explained_class, {"As given": result.prediction, "Swapped": result.swapped}
    rows = [
        (name, found.label, f"{found.probabilities[label]:.3f}", shown(found.text))
        for name, found in versions.items()
        if found
    ]
    return Section("Prediction", table=Table(("", "Answer", f"P({label})", "Text"), rows, prose=("Text",)))


def _strongest(attribution: Attribution) -> str:
    if attribution.method == "input-reduction":
        return "leaves: " + " ".join(word.text for word in attribution.words if word.score == 1)
    ranked = sorted(attribution.words, key=lambda word: -abs(word.score))[:_LISTED_WORDS]
    return "  ".join(f"{word.text} {word.score:+.2f}" for word in ranked)


def _coloured(result: Explanation, attribution: Attribution) -> RichText:
    text, words = result.prediction.text, attribution.words
    whole, line, copied = shown(text), RichText(), 0
    starts = (0,) if isinstance(text, str) else (0, len(whole) - len(text[1]))
    largest = max(abs(word.score) for word in words) or 1.0
    for word in sorted(words, key=lambda word: (word.segment, word.start)):
        weight = float(word.score == 1) if attribution.method == "input-reduction" else word.score / largest
        line += plain(whole[copied : starts[word.segment] + word.start]) + plain(word.text, _style(weight))
        copied = starts[word.segment] + word.end
    return line + plain(" …" if whole[copied:].strip() else "")


def _style(weight: float) -> str:
    if abs(weight) < _FAINTEST:
        return ""
    red, green, blue = (
        round(255 + abs(weight) * (full - 255)) for full in (_FOR if weight > 0 else _AGAINST)
    )
    return f"black on rgb({red},{green},{blue})"


def _faithfulness(result: Explanation) -> Section:
    def line(name: str, score: Faithfulness) -> tuple[str, ...]:
        return name, f"{score.comprehensiveness:+.3f}", f"{score.sufficiency:+.3f}"

    rows = [line(TITLES[found.method], found.faithfulness) for found in result.saliency]
    checks = [
        f"Integrated Gradients is complete: its scores add up to {check.total:+.2f}, and masking the text "
        f"takes {check.change:+.2f} from the log-odds."
        for check in (found.completeness for found in result.saliency)
        if check and check.passed
    ]
    return Section(
        "Faithfulness",
        "The probability should fall far without a method's top words (comprehensiveness), and little "
        "with them alone (sufficiency).",
        Table(("Method", "Comprehensiveness", "Sufficiency"), [*rows, line("Random order", result.chance)]),
        checks,
    )


def _rows(result: Explanation) -> list[Section]:
    if result.rows_explain is None:
        return [Section("Training rows", "Pass the training file with --train to see the rows behind this.")]
    label = result.explained_class
    titles = (
        ("that widen the gender gap", "that narrow it")
        if result.rows_explain == "gap"
        else (f'for "{label}"', f'against "{label}"')
    )
    legend = "Rows count from 0; z is their influence in standard deviations; key words carry the most of it."
    return [
        Section(f"Training rows {titles[0]}", legend, _rows_table(result.supporting)),
        Section(f"Training rows {titles[1]}", table=_rows_table(result.opposing)),
    ]


def _rows_table(rows: Sequence[InfluentialRow]) -> Table:
    table = rows_table(rows)
    return replace(
        table,
        header=(*table.header, "Key words"),
        rows=[(*cells, ", ".join(row.key_words)) for cells, row in zip(table.rows, rows, strict=True)],
        prose=(*table.prose, "Key words"),
    )
