"""Time LIT's influence requests over real HTTP, and check that requests at once get their own answers."""

import argparse
import http.client
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import numpy as np

from humor_audit.data.examples import Text, load_examples
from humor_audit.influence.tracer import Tracer
from humor_audit.models.loading import load_classifier
from lit_plugin.app import build_app
from lit_plugin.dataset import text_fields
from lit_plugin.server import HOST, Server

REQUESTS = 20


def ask(port: int, model: str, text: Text) -> tuple[float, list[int], list[float]]:
    """Seconds, rows and z-scores for the panel's default request. The text has no id, so no cache has it."""
    query = urlencode({"model": model, "dataset_name": "test", "generator": "Influence"})
    example = {"id": "", "data": {**text_fields(text), "_id": ""}, "meta": {}}
    started = time.perf_counter()
    connection = http.client.HTTPConnection(HOST, port)
    connection.request("POST", f"/get_generated?{query}", json.dumps({"inputs": [example]}))
    rows = [row["data"] for row in json.load(connection.getresponse())[0]]
    return time.perf_counter() - started, [row["train row"] for row in rows], [row["z"] for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--train", "--test"):
        parser.add_argument(name, required=True)
    parser.add_argument("--base-model")
    parser.add_argument("--cache-dir")
    options = parser.parse_args()

    classifier = load_classifier(options.model, base_model=options.base_model)
    test = load_examples(options.test, split="test")
    test = test.take(np.random.default_rng(0).permutation(len(test))[: 3 * REQUESTS])
    served, timed, together = (
        test.take(range(REQUESTS)),
        *np.split(np.arange(REQUESTS, len(test)), [REQUESTS]),
    )
    app = build_app(classifier, served, options.train, cache_dir=options.cache_dir)
    with Server().start(app) as server, ThreadPoolExecutor(REQUESTS) as pool:
        name, texts = app.model_names[0], test.take(together).texts
        seconds = [ask(server.port, name, text)[0] for text in test.take(timed).texts]
        answers = list(pool.map(lambda text: ask(server.port, name, text), texts))
    print(
        f"{len(seconds)} new texts: median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s"
    )

    tracer, right = Tracer(classifier, options.train, cache_dir=options.cache_dir), 0
    for text, (_, rows, z) in zip(texts, answers, strict=True):
        predicted = classifier.classes[classifier.logits([text]).argmax()]
        expected = tracer.top_rows(tracer.support([text], [predicted])[0], 10)
        right += rows == [row.row for row in expected] and np.allclose(z, [row.z for row in expected])
    slowest = max(answer[0] for answer in answers)
    print(f"{len(texts)} at once: {right} match the library's rows and scores; the last took {slowest:.2f} s")
    raise SystemExit(int(right < len(texts)))


if __name__ == "__main__":
    main()
