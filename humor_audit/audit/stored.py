"""Stored JSON back into the dataclasses that it was written from."""

import math
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from humor_audit.errors import InputError


def restore(kind: Any, value: Any, source: str, field: str = "") -> Any:
    """`value` as a `kind`. Unknown fields are passed over, so that a release can add some within a schema."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if value is None and NoneType in arguments:
            return None
        fitting = (own for own in arguments if (get_origin(own) is tuple) == isinstance(value, list))
        return restore(
            next((own for own in fitting if own is not NoneType), arguments[0]), value, source, field
        )
    if is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        kinds = get_type_hints(kind)
        names = [own.name for own in fields(kind) if own.name in value or own.default is MISSING]
        return kind(
            **{name: restore(kinds[name], value.get(name), source, f"{field}.{name}") for name in names}
        )
    if origin is tuple and isinstance(value, list):
        return tuple(restore(arguments[0], item, source, f"{field}[{at}]") for at, item in enumerate(value))
    if origin is dict and isinstance(value, dict):
        return {key: restore(arguments[1], item, source, f"{field}.{key}") for key, item in value.items()}
    if kind is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if value in arguments if origin is Literal else kind is not float and type(value) is kind:
        return value
    raise InputError(
        f"{source}: the field {field.lstrip('.')} is missing or damaged. Write the report again."
    )
