"""How influence grows with the training rows: time, peak memory, index size, and the time of one more query.

The first rows of TABLE are indexed, and its last rows are the queries. Only the sizes matter here, so the
model need not have been trained on them.
"""

import argparse
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def measure(options: argparse.Namespace, rows: int) -> str:
    from humor_audit import Tracer, load_classifier, load_examples
    from humor_audit.storage import cache_size

    examples = load_examples(options.table)
    train = examples.take(range(rows))
    texts = examples.texts[-options.queries :]
    classifier = load_classifier(options.model, base_model=options.base_model, device="cpu")
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        tracer = Tracer(classifier, train, cache_dir=cache)
        tracer.support(texts, ["1"] * len(texts))
        whole, singles = time.perf_counter() - started, []
        for text in texts[:5]:
            started = time.perf_counter()
            tracer.support([text], ["1"])
            singles.append(time.perf_counter() - started)
        size = cache_size(cache) / rows / 1000
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return f"| {rows:,} | {whole:.1f} | {peak:.1f} | {size:.1f} | {statistics.median(singles):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-model")
    parser.add_argument("--rows", default="4000,40000", help="separated by commas")
    parser.add_argument("--queries", type=int, default=100)
    options = parser.parse_args()
    print(
        "| rows | seconds | peak GB | index, KB a row | one more query, seconds |", "|---" * 5 + "|", sep="\n"
    )
    for rows in options.rows.split(","):
        # A process each, so that peak memory is that size's own.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(pool.submit(measure, options, int(rows)).result(), flush=True)


if __name__ == "__main__":
    main()
