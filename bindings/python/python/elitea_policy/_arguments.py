"""Tool arguments go to the engine as JSON text, and come back in the kind that the caller gave."""

import json
from collections.abc import Awaitable, Mapping, Set
from decimal import Decimal
from typing import Any

from . import _native
from ._error import PolicyError

_exact = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal)


def to_text(arguments: object) -> str:
    """JSON text. What a model can get wrong is spelled out, for the engine to refuse."""
    try:
        return _native.arguments_text({} if arguments is None else arguments)
    except PolicyError as error:
        if error.reason not in ("not_finite", "lone_surrogate"):
            raise
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=float)
    return text.encode(errors="backslashreplace").decode()


def like(original: object, text: str) -> Any:
    """`text` in the kind of `original`. Values that it leaves equal stay the caller's own."""
    if isinstance(original, str):
        return text
    try:
        return _carry_over(original, _exact.decode(text))
    except json.JSONDecodeError:  # Arguments that were no JSON are masked as plain text.
        return text


def _carry_over(old: object, new: object) -> object:
    """JSON forgets key order, tuples, and the difference between `1`, `1.0` and `Decimal(1)`."""
    if type(old) is type(new) and type(new) in (str, int):
        return new
    if isinstance(new, dict):
        before = old if isinstance(old, (dict, Mapping)) else {}
        return {
            key: _carry_over(before.get(key), new[key]) for key in {**before, **new} if key in new
        }
    if isinstance(new, list):
        aligned = old if isinstance(old, list | tuple) and len(old) == len(new) else None
        items = list(map(_carry_over, aligned or [None] * len(new), new))
        return tuple(items) if isinstance(old, tuple) else items
    exact = Decimal(float.__repr__(old)) if isinstance(old, float) else old
    if exact == new and isinstance(old, bool) == isinstance(new, bool):
        return old
    return float(new) if isinstance(new, Decimal) and not isinstance(old, Decimal) else new


def result_text(content: object) -> str:
    """A tool's result: text as it is, anything else as compact JSON."""
    return content if isinstance(content, str) else _compact.encode(content)


def _readable(value: object) -> object:
    """The tool has run, so its result must reach the model even if it is not JSON."""
    if isinstance(value, Awaitable):
        raise PolicyError("INPUT_INVALID", "the result is an awaitable: await it first")
    if isinstance(value, Set):
        return list(value)
    return dict(value) if isinstance(value, Mapping) else str(value)


_compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, default=_readable)
