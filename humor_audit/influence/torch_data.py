"""Data sets, loaders and batches in the shapes that Captum's users have, as rows for the engine."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn
from torch.utils.data import DataLoader

from humor_audit.data.examples import Integers
from humor_audit.errors import InputError
from humor_audit.models.batching import Row

_LABEL_KEYS = ("labels", "label")


def rows_of(data: Any, model: nn.Module) -> tuple[list[Row], Integers]:
    """The rows and classes of a batch (a tuple or a dict), a `DataLoader` or a data set, in their order."""
    if isinstance(data, DataLoader):
        batches = list(data)
    elif isinstance(data, tuple | Mapping) or (isinstance(data, list) and data and torch.is_tensor(data[0])):
        batches = [data]
    else:
        batches = [
            _batch_of_one(item) for item in DataLoader(data, batch_size=None, collate_fn=lambda item: item)
        ]
    parameters = inspect.signature(model.forward).parameters
    rows: list[Row] = []
    labels = []
    for batch in batches:
        inputs, targets = _named_inputs(batch, model, list(parameters))
        if (
            "attention_mask" not in inputs
            and "input_ids" in inputs
            and isinstance(model, transformers.PreTrainedModel)
        ):
            inputs["attention_mask"] = (inputs["input_ids"] != model.config.pad_token_id).astype(np.int64)
        rows += [
            _unpadded({name: values[at, ...] for name, values in inputs.items()})
            for at in range(len(targets))
        ]
        labels.append(targets.reshape(len(targets), -1))
    if not rows:
        raise InputError("The data has no rows.")
    classes = np.concatenate(labels)
    if classes.shape[1] != 1 or (classes < 0).any() or (classes % 1).any():
        raise InputError("Each row needs one label, which is the number of its class: 0, 1, 2 and so on.")
    return rows, classes[:, 0].astype(np.int64)


def _batch_of_one(item: Any) -> Any:
    if isinstance(item, Mapping):
        return {name: _array(value)[None] for name, value in item.items()}
    return tuple(_array(value)[None] for value in item)


def _array(value: Any) -> Any:
    if torch.is_tensor(value):
        return (value.float() if value.dtype == torch.bfloat16 else value).detach().cpu().numpy()
    return np.asarray(value)


def _named_inputs(batch: Any, model: nn.Module, parameters: list[str]) -> tuple[Row, Any]:
    if isinstance(batch, Mapping):
        label = next((key for key in _LABEL_KEYS if key in batch), None)
        if label is None:
            raise InputError(f"A dict batch needs its labels under {' or '.join(map(repr, _LABEL_KEYS))}.")
        # A tokenised data set usually still has its text and id columns, which the model does not take.
        names = [
            name for name in batch if name != label and name in (*parameters, "input_ids", "attention_mask")
        ]
        return {name: _array(batch[name]) for name in names}, _array(batch[label])
    *values, labels = map(_array, batch)
    # By name, a transformer's padding can be found and dropped. Any other module gets positions.
    names = (
        parameters
        if isinstance(model, transformers.PreTrainedModel)
        else [str(at) for at in range(len(values))]
    )
    return dict(zip(names, values, strict=False)), labels


def _unpadded(row: Row) -> Row:
    if "attention_mask" not in row:
        return row
    real = row["attention_mask"].astype(bool)
    return {name: value[real] if value.shape[:1] == real.shape else value for name, value in row.items()}
