"""The sketches of all training rows, cached on disk in shards.

Each shard is written whole or not at all and carries a checksum, so a killed run resumes, two runs can
share a cache, and a damaged shard is made again. The folder's name is a hash of all that went into it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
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
from humor_audit.influence.calibration import Calibration
from humor_audit.influence.sketch import Sketcher, Sketches
from humor_audit.models.batching import Row, row_length
from humor_audit.progress import track
from humor_audit.storage import written_atomically

INDEX_VERSION = 1
SHARD_ROWS = 512
CALIBRATION_ROWS, CALIBRATION_TOKENS = 32, 1024

Record = TypeVar("Record", Sketches, Calibration)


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


class Index:
    """Rows are kept in an order that their content decides, so their order in the file changes nothing."""

    def __init__(
        self, sketcher: Sketcher, rows: Sequence[Row], classes: Integers, cache: Path | None, model_key: str
    ) -> None:
        hashes = np.array(
            [_row_hash(row, label) for row, label in zip(rows, classes, strict=True)], np.uint64
        )
        self.order = np.lexsort((hashes, -np.array([row_length(row) for row in rows])))
        """For each place in the index, the position of its row."""
        taps = sketcher.taps
        shape = (len(taps.layers), taps.ranks, taps.word_basis.shape, SHARD_ROWS)
        content = xxhash.xxh3_128_hexdigest(np.sort(hashes).tobytes())
        key = fingerprint({}, model_key, content, shape, sketcher.precision, taps.replica.device.type)
        self._folder = cache / f"v{INDEX_VERSION}-{key}" if cache else None

        sample = np.argsort(hashes, kind="stable")[:CALIBRATION_ROWS]
        tokens = np.cumsum([row_length(rows[position]) for position in sample])
        sample = sample[: max(4, int(np.searchsorted(tokens, CALIBRATION_TOKENS)))]
        (calibration,) = self._obtain(
            Calibration,
            1,
            lambda _: sketcher.calibrate([rows[position] for position in sample], classes[sample]),
        )
        sketcher.adopt(calibration)

        def make_shard(number: int) -> Sketches:
            positions = self.order[number * SHARD_ROWS : (number + 1) * SHARD_ROWS]
            shard = sketcher.sketch([rows[position] for position in positions], classes[positions])
            return replace(shard, dense=_halved(shard.dense), word_vectors=_halved(shard.word_vectors))

        self.shards = self._obtain(Sketches, -(-len(rows) // SHARD_ROWS), make_shard)

    def _obtain(self, kind: type[Record], count: int, make: Callable[[int], Record]) -> list[Record]:
        """Read what the cache has. Processes share out the rest, and need no common disk."""
        found = [self._read(kind, number) for number in range(count)]
        lacking = processes.gather({number for number, record in enumerate(found) if record is None})
        missing, team = sorted(set().union(*lacking)), processes.count()
        for start in track(range(0, len(missing), team), "Indexing training rows"):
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


def _row_hash(row: Row, label: int) -> int:
    parts = (
        f"{name}{value.dtype}{value.shape}".encode() + value.tobytes() for name, value in sorted(row.items())
    )
    return xxhash.xxh3_64_intdigest(b"".join(parts), seed=int(label))


def _halved(values: Tensor) -> Tensor:
    limit = torch.finfo(torch.float16).max
    return values.clamp(-limit, limit).half()
