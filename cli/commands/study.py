from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from humor_audit.data.columns import Columns
from humor_audit.storage import write_text, written_atomically

from .. import options
from ..rows import read_rows
from ..views.text import show_slurs
from ..working import note, working

if TYPE_CHECKING:
    from humor_audit.studies.lab import Lab, Study


class ShotList(click.ParamType[tuple[int | None, ...]]):
    name = "n,n,all"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int | None, ...]:
        sizes = options.CommaList().convert(str(value) if isinstance(value, int) else value, param, ctx)
        if not all(size == "all" or (size.isdecimal() and int(size)) for size in sizes):
            self.fail(f"{value!r} is no list of numbers above 0 and `all`, such as 16,all.", param, ctx)
        return tuple(None if size == "all" else int(size) for size in sizes)


@dataclass(frozen=True)
class Bench:
    """The options that every study has."""

    train: str
    test: str
    out: Path
    base_model: str | None
    epochs: int | None
    lr: float | None
    template: str | None
    answers: tuple[str, ...] | None
    seed: int
    columns: Columns
    device: str | None

    def lab(self, seeds: int, train: Any = None, epochs: int | None = None) -> "Lab":
        from humor_audit.models.recipe import Recipe
        from humor_audit.studies.lab import Lab

        given = {name: getattr(self, name) for name in ("base_model", "lr", "template", "answers", "seed")}
        chosen = {name: value for name, value in given.items() if value is not None}
        recipe = Recipe(epochs=self.epochs or epochs, **chosen)
        rows = train or self.train
        return Lab(rows, self.test, self.out, recipe, seeds=seeds, columns=self.columns, device=self.device)


bench = options.bundle(
    "bench",
    Bench,
    train=options.train,
    test=options.test,
    out=click.option(
        "--out", required=True, type=options.OUTPUT_PATH, help="A new folder, or one to resume."
    ),
    base_model=click.option("--base-model", metavar="MODEL", help="What to train.  [default: BERT-base]"),
    epochs=options.epochs,
    lr=options.lr,
    template=click.option("--template", help='The prompt.  [default: "{text}. That is {mask}."]'),
    answers=click.option("--answers", type=options.CommaList(), help="The prompt's word for each class."),
    seed=options.seed,
    columns=options.columns,
    device=options.device,
)
estimate = click.option("--estimate", is_flag=True, help="Say how long it will take, and stop.")
methods = click.option(
    "--train-by", "methods", type=options.CommaList(), default="prompt,finetune", help="Ways to train."
)


def _seeds(default: int) -> options.Decorator:
    return click.option("--seeds", type=click.IntRange(1), default=default, help="Seeds to train with.")


def _shots(default: str) -> options.Decorator:
    return click.option("--shots", type=ShotList(), default=default, help="Training rows of each class.")


def _queries(text: str) -> options.Decorator:
    return click.option("--queries", type=click.IntRange(1), default=50, help=text)


@click.group()
def study() -> None:
    """Rerun an experiment of Li's thesis (2022), on its data or yours.

    Each writes JSON, a page and plots into --out. Run it again to resume, or several times at once to share
    the work.
    """


@study.command("few-shot")
@bench
@_shots("16,32,64,128,all")
@methods
@_seeds(5)
@click.option("--dev", metavar="TABLE", help="Also measure on these rows, to choose settings on.")
@estimate
def few_shot(bench: Bench, seeds: int, estimate: bool, **settings: Any) -> None:
    """Compare prompting with fine-tuning, by the number of training rows."""
    from humor_audit.studies.few_shot import few_shot_study

    _conduct(lambda: few_shot_study(bench.lab(seeds), **settings), estimate)


@study.command()
@bench
@_queries("Test rows. Each takes six retrainings.")
@click.option("--share", type=click.FloatRange(0, 0.5), default=0.1, help="Of the training rows, to drop.")
@_seeds(3)
@options.method
@estimate
def sanity(bench: Bench, seeds: int, estimate: bool, **settings: Any) -> None:
    """Check influence scores by dropping rows and retraining."""
    from humor_audit.studies.sanity import sanity_study

    _conduct(lambda: sanity_study(bench.lab(seeds), **settings), estimate)


@study.command()
@bench
@options.scorer
@show_slurs
@_shots("16,128,all")
@methods
@_queries("Test rows of each label.")
@_seeds(3)
@options.method
@estimate
def offense(bench: Bench, scorer: options.Scorer, seeds: int, estimate: bool, **settings: Any) -> None:
    """Measure how offensive the rows behind a prediction are."""
    from humor_audit.studies.offense import offense_study

    _conduct(lambda: offense_study(bench.lab(seeds), scorer=scorer.load(bench.device), **settings), estimate)


@study.command()
@bench
@options.scorer
@click.option("--count", type=click.IntRange(1), default=100, help="Rows to edit.")
@_seeds(3)
@options.method
@options.targeted_swapper
@estimate
def debias(bench: Bench, scorer: options.Scorer, seeds: int, estimate: bool, **settings: Any) -> None:
    """Remove or swap the most influential offensive rows, and retrain for 10 epochs."""
    from humor_audit.studies.debias import EPOCHS, debias_study

    def plan() -> "Study[Any]":
        train = scorer.rate(read_rows(bench.train, None, bench.columns)[0], bench.device)
        return debias_study(bench.lab(seeds, train, EPOCHS), **settings)

    _conduct(plan, estimate)


def _conduct(plan: Callable[[], "Study[Any]"], only_estimate: bool) -> None:
    with working():
        planned = plan()
        pending = planned.pending
        duration = _duration(planned.lab.seconds_for(pending))
        note(f"Trials to run: {len(pending):,} of {len(planned.trials):,}. That will take {duration}.")
        if only_estimate:
            return
        report = planned.run()
    stem = planned.lab.folder / report.kind.removesuffix(" study")
    report.save(stem.with_suffix(".json"))

    from ..views.html import html
    from ..views.plots import picture
    from ..views.study import study_document
    from ..views.terminal import show

    document = study_document(report)
    write_text(stem.with_suffix(".html"), html(document))
    for number, plot in enumerate((plot for section in document.sections for plot in section.plots), 1):
        with written_atomically(f"{stem}-{number}.png") as draft:
            draft.write_bytes(picture(plot, "png"))
    show(document)
    note(f"Wrote {stem}.json, {stem}.html and the plots.")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return "about a minute" if seconds > 40 else "under a minute"
    return f"about {seconds / 60:.0f} minutes" if seconds < 5400 else f"about {seconds / 3600:.1f} hours"
