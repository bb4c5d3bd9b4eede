"""The controls that need no policy."""

from __future__ import annotations

from typing import Literal, cast

import elitea_policy as api

from . import _arguments, _native
from ._types import Arguments
from ._wire import ask, call, decode


def envelope(source: str, content: object, *, number: int | None = None) -> str:
    """Wraps a result of the tool `source` so that the model reads it as data.

    Text goes in as it is, and anything else as compact JSON. With `number`, the model may cite it.
    """
    return _native.envelope(source, _arguments.result_text(content), number)


def canonical_arguments(arguments: Arguments) -> str:
    """The text that `argument_digest` hashes: compact JSON with sorted keys."""
    return ask(str, "canonical_arguments", arguments=_native.arguments_text(arguments))


def check_pattern(pattern: str) -> int:
    """Returns the estimated size of an RE2 pattern's program, or raises what RE2 would refuse."""
    return ask(int, "check_pattern", pattern=pattern)


def builtin_tools() -> list[api.BuiltinTool]:
    """Every tool whose category is built in."""
    return ask(list[api.BuiltinTool], "builtin_tools")


def classify_address(address: str) -> Literal["public", "private", "forbidden"]:
    """Says whether an IP address is open to all, needs an allowlist item, or is never admitted."""
    return cast(
        Literal["public", "private", "forbidden"], call("classify_address", address=address)
    )


def revise_preamble(current: api.Preamble | None, text: str) -> api.Preamble | None:
    """The revision that follows `current`, or `None` if the text is the same."""
    revised = call("revise_preamble", current=current, text=text)
    return None if revised is None else decode(api.Preamble, revised)


def verify_preamble(preamble: api.Preamble, *, revision: int, sha256: str) -> str:
    """Returns the text if this is the preamble that a run was admitted with, and raises if not."""
    return ask(str, "verify_preamble", preamble=preamble, revision=revision, sha256=sha256)
