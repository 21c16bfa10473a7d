"""Time, peak memory and agreement with retraining, for humor-audit beside its peers, on the CPU.

CASE is a JSON file with `base_model`, `label`, and the `train` and `test` files relative to it. An .npz of
the same name holds real retraining: `kept` [subsets, training rows] and `margins` [subsets, test rows].
The peers are installed apart: pip install --no-deps -r benchmarks/peers.txt
"""

import argparse
import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr


def measure(name: str, case_file: Path, model: str, base_model: str | None) -> tuple[Any, float, float]:
    from contenders import CONTENDERS, Case

    from humor_audit import Columns, load_classifier, load_examples

    spec = json.loads(case_file.read_text())
    train, test = (
        load_examples(case_file.parent / spec[part], Columns(label=spec["label"]))
        for part in ("train", "test")
    )
    classifier = load_classifier(model, base_model=base_model or spec["base_model"], device="cpu")
    started = time.perf_counter()
    scores = CONTENDERS[name](Case(classifier, train, test))
    return (
        scores,
        time.perf_counter() - started,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    )


def datamodeling_scores(scores: Any, truth: Any) -> Any:
    """For each test row, the rank correlation between predicted and retrained margins."""
    predicted = truth["kept"] @ scores.astype(np.float64).T
    return np.nan_to_num(
        [spearmanr(*pair).statistic for pair in zip(predicted.T, truth["margins"].T, strict=True)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("--model", required=True, help="the case's model, trained on all its rows")
    parser.add_argument(
        "--base-model", help="for a model of another base than the case's: time it, without LDS"
    )
    parser.add_argument(
        "--methods", default="midpoint,midpoint-float32,final,dattri,kronfluence,captum,tfidf"
    )
    options = parser.parse_args()
    print(
        "| method | seconds | time ratio | peak GB | LDS | even rows | odd rows |", "|---" * 7 + "|", sep="\n"
    )
    first = None
    for name in options.methods.split(","):
        # A process each, so that peak memory is the method's own.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            scores, seconds, peak = pool.submit(
                measure, name, options.case, options.model, options.base_model
            ).result()
        first = first or seconds
        agreement = "| |"
        if not options.base_model:
            by_row = datamodeling_scores(scores, np.load(options.case.with_suffix(".npz")))
            agreement = " | ".join(f"{part.mean():.3f}" for part in (by_row, by_row[::2], by_row[1::2]))
        print(f"| {name} | {seconds:.1f} | {seconds / first:.1f} | {peak:.1f} | {agreement} |", flush=True)


if __name__ == "__main__":
    main()
