"""How a model is trained, and the record of that in its folder."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from humor_audit.errors import InputError
from humor_audit.storage import read_json, write_json

RECIPE_FILE = "humor_audit.json"
RECIPE_SCHEMA = 1
DEFAULT_BASE_MODEL = "google-bert/bert-base-uncased"


@dataclass(frozen=True)
class Recipe:
    """AdamW with 10% warm-up and linear decay. `epochs` and `lr` left as None are chosen to suit the job."""

    base_model: str = DEFAULT_BASE_MODEL
    method: Literal["finetune", "prompt"] = "finetune"
    epochs: int | None = None
    lr: float | None = None
    batch_size: int = 32
    seed: int = 0
    shots: int | None = None
    """Train on this many rows of each class, drawn by `seed`."""
    template: str = "{text}. That is {mask}."
    answers: tuple[str, ...] = ("normal", "funny")
    """For prompting: the word that stands for each class, in the order of the classes."""

    def __post_init__(self) -> None:
        for name in ("epochs", "lr", "batch_size", "shots"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be above 0, not {value}.")
        if self.method not in ("finetune", "prompt"):
            raise InputError(f"The training method is 'finetune' or 'prompt', not {self.method!r}.")

    def settled(self, rows: int, width: int) -> "Recipe":
        """Fill in what was left open: narrow models need larger steps, and small sets more epochs."""
        lr = 3e-4 if width <= 256 else 1e-4 if width <= 512 else 3e-5 if width <= 768 else 2e-5
        epochs = min(max(3, math.ceil(100 / math.ceil(rows / self.batch_size))), 20)
        return replace(self, epochs=self.epochs or epochs, lr=self.lr or lr)

    def save(self, folder: Path) -> None:
        write_json(folder / RECIPE_FILE, {"schema": RECIPE_SCHEMA, "recipe": asdict(self)})

    @staticmethod
    def load(path: Path) -> "Recipe":
        try:
            fields = read_json(path, RECIPE_SCHEMA)["recipe"]
            return Recipe(**fields | {"answers": tuple(fields["answers"])})
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{path} is not a whole recipe ({error}). Restore it, or train again."
            ) from error
