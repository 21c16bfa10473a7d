"""Tensors cached on disk in shards, in a folder that is named by a hash of all that went into them.

Each shard is written whole or not at all and carries a checksum, so a killed run resumes, two runs can
share a cache, and a damaged shard is made again.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from humor_audit import processes
from humor_audit.data.examples import Integers
from humor_audit.models.batching import Row
from humor_audit.progress import track
from humor_audit.storage import written_atomically

INDEX_VERSION = 1

Record = TypeVar("Record")
"""A dataclass of tensors."""


def fingerprint(tensors: dict[str, Tensor], *more: object) -> str:
    digest = xxhash.xxh3_128(repr(more).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tuple(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def model_fingerprint(model: nn.Module) -> str:
    """Covers the weights, the architecture, and plain settings such as a prompt's answer words."""
    settings = [
        (name, value.to_diff_dict() if name == "config" and hasattr(value, "to_diff_dict") else value)
        for module in model.modules()
        for name, value in vars(module).items()
        if name in ("config", "answer_ids") or (isinstance(value, int | float) and name[0] != "_")
    ]
    tensors = dict([*model.named_parameters(), *model.named_buffers()])
    return fingerprint(tensors, repr(model), settings, torch.__version__, transformers.__version__)


def row_hashes(rows: Sequence[Row], classes: Integers) -> Integers:
    def content(row: Row) -> bytes:
        named = sorted(row.items())
        return b"".join(f"{name}{part.dtype}{part.shape}".encode() + part.tobytes() for name, part in named)

    pairs = zip(rows, classes, strict=True)
    return np.array([xxhash.xxh3_64_intdigest(content(row), int(label)) for row, label in pairs], np.uint64)


class Shelf:
    """Without a `cache`, nothing is kept."""

    def __init__(self, cache: Path | None, hashes: Integers, *depends_on: object) -> None:
        key = fingerprint({}, xxhash.xxh3_128_hexdigest(hashes.tobytes()), *depends_on)
        self._folder = cache / f"v{INDEX_VERSION}-{key}" if cache else None

    def obtain(
        self, kind: type[Record], count: int, make: Callable[[int], Record], description: str
    ) -> list[Record]:
        """Read what the cache has. Processes share out the rest, and need no common disk."""
        found = [self._read(kind, number) for number in range(count)]
        lacking = processes.gather({number for number, record in enumerate(found) if record is None})
        missing, team = sorted(set().union(*lacking)), processes.count()
        for start in track(range(0, len(missing), team), description):
            numbers = missing[start : start + team]
            own = make(numbers[processes.rank()]) if processes.rank() < len(numbers) else None
            for number, record in zip(numbers, processes.gather(own), strict=False):
                assert record is not None
                self._write(record, number)
                found[number] = self._read(kind, number) or record
        return [record for record in found if record is not None]

    def _path(self, kind: type, number: int) -> Path | None:
        return self._folder and self._folder / f"{kind.__name__.lower()}-{number}.safetensors"

    def _write(self, record: Any, number: int) -> None:
        if path := self._path(type(record), number):
            with written_atomically(path) as draft:
                draft.write_bytes(save(vars(record), {"checksum": fingerprint(vars(record), path.name)}))

    def _read(self, kind: type[Record], number: int) -> Record | None:
        """The record, mapped from its file; None if that is absent or damaged."""
        if (path := self._path(kind, number)) is None:
            return None
        try:
            with safe_open(path, "pt") as file:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                whole = file.metadata() == {"checksum": fingerprint(tensors, path.name)}
        except (OSError, SafetensorError):
            return None
        return kind(**tensors) if whole else None
