"""Typed values to and from the engine's JSON."""

import functools
import json
import os
import types
import typing
from collections.abc import Callable, KeysView, Mapping, Set
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeVar, cast

from . import _native
from ._error import PolicyError

T = TypeVar("T")

_DEFAULT_POLICY = _native.Policy()


class Record:
    """The base of typed results. A field also reads as `record["name"]`, as it does in JSON."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """The record as JSON values. A time is in RFC 3339."""
        return cast(dict[str, Any], json.loads(encode(self)))

    def keys(self) -> KeysView[str]:
        """The names of the fields, which lets `dict(record)` work."""
        return field_names(type(self)).keys()

    def __contains__(self, field: object) -> bool:
        return field in field_names(type(self))

    def __getitem__(self, field: str) -> Any:
        return getattr(self, field_names(type(self))[field])


def _field_names(record: Any) -> dict[str, str]:
    """The attribute for each JSON key. A key that is a Python keyword gets a trailing `_`."""
    import dataclasses  # It is slow to import, and a program that only decides never needs it.

    return {field.name.removesuffix("_"): field.name for field in dataclasses.fields(record)}


field_names: Callable[[type], dict[str, str]] = functools.cache(_field_names)


def _is_dataclass(annotation: object) -> bool:
    return hasattr(annotation, "__dataclass_fields__")


def call(
    operation: str, on: _native.Policy | _native.Throttle = _DEFAULT_POLICY, /, **request: object
) -> Any:
    """Asks the engine for one of the operations that both bindings share."""
    return json.loads(on._call(operation, encode(given(request))))


def ask(
    answer: type[T],
    operation: str,
    on: _native.Policy | _native.Throttle = _DEFAULT_POLICY,
    /,
    **request: object,
) -> T:
    """`call`, with the type of the answer."""
    return decode(answer, call(operation, on, **request))


def given(fields: Mapping[str, object]) -> dict[str, object]:
    """The fields that are not `None`."""
    return {key: value for key, value in fields.items() if value is not None}


def encode(value: object) -> str:
    """JSON for a request."""
    try:
        return _encoder.encode(value)
    except ValueError as error:
        raise PolicyError("INPUT_INVALID", f"an argument is not JSON: {error}") from None


def more(options: Mapping[str, object]) -> str | None:
    """The options of a frequent call, most of which have none."""
    return encode(options) if options else None


def _plain(value: object) -> object:
    if _is_dataclass(type(value)):
        return {key: getattr(value, name) for key, name in field_names(type(value)).items()}
    match value:
        case PolicyError() | _native.OutputContract() | _native.Decision():
            return value.to_dict()
        case Decimal():
            is_exact = Decimal(repr(float(value))) == value
            return float(value) if is_exact else format(value, "f")
        case datetime():
            return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case os.PathLike():
            return os.fspath(value)
        case Mapping():
            return dict(value)
        case Set():
            return sorted(value)
    raise TypeError(f"a value of type `{type(value).__name__}` is not JSON")


_encoder = json.JSONEncoder(default=_plain, ensure_ascii=False, allow_nan=False)


def decode(annotation: type[T], value: object) -> T:
    """Builds the annotated type from JSON values."""
    return cast(T, _decoder(cast(Any, annotation))(value))


def _unchanged(value: object) -> object:
    return value


_CONVERTED: dict[object, Callable[[Any], object]] = {
    Decimal: lambda amount: Decimal(str(amount)),
    datetime: datetime.fromisoformat,
    PolicyError: PolicyError.from_dict,
    _native.Decision: lambda fields: _native.Decision(**fields),
}


@functools.cache
def _decoder(annotation: Any) -> Callable[[Any], object]:
    origin = typing.get_origin(annotation)
    if origin in (list, tuple):
        item = _decoder(typing.get_args(annotation)[0])
        return lambda values: origin(map(item, values))
    if origin in (types.UnionType, typing.Union):
        present = _decoder(typing.get_args(annotation)[0])
        return lambda value: None if value is None else present(value)
    if _is_dataclass(annotation):
        hints = typing.get_type_hints(annotation)
        fields = [(k, name, _decoder(hints[name])) for k, name in field_names(annotation).items()]
        return lambda values: annotation(
            **{name: read(values[key]) for key, name, read in fields if key in values}
        )
    return _CONVERTED.get(annotation, _unchanged)
