"""The index on disk: reused, resumed, repaired, never stale, and the same from two processes."""

import copy
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from checkpoints import save_checkpoint

from humor_audit import Tracer, load_classifier, load_examples
from humor_audit.influence import index, shelf
from humor_audit.influence.sketch import Sketcher


@pytest.fixture(scope="module")
def examples(train_file):
    return load_examples(train_file).take(range(48))


@pytest.fixture
def sketched(monkeypatch):
    """The size of each shard or query that was computed, with three shards to the index."""
    sizes, sketch = [], Sketcher.sketch
    monkeypatch.setattr(index, "SHARD_ROWS", 16)
    monkeypatch.setattr(
        Sketcher, "sketch", lambda self, rows, *more: sizes.append(len(rows)) or sketch(self, rows, *more)
    )
    return sizes


def scores(classifier, examples, cache, **options):
    return Tracer(classifier, examples, cache_dir=cache, **options).support(["She left."], ["1"])


def test_a_cached_index_gives_the_same_scores(classifier, examples, tmp_path, sketched):
    assert (scores(classifier, examples, tmp_path) == scores(classifier, examples, tmp_path)).all()
    assert sketched == [16, 16, 16, 1, 1]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]]
)
def test_a_damaged_shard_alone_is_rebuilt(classifier, examples, tmp_path, sketched, damage):
    expected = scores(classifier, examples, tmp_path)
    shard = next(tmp_path.rglob("sketches-1.safetensors"))
    shard.write_bytes(damage(shard.read_bytes()))
    assert (scores(classifier, examples, tmp_path) == expected).all()
    assert sketched[4:] == [16, 1]


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_index_resumes(classifier, examples, tmp_path, sketched, monkeypatch, fault):
    save = shelf.save

    def failing(*arguments):
        if len(sketched) == 3:
            raise fault
        return save(*arguments)

    monkeypatch.setattr(shelf, "save", failing)
    with pytest.raises(type(fault)):
        scores(classifier, examples, tmp_path)
    resumed = scores(classifier, examples, tmp_path)
    assert sketched[3:] == [16, 1]
    assert (resumed == scores(classifier, examples, tmp_path / "fresh")).all()


def test_any_change_makes_a_new_index(classifier, examples, tmp_path):
    retrained = copy.deepcopy(classifier)
    with torch.no_grad():
        retrained.network.classifier.bias[0] += 0.1
    relabelled = replace(examples, labels=[str(1 - int(examples.labels[0])), *examples.labels[1:]])
    reworded = replace(examples, texts=["Other words.", *examples.texts[1:]])
    for model, rows in [
        (classifier, examples),
        (retrained, examples),
        (classifier, relabelled),
        (classifier, reworded),
    ]:
        scores(model, rows, tmp_path)
    scores(classifier, examples, tmp_path, method="final")
    assert len(list(tmp_path.rglob("sketches-0.safetensors"))) == 5


def test_two_runs_can_share_a_cache(classifier, examples, tmp_path):
    tracers = [Tracer(classifier, examples, cache_dir=tmp_path) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda tracer: tracer.support(["She left."], ["1"]), tracers)
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_the_longest_rows_take_at_most_16_kb(classifier, examples, tmp_path):
    words = [word for word in classifier.tokenizer.get_vocab() if word.isalpha() and word.isascii()]
    long = replace(examples.take(range(4)), texts=[" ".join(words[start::20][:600]) for start in range(4)])
    scores(classifier, long, tmp_path)
    assert next(tmp_path.rglob("sketches-0.safetensors")).stat().st_size <= 4 * 16_000


def on_two_processes(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [
        *launch,
        f"--master-port={port}",
        "-m",
        "humor_audit_cli",
        *map(str, arguments),
        "--device=cpu",
    ]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | loopback)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_two_processes_give_the_scores_of_one(run, model_dir, train_file, test_file, tmp_path):
    frame = load_examples(train_file).table.frame
    frame.iloc[np.arange(1100) % len(frame)].to_csv(tmp_path / "train.csv", index=False)
    common = ["influence", "--model", model_dir, "--train", tmp_path / "train.csv", "--test", test_file]
    run(*common, "--out", tmp_path / "one.npy", "--cache-dir", tmp_path / "one", "--device=cpu")
    printed = on_two_processes(*common, "--out", tmp_path / "two.npy", "--cache-dir", tmp_path / "two")
    one, two = np.load(tmp_path / "one.npy"), np.load(tmp_path / "two.npy")
    np.testing.assert_allclose(two, one, atol=1e-3 * np.abs(one).max())
    assert printed.count("Wrote") == 1


def test_two_processes_train_the_model_of_one(run, test_file, tmp_path):
    base = save_checkpoint(tmp_path / "base", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    common = ["train", "--base-model", base, "--train", test_file, "--epochs", 2, "--lr", 3e-3]
    run(*common, "--out", tmp_path / "one", "--device=cpu")
    on_two_processes(*common, "--out", tmp_path / "two")
    texts = load_examples(test_file).texts
    start, one, two = (load_classifier(tmp_path / name).logits(texts) for name in ("base", "one", "two"))
    assert np.abs(two - one).mean() < 0.05 * np.abs(start - one).mean()
