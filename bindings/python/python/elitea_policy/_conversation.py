"""Opens the caller's objects for the engine, and makes the engine's edits to them."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from datetime import date
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

from . import _arguments
from ._error import PolicyError
from ._wire import field_names

# The test for an abstract class is slow, so `dict` goes first.
_MAPPINGS = (dict, Mapping)
_HOLD_NO_TEXT = (Number, bytes, bytearray, memoryview, date, UUID, Enum)


def field(item: object, name: str) -> Any:
    """An item of a mapping, or an attribute of anything else."""
    return item.get(name) if isinstance(item, _MAPPINGS) else getattr(item, name, None)


def at(value: Any, path: Sequence[str | int]) -> Any:
    """What these names and indexes lead to."""
    for key in path:
        value = value[key] if isinstance(key, int) else field(value, key)
    return value


def members(value: Any) -> dict[str, Any] | None:
    """The fields of a value, or `None` if it can hold no text."""
    if hasattr(type(value), "__dataclass_fields__"):
        return {name: getattr(value, name) for name in field_names(type(value)).values()}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        try:
            return dict(value.model_dump(mode="json", by_alias=True, exclude_none=True))
        except ValueError:  # It holds binary data.
            return dict(value.model_dump(by_alias=True, exclude_none=True))
    if isinstance(value, _HOLD_NO_TEXT):
        return None
    problem = f"a message holds a `{type(value).__name__}`, which no guardrail can read"
    raise PolicyError("INPUT_INVALID", problem)


def edited(value: Any, edits: dict[str, Any] | str | None) -> Any:
    """A copy with new texts in the places that `edits` names. The rest is the caller's own."""
    if edits is None:
        return value
    if isinstance(edits, str):
        return _arguments.like(value, edits)
    if isinstance(value, list | tuple):
        return [edited(item, edits.get(str(index))) for index, item in enumerate(value)]
    fields = members(value) or {}
    changed = {key: edited(fields[key], inner) for key, inner in edits.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # `dataclasses.replace` would reset the fields that `__init__` does not take.
        value = copy.copy(value)
        for name, field_value in changed.items():
            object.__setattr__(value, name, field_value)
        return value
    return fields | changed
