import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Self, final

from typing_extensions import disjoint_base

from ._classifier import ClassifierCall, ClassifierFinding
from ._error import PolicyError
from ._results import Validation, Verdict
from ._types import (
    ApprovalRule,
    Arguments,
    Category,
    Effect,
    Json,
    Observation,
    Stage,
    TextKind,
    Tier,
)

__all__ = [
    "VERSION",
    "Checked",
    "Decision",
    "Guardrail",
    "OutputContract",
    "Policy",
    "Run",
    "Stream",
    "Throttle",
    "argument_digest",
    "arguments_text",
    "before_fork",
    "command",
    "envelope",
    "mask_secrets",
]

VERSION: str

@final
class Decision:
    """The answer to a tool call. It is true only when the call is allowed."""

    def __new__(
        cls,
        effect: Effect,
        category: Category,
        approval_rule: ApprovalRule | None,
        observed: list[Observation],
    ) -> Self: ...
    @property
    def effect(self) -> Effect: ...
    @property
    def category(self) -> Category: ...
    @property
    def approval_rule(self) -> ApprovalRule | None: ...
    @property
    def observed(self) -> list[Observation]: ...
    def to_dict(self) -> dict[str, Any]: ...
    def __bool__(self) -> bool: ...

@disjoint_base
class Policy:
    def __new__(cls, source: str | Policy | None = None, /) -> Self: ...
    def decide(
        self,
        toolkit: str,
        tool: str,
        tier: Tier,
        *,
        toolkit_name: str | None = None,
        arguments: Arguments | None = None,
        after_read: bool = False,
        pinned: Category | None = None,
        host_requires_approval: bool = False,
        direct: bool = False,
    ) -> Decision:
        """Decides whether a tool call may run, needs a person, or is denied."""

    @property
    def digest(self) -> str: ...
    @property
    def source(self) -> str: ...
    @staticmethod
    def _load(path: str | os.PathLike[str]) -> Policy: ...
    def _guardrail(self, stage: Stage, caller: str) -> Guardrail: ...
    def _call(self, operation: str, request: str) -> str: ...

@final
class Throttle:
    def __new__(cls, policy: Policy) -> Self: ...
    def _call(self, operation: str, request: str) -> str: ...

@final
class Guardrail:
    """Detectors that mask, block or flag what they find in a text."""

    def __new__(cls, entry: Json | str) -> Self: ...
    def check(self, text: str, *, kind: TextKind | None = None) -> Checked:
        """Checks a whole text."""

    def check_with(
        self,
        text: str,
        classify: Callable[[ClassifierCall], Iterable[ClassifierFinding]],
        *,
        kind: TextKind | None = None,
    ) -> Checked:
        """Checks a whole text, and has `classify` ask the remote detectors."""

    def _check_step(self, text: str, kind: TextKind | None, answered: str) -> dict[str, Any]: ...
    def stream(self) -> Stream:
        """Starts a check of one text that arrives in chunks."""

    @property
    def is_empty(self) -> bool: ...
    @property
    def enforces(self) -> bool: ...

@final
class Checked:
    """What a guardrail made of a text. `text` is empty when it is blocked."""

    def __new__(
        cls, text: str, blocked: bool, verdicts: list[Verdict], error: PolicyError | None
    ) -> Self: ...
    @property
    def text(self) -> str: ...
    @property
    def blocked(self) -> bool: ...
    @property
    def verdicts(self) -> list[Verdict]: ...
    @property
    def error(self) -> PolicyError | None: ...

@final
class Stream:
    """One text on its way through a guardrail. A block raises `PolicyError`."""

    def push(self, chunk: str) -> str:
        """Takes a chunk, and returns the text that is safe to show now."""

    def finish(self) -> str:
        """Ends the text, and returns what was still held back."""

    @property
    def verdicts(self) -> list[Verdict]: ...

@final
class OutputContract:
    """A rule that a final answer must meet: a JSON Schema, an RE2 pattern or a format."""

    def __new__(cls, contract: Json | str) -> Self: ...
    def validate(self, answer: str) -> Validation:
        """Checks an answer."""

    def retry_message(self, answer: str) -> str | None: ...
    def response_format(
        self, provider: Literal["openai", "anthropic"]
    ) -> dict[str, Any] | None: ...
    @property
    def strict(self) -> bool: ...
    def to_dict(self) -> dict[str, Any]: ...

@final
class Run:
    @staticmethod
    def start(policy: Policy, options: str, now: float) -> Run: ...
    @staticmethod
    def from_json(policy: Policy, saved: str, restarted: bool) -> Run: ...
    def before_model(
        self,
        model: str,
        instructions: str,
        messages: Sequence[tuple[str, str, Sequence[tuple[str, str, str]], str | None]],
        options: str,
        now: float,
    ) -> dict[str, Any]: ...
    def after_model(
        self,
        ticket: int,
        content: str,
        calls: Sequence[tuple[str, str, str]],
        options: str,
        now: float,
    ) -> dict[str, Any]: ...
    def model_failed(self, ticket: int, now: float) -> None: ...
    def before_tool(
        self, toolkit: str, call: tuple[str, str, str], options: str, now: float
    ) -> dict[str, Any]: ...
    def after_tool(self, ticket: int, content: str, options: str, now: float) -> str: ...
    def resume(
        self, pause_id: str, resolution: str, arguments: str, claimed: bool, now: float
    ) -> dict[str, Any]: ...
    def wait(self, agent: str, id: str, wait: str, now: float) -> dict[str, Any]: ...
    def finish(self, agent: str, answer: str, now: float) -> dict[str, Any]: ...
    def delegate(self, caller: str, options: str) -> int: ...
    def offers(self, toolkit: str, toolkit_name: str | None, name: str) -> bool: ...
    def guardrail(self, stage: Stage, model: str, provider: str | None) -> Guardrail: ...
    def stop(self, reason: str, now: float) -> None: ...
    def expire(self, now: float) -> None: ...
    def observe_spend(self, total: str) -> None: ...
    def set_suspended_toolkit_types(self, types: Sequence[str]) -> None: ...
    def records(self, take: bool) -> list[dict[str, Any]]: ...
    def status(self) -> dict[str, Any]: ...
    def to_json(self) -> str: ...

def argument_digest(arguments: Arguments) -> str:
    """The `sha256:` digest that an approval is bound to, of native values or JSON text."""

def mask_secrets(text: str) -> str:
    """The text with each secret that the built-in rules find replaced by a marker."""

def arguments_text(arguments: object) -> str: ...
def envelope(source: str, content: str, number: int | None) -> str: ...
def command(args: Sequence[str]) -> int: ...
def before_fork() -> None: ...
