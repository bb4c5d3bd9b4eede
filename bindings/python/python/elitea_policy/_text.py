"""The controls that need no policy."""

from typing import Literal, cast

from . import _arguments, _native
from ._results import BuiltinTool, Preamble
from ._types import Arguments, Grounding
from ._wire import ask, call, decode


def grounding(answer: str, sources: int) -> Grounding | None:
    """Counts the citations in a Markdown answer, given the number of tool results of the turn.

    Without sources there is no indicator.
    """
    return cast(Grounding | None, call("grounding", answer=answer, sources=sources))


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


def builtin_tools() -> list[BuiltinTool]:
    """Every tool whose category is built in."""
    return ask(list[BuiltinTool], "builtin_tools")


def classify_address(address: str) -> Literal["public", "private", "forbidden"]:
    """Says whether an IP address is open to all, needs an allowlist item, or is never admitted."""
    return cast(
        Literal["public", "private", "forbidden"], call("classify_address", address=address)
    )


def revise_preamble(current: Preamble | None, text: str) -> Preamble | None:
    """The revision that follows `current`, or `None` if the text is the same."""
    revised = call("revise_preamble", current=current, text=text)
    return None if revised is None else decode(Preamble, revised)


def verify_preamble(preamble: Preamble, *, revision: int, sha256: str) -> str:
    """Returns the text if this is the preamble that a run was admitted with, and raises if not."""
    return ask(str, "verify_preamble", preamble=preamble, revision=revision, sha256=sha256)
