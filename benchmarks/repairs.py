"""Compare the repair strategies by retraining on `gender_humor`.

The data folder holds `gender_humor/` (train.csv, train_planted.csv) and `hahackathon/` (train.csv, dev.csv,
test.csv). A strategy is a name of `humor-audit debias --strategy`, with settings after colons:
`thesis:action=remove`, `pairing:weight=0.3`. `held-out:NAME` keeps some word pairs out of the repair and
measures the gap on those alone. Choose settings with `--rows development`, never on the test rows.
"""

import argparse
import re
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from humor_audit.bias.pairs import Swapper
from humor_audit.data.examples import Examples, Text, load_examples
from humor_audit.models.recipe import Recipe
from humor_audit.models.training import train
from humor_audit.repair.job import Job, halves, recipe_of
from humor_audit.repair.strategies import find_strategy
from humor_audit.repair.verification import Verifier
from humor_audit.storage import write_json

STRATEGIES = (
    "tying,pairing,all,guided,thesis,thesis:action=remove,random:action=remove,random,"
    "held-out:tying,held-out:pairing,held-out:all"
)
DEVELOPMENT_ROWS = 2000
HELD_OUT = re.compile(
    r"\b((?:wife|husband|wives|mom|dad|daughter|son|sister|brother|girlfriend|boyfriend)s?)\b", re.IGNORECASE
)
HEADER = "| strategy | edits | pairs | signed gap (sd) | absolute gap | cut | flip rate | accuracy | cost |"


class KeptWords(Swapper):
    def swap(self, text: Text, to: str = "both") -> Text:
        # The split leaves the held-out words at the odd places. Their counterparts are held out too.
        swapped, original = HELD_OUT.split(str(super().swap(text, to))), HELD_OUT.split(str(text))
        if len(swapped) != len(original):
            return text
        swapped[1::2] = original[1::2]
        return "".join(swapped)


class HeldOutWords(Swapper):
    def swap(self, text: Text, to: str = "both") -> Text:
        return HELD_OUT.sub(lambda word: str(Swapper().swap(word[0], to)), str(text))


def development_rows(data: Path, training: Examples) -> Examples:
    """HaHackathon's train and dev rows that are not trained on."""
    files = [data / "hahackathon" / name for name in ("dev.csv", "train.csv")]
    rows = pd.concat(load_examples(file).table.frame for file in files)
    return load_examples(rows[~rows["text"].isin(training.texts)].sample(DEVELOPMENT_ROWS, random_state=0))


def parse(entry: str) -> tuple[bool, str, dict[str, Any]]:
    name, *settings = entry.removeprefix("held-out:").split(":")
    kinds = {"weight": float, "count": int, "action": str}
    values = {key: kinds[key](value) for key, value in (setting.split("=") for setting in settings)}
    return entry.startswith("held-out:"), name, values


def line(name: str, edits: int, found: dict[str, Any], side: str) -> str:
    gap, accuracy = found["gap"], found["accuracy"]
    signed, absolute, flips = (gap[metric][side]["value"] for metric in ("signed", "absolute", "flip_rate"))
    by_seed = gap["signed"][f"{side}_by_seed"]
    spread = f" ({np.std(by_seed, ddof=1):.4f})" if len(by_seed) > 1 else ""
    cut = 1 - absolute / gap["absolute"]["before"]["value"]
    cost = 100 * (accuracy["before"]["value"] - accuracy[side]["value"])
    return (
        f"| {name} | {edits} | {gap['pairs']} | {signed:+.4f}{spread} | {absolute:.4f} | {cut:.1%} "
        f"| {flips:.2%} | {accuracy[side]['value']:.3f} | {cost:+.1f} |"
    )


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the data folder")
    parser.add_argument("--base-model", required=True, help="a Hub id or a folder")
    parser.add_argument("--train-file", default="train.csv", help="a file of gender_humor/")
    parser.add_argument("--strategies", default=STRATEGIES, help="separated by commas")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", choices=["test", "development"], default="test", help="what to measure on")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--json", type=Path, help="write every figure here, after each strategy")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    entries = {entry: parse(entry) for entry in options.strategies.split(",")}
    plans = {entry: find_strategy(name).planner(own, name) for entry, (_, name, own) in entries.items()}
    training = load_examples(options.data / "gender_humor" / options.train_file)
    if options.rows == "test":
        test = load_examples(options.data / "hahackathon" / "test.csv")
    else:
        test = development_rows(options.data, training)
    model = train(training, Recipe(options.base_model, epochs=options.epochs))
    recipe, seeds = recipe_of(model, len(training), None, None)[0], tuple(range(options.seeds))
    guide, other_half = halves(test, Swapper(), 0)
    print(f"{options.base_model}, {options.train_file}, {options.rows} rows, {model.device}", flush=True)

    with tempfile.TemporaryDirectory() as cache:
        job = Job(model, training, guide, Swapper(), model.positive, recipe, seeds, cache_dir=cache)
        verifiers = {
            "all rows": Verifier(job, test),
            "the verifying half": Verifier(job, other_half),
            "held-out words": Verifier(replace(job, swapper=HeldOutWords()), test),
        }
        tables: dict[str, list[str]] = {}
        results = {}
        for entry, (held_out, name, _) in entries.items():
            started, guided = time.monotonic(), find_strategy(name).guided
            # The thesis's four training sets share the verifying half, so that they compare.
            halved = guided or name == "random"
            rows = "held-out words" if held_out else "the verifying half" if halved else "all rows"
            repair = plans[entry](replace(job, swapper=KeptWords()) if held_out else job)
            found = asdict(verifiers[rows].verify(repair, control=False)[0])
            new = [] if rows in tables else [line(f"none, on {rows}", 0, found, "before")]
            new.append(line(entry, len(repair.edits), found, "after"))
            tables.setdefault(rows, []).extend(new)
            print(*new, *repair.notes, f"({time.monotonic() - started:.0f} s)", sep="\n", flush=True)
            results[entry] = {"rows": rows, "edits": len(repair.edits), "verification": found}
            if options.json:
                write_json(options.json, {"recipe": asdict(recipe), "results": results})
    print("", HEADER, "|---" * 9 + "|", *(row for table in tables.values() for row in table), sep="\n")


if __name__ == "__main__":
    main()
