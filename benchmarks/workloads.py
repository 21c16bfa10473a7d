"""Time each command, library call and LIT action on some rows of TABLE, and on ten times as many.

TABLE needs texts, two labels, and 12.5 times --rows. Each job runs in its own process on one thread, and is
timed in CPU seconds, so a busy machine changes little. Needs Linux and the `lit` extra.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd

import humor_audit as ha

TEXT = "My aunt told her dentist a joke about a ladder."
ROWS = "--train train.csv --test test.csv"
STUDY = f"--base-model {{base}} {ROWS} --epochs 1 --seeds 1"
# The first two make the model and its index, which the later jobs find.
COMMANDS = {
    "train": f"train --base-model {{base}} {ROWS} --epochs 1 --out model",
    "report, no index": f"report --model model {ROWS} --json report.json",
    "report": f"report --model model {ROWS} --html report.html",
    "report --target all": "report --model model --test test.csv --target all",
    "influence": "influence --model model --train train.csv --test queries.csv --out scores.npy",
    "explain": "explain --model model --train train.csv {text}",
    "probe": f"probe --model model {ROWS}",
    "artifacts": f"artifacts --model model {ROWS}",
    "debias": f"debias --model model {ROWS} --seeds 1 --out repaired",
    "debias --dry-run": f"debias --model model {ROWS} --dry-run --out reviewed",
    "swap": "swap",
    "data": "data gender-humor train.csv --out balanced",
    "show": "show report.json",
    "cache": "cache",
    "study few-shot": f"study few-shot {STUDY} --shots 16 --out few-shot",
    "study sanity": f"study sanity {STUDY} --queries 1 --out sanity",
    "study offense": f"study offense {STUDY} --scorer model --shots all --train-by finetune --out offense",
    "study debias": f"study debias {STUDY} --scorer model --out debias",
}
AUDITED = ("model", "test.csv", "train.csv")
CALLS: dict[str, Callable[[], Any]] = {
    "load_examples": lambda: ha.load_examples("train.csv"),
    "swap_gender": lambda: [*map(ha.swap_gender, Path("train.csv").read_text().splitlines())],
    "train": lambda: ha.train("train.csv", ha.load_classifier("model").recipe),
    "report, gated": lambda: ha.gated(ha.report(*AUDITED), ha.Limits(max_gap=0.02)),
    "rank_targets": lambda: ha.rank_targets("model", "test.csv"),
    "scored": lambda: ha.scored("train.csv", "model"),
    "Tracer.score_table": lambda: ha.Tracer("model", "train.csv").score_table(
        ha.load_examples("queries.csv")
    ),
    "Influence.influence": lambda: captum_influence(),
    "explain": lambda: ha.explain("model", TEXT, "train.csv"),
    "probe": lambda: ha.probe(*AUDITED),
    "artifacts": lambda: ha.artifacts("train.csv", "test.csv", model="model"),
    "debias": lambda: ha.debias("model", "train.csv", "test.csv", out="repaired-2", seeds=1),
}
Measured = tuple[str, float, float]
"""A job's name, its CPU seconds, and its process's peak GB."""


def captum_influence() -> Any:
    classifier, rows = ha.load_classifier("model"), ha.load_examples("train.csv")
    encoded = zip(classifier.encode(rows.texts), rows.targets(classifier.classes), strict=True)
    data = [{**row, "labels": label} for row, label in encoded]
    return ha.Influence(classifier.network, data, base_model=classifier.base_model).influence(data[:10], k=5)


def timed(name: str, job: Callable[[], Any]) -> Measured:
    started = time.process_time()
    job()
    return name, time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def command(name: str, base: str) -> Measured:
    arguments = [word.format(base=base, text=TEXT) for word in COMMANDS[name].split()]
    with Path("train.csv").open() as lines, Path("log").open("w") as log:
        program = [sys.executable, "-m", "humor_audit_cli", *arguments]
        _, status, usage = os.wait4(subprocess.Popen(program, stdin=lines, stdout=log, stderr=log).pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
        raise SystemExit(Path("log").read_text())
    return f"`{name}`", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def call(name: str) -> Measured:
    return timed(f"`ha.{name}`", CALLS[name])


def lit_actions() -> list[Measured]:
    from werkzeug.test import Client

    from humor_audit.tokens.names import TITLES
    from lit_plugin.app import build_app

    clients = []
    found = [timed("LIT: start", lambda: clients.append(Client(build_app(*AUDITED))))]

    def post(endpoint: str, inputs: Any = (), config: Any = None, **query: str) -> Any:
        where = {"model": "model", "dataset_name": "test", **query}
        response = clients[0].post(endpoint, query_string=where, json={"inputs": inputs, "config": config})
        assert response.status_code == 200, response.text
        return json.loads(response.text)

    every = [example["id"] for example in post("/get_dataset")]
    new = [{"id": "", "data": {"text": TEXT, "label": "true", "_id": ""}, "meta": {}}]
    projection = {"dataset_name": "test", "model_name": "model", "field_name": "embedding"}
    projection["proj_kw"] = {"n_components": 3}
    actions = {
        "load the table": lambda: (post("/get_dataset"), post("/get_preds", every, requested_types="Scalar")),
        "metrics": lambda: post("/get_metrics", every, metrics="gap,quality"),
        "embeddings": lambda: post("/get_interpretations", every, projection, interpreter="pca"),
        "edit a text": lambda: post("/get_preds", new, requested_types="MulticlassPreds"),
        "swap gender": lambda: post("/get_generated", new, generator="Gender swap"),
        "six salience maps": lambda: [
            post("/get_interpretations", new, interpreter=title) for title in TITLES.values()
        ],
        "training rows": lambda: post("/get_generated", new, generator="Influence"),
        "with key words": lambda: post("/get_generated", new, {"Key words": True}, generator="Influence"),
    }
    return found + [timed(f"LIT: {name}", action) for name, action in actions.items()]


def measure(options: argparse.Namespace, table: pd.DataFrame, rows: int) -> Iterator[Measured]:
    Path(str(rows)).mkdir(exist_ok=True)
    os.chdir(str(rows))
    # The queries stay as many, so that `influence` writes ten times the scores and not a hundred.
    for name, part in {"train": table[:rows], "test": table[-rows // 4 :], "queries": table[-250:]}.items():
        part.to_csv(f"{name}.csv", index=False)
    for name in COMMANDS:
        if re.search(options.only, name) or (name == "train" and not Path("model").exists()):
            yield command(name, options.base_model)
    # torch and the library are imported before the clock starts, and once for all calls.
    context = get_context("forkserver")
    context.set_forkserver_preload(["humor_audit.repair.run", "humor_audit.audit.explain"])

    def apart(job: Callable[..., Any], *arguments: str) -> Any:
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(job, *arguments).result()

    yield from (apart(call, name) for name in CALLS if re.search(options.only, f"ha.{name}"))
    yield from apart(lit_actions) if re.search(options.only, "LIT") else ()
    os.chdir("..")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--base-model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--rows", type=int, default=1000, help="to train on; a quarter as many are test rows")
    parser.add_argument("--only", default=".", help="a pattern for the jobs, such as 'explain|LIT'")
    options = parser.parse_args()
    examples = ha.load_examples(options.table)
    table = pd.DataFrame({"text": examples.texts, "label": examples.labels}).sample(frac=1, random_state=0)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"OMP_NUM_THREADS": "1", "HUMOR_AUDIT_CACHE_DIR": f"{scratch}/cache"}
        usual = list(measure(options, table, options.rows))
        print("| job | seconds | at 10x | ratio | peak GB | at 10x |", "|---" * 6 + "|", sep="\n")
        for (name, short, small), (_, long, large) in zip(
            usual, measure(options, table, 10 * options.rows), strict=True
        ):
            cells = f"{short:.2f} | {long:.2f} | {long / short:.1f} | {small:.1f} | {large:.1f}"
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
