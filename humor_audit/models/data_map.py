"""Dataset cartography (Swayamdipta et al. 2020): how each training row fared over the epochs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from humor_audit.data.examples import Examples, Floats, Integers, spellings
from humor_audit.errors import InputError
from humor_audit.storage import PathLike, read_json, write_json

DATA_MAP_FILE = "data_map.json"
DATA_MAP_SCHEMA = 1
MEASURES = ("confidence", "variability", "correctness")
REGIONS = ("easy", "ambiguous", "hard")
_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class DataMap:
    """One value of each measure for each training example."""

    fingerprint: str
    """Of the examples. The map holds none of their text."""
    epochs: int
    rows: Integers
    confidence: Floats
    """The mean probability of the row's label."""
    variability: Floats
    """That probability's population standard deviation."""
    correctness: Floats
    """The share of epochs in which the row was predicted right."""

    @staticmethod
    def of(examples: Examples, probability: Floats, right: NDArray[Any]) -> "DataMap":
        """`probability` and `right` are [epochs, examples]."""
        measures = (probability.mean(0), probability.std(0), right.mean(0))
        rounded = (values.astype(float).round(_DECIMALS) for values in measures)
        return DataMap(_fingerprints(examples)[0], len(probability), examples.rows, *rounded)

    @property
    def regions(self) -> list[str]:
        """`ambiguous` is the third that varied most. Of the rest, `hard` was mostly predicted wrong."""
        ambiguous = self.variability > np.quantile(self.variability, 2 / 3)
        return np.select([ambiguous, self.correctness < 0.5], ["ambiguous", "hard"], "easy").tolist()

    def ranked(self, region: str) -> Integers:
        """Every position, the most typical of `region` first."""
        keys = {"easy": -self.confidence, "ambiguous": -self.variability, "hard": self.confidence}
        return np.argsort(keys[region], kind="stable")

    def save(self, folder: Path) -> None:
        columns = {"row": self.rows.tolist()} | {name: getattr(self, name).tolist() for name in MEASURES}
        content = {"fingerprint": self.fingerprint, "epochs": self.epochs, "columns": columns}
        write_json(folder / DATA_MAP_FILE, {"schema": DATA_MAP_SCHEMA, **content})

    @staticmethod
    def load(path: PathLike) -> "DataMap":
        content = read_json(path, DATA_MAP_SCHEMA)
        try:
            table = np.array([content["columns"][name] for name in ("row", *MEASURES)], float)
            if table.ndim != 2 or not np.isfinite(table).all():
                raise ValueError("a value is missing")
            return DataMap(content["fingerprint"], int(content["epochs"]), table[0].astype(int), *table[1:])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a whole data map. Delete it, or train again.") from error


def stored_map(model: PathLike, examples: Examples) -> DataMap | None:
    """The map in a model's folder, if it has one and that was recorded on exactly these examples."""
    path = Path(model) / DATA_MAP_FILE
    found = DataMap.load(path) if path.is_file() else None
    matches = found and found.fingerprint in _fingerprints(examples) and len(found.rows) == len(examples)
    return found if matches else None


def _fingerprints(examples: Examples) -> list[str]:
    versions = zip(*map(spellings, examples.texts), strict=True)
    contents = (json.dumps([examples.rows.tolist(), texts, examples.labels]) for texts in versions)
    return [xxhash.xxh3_64_hexdigest(content.encode()) for content in contents]
