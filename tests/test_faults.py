"""A kill, Ctrl+C or a full disk loses no input, and leaves nothing that a later run takes for complete."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import torch
from conftest import TINY

from humor_audit.storage import written_atomically


@pytest.fixture
def commands(model_dir, test_file, tmp_path, monkeypatch):
    """Each writes `out`, in a working directory that holds only its input."""
    shutil.copy(test_file, tmp_path / "rows.csv")
    monkeypatch.chdir(tmp_path)
    rows = ["--train", "rows.csv", "--test", "rows.csv"]
    audit = ["--model", model_dir, *rows]
    return {
        "train": ["train", "--base-model", TINY, *rows, "--epochs", "1", "--out", "out"],
        "debias": ["debias", *audit, "--epochs", "1", "--seeds", "1", "--out", "out"],
        "influence": ["influence", *audit, "--out", "out"],
        "report": ["report", *audit, "--html", "out"],
    }


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", ["train", "debias", "influence", "report"])
def test_a_full_disk_is_named_and_leaves_no_output(run, commands, tmp_path, name):
    before = files_in(tmp_path)
    with full_disk():
        assert "could not be written" in run(*commands[name], status=4).stderr
    assert files_in(tmp_path) == before


@pytest.fixture
def foreground():
    """A shell's background jobs inherit an ignored Ctrl+C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("foreground")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", ["train", "debias"])
def test_an_interrupted_training_leaves_nothing(run, commands, tmp_path, monkeypatch, name, stop):
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *_, **__: signal.raise_signal(stop))
    assert "Interrupted" in run(*commands[name], status=4).stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "rows.csv"]


@pytest.mark.parametrize(
    ("name", "moment"),
    [("debias", "torch.nn.utils.clip_grad_norm_"), ("train", "humor_audit.models.recipe.Recipe.save")],
)
def test_the_same_command_runs_after_a_kill(run, commands, tmp_path, name, moment):
    script = (
        "import signal, torch, humor_audit.models.recipe, humor_audit_cli.main\n"
        f"{moment} = lambda *_, **__: signal.raise_signal(signal.SIGKILL)\n"
        "humor_audit_cli.main.main()"
    )
    assert subprocess.run([sys.executable, "-c", script, *commands[name]]).returncode == -signal.SIGKILL
    assert not (tmp_path / "out").exists()
    run(*commands[name], status=None)
    assert {"model.safetensors", "humor_audit.json"} <= set(files_in(tmp_path / "out"))


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (target := tmp_path / "report.json").write_text("old")
    with pytest.raises(KeyboardInterrupt), written_atomically(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old" and list(tmp_path.iterdir()) == [target]


def test_a_mount_point_is_refused_before_the_training(run, commands, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path / "out")
    assert "mount point" in run(*commands["train"], status=2).stderr
