"""Options that several commands share. A group of options reaches its command as one object."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from humor_audit.data.columns import Columns
from humor_audit.data.targets import GENDER, TARGETS, load_target

if TYPE_CHECKING:
    from humor_audit.bias.pairs import Swapper
    from humor_audit.data.examples import Examples
    from humor_audit.models.classifier import Classifier

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

OUTPUT_PATH = click.Path(path_type=Path)
TABLE_HELP = "CSV, TSV, JSON Lines, Parquet, xlsx or a Hub data set."


class CommaList(click.ParamType[tuple[str, ...]]):
    name = "a,b"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, ...]:
        return tuple(str(item).strip() for item in (value.split(",") if isinstance(value, str) else value))


def bundle(name: str, build: Callable[..., Any], **options: Decorator) -> Decorator:
    """Add `options` to a command, and pass it `build(*their values)` as the argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**values: Any) -> Any:
            built = build(*(values.pop(option) for option in options))
            return command(**values, **{name: built})

        decorated: Command = bundled
        for option in reversed(options.values()):
            decorated = option(decorated)
        return decorated

    return decorate


model = click.option("--model", required=True, metavar="MODEL", help="A model folder or Hub id.")
test = click.option("--test", required=True, metavar="TABLE", help=f"Held-out rows: {TABLE_HELP}")
train = click.option("--train", required=True, metavar="TABLE", help=f"Training rows: {TABLE_HELP}")
optional_train = click.option("--train", metavar="TABLE", help="The rows that the model was trained on.")
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seed of every random choice."
)
epochs = click.option("--epochs", type=click.IntRange(1), help="Passes over the training rows.")
lr = click.option("--lr", type=click.FloatRange(0, min_open=True), help="Peak learning rate.")
device = click.option(
    "--device", metavar="NAME", help="cpu, cuda, cuda:1 or mps.  [default: the best there is]"
)
cache_dir = click.option("--cache-dir", type=OUTPUT_PATH, help="Where influence indexes are kept.")
top = click.option("--top", type=click.IntRange(1), default=10, help="Rows to list.")
json_path = click.option("--json", "json_path", type=OUTPUT_PATH, help="Also write the result as JSON.")
names = click.option("--names", is_flag=True, help="Swap first names too.")
method = click.option(
    "--method",
    type=click.Choice(["midpoint", "final", "lissa"]),
    help="Influence method.  [default: midpoint, or final where the base model is unknown]",
)

columns = bundle(
    "columns",
    Columns,
    text_column=click.option("--text-column", metavar="NAME", help="Needed unless it is `text`."),
    pair_column=click.option("--pair-column", metavar="NAME", help="The second text of a pair."),
    label_column=click.option("--label-column", metavar="NAME", help="Needed unless `label` or `is_humor`."),
    offense_column=click.option("--offense-column", metavar="NAME", help="Ratings of the training rows."),
)


@dataclass(frozen=True)
class Loader:
    """Opens models as the options say."""

    base_model: str | None
    labels: tuple[str, ...] | None
    positive_label: str | None
    device: str | None

    def __call__(self, model: str) -> "Classifier":
        from humor_audit.models.loading import load_classifier

        return load_classifier(model, **vars(self))


loader = bundle(
    "load",
    Loader,
    base_model=click.option("--base-model", metavar="MODEL", help="What the model was fine-tuned from."),
    labels=click.option(
        "--labels", type=CommaList(), help="The data's labels, in the model's order of classes."
    ),
    positive_label=click.option("--positive-label", metavar="LABEL", help="The class to audit."),
    device=device,
)


def build_swapper(
    names: bool, labels: tuple[str, ...] | None, target: str = GENDER, between: tuple[str, ...] | None = None
) -> "Swapper":
    from humor_audit.bias.pairs import Swapper

    chosen = load_target(target)
    return Swapper(names, labels or (), chosen.between(between) if between else chosen)


TARGET_HELP = f"{', '.join(TARGETS)}, or a word-list file."
target = click.option("--target", default=GENDER, metavar="NAME", help=TARGET_HELP)
between = click.option("--between", type=CommaList(), help="Swap only these two of the target's groups.")
swap_labels = click.option("--swap-labels", type=CommaList(), help="Swap only rows with these labels.")
swapper = bundle("swapper", build_swapper, names=names, swap_labels=swap_labels)
targeted_swapper = bundle(
    "swapper", build_swapper, names=names, swap_labels=swap_labels, target=target, between=between
)


@dataclass(frozen=True)
class Scorer:
    """Rates training rows as the options say."""

    model: str | None
    label: str | None

    def __post_init__(self) -> None:
        if self.label and not self.model:
            raise click.UsageError("--scorer-label needs --scorer.")

    def load(self, device: str | None) -> "Classifier | None":
        from humor_audit.bias.scorer import load_scorer

        return load_scorer(self.model, self.label, device) if self.model else None

    def rate(self, train: "Examples | None", device: str | None) -> Any:
        """The rows with the scorer's ratings, or without a scorer `train` itself."""
        from humor_audit.bias.scorer import scored

        if self.model is None:
            return train
        if train is None:
            raise click.UsageError("--scorer rates the training rows, so it needs --train.")
        return scored(train, self.model, label=self.label, device=device)


scorer = bundle(
    "scorer",
    Scorer,
    scorer=click.option("--scorer", metavar="MODEL", help="A sexism or toxicity classifier, to rate rows."),
    scorer_label=click.option("--scorer-label", metavar="LABEL", help="The scorer's offensive class."),
)
