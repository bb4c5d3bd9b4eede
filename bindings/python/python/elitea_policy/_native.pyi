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
    Grounding,
    Json,
    Observation,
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
    "grounding",
    "mask_secrets",
    "screen",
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
    def __new__(cls, *loaded: Policy) -> Self: ...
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
    @staticmethod
    def _parse(yaml: str) -> Policy: ...
    def _guardrail(self, stage: str, caller: str) -> Guardrail: ...
    def _disclose(
        self, toolkit: str, tool: str, arguments: str, run_id: str, more: str | None
    ) -> str: ...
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
    def start(policy: Policy, tier: Tier, run_id: str, more: str | None, now: float) -> Run: ...
    @staticmethod
    def from_json(policy: Policy, saved: str, restarted: bool) -> Run: ...
    def before_model(
        self,
        agent: int,
        model: str,
        instructions: str,
        messages: list[Any],
        tools: list[Any],
        more: str | None,
        now: float,
    ) -> dict[str, Any]: ...
    def after_model(
        self, ticket: int, reply: object, more: str | None, now: float
    ) -> tuple[str, list[Any]]: ...
    def before_tool(
        self,
        agent: int,
        call_id: str,
        toolkit: str,
        tool: str,
        arguments: str,
        more: str | None,
        now: float,
    ) -> dict[str, Any]: ...
    def after_tool(self, ticket: int, content: str, more: str | None, now: float) -> str: ...
    def call(self, operation: str, request: str, now: float) -> str: ...
    def guardrail(self, request: str) -> Guardrail: ...

def grounding(answer: str, sources: int) -> Grounding | None:
    """Counts the citations in a Markdown answer, given the number of tool results of the turn."""

def argument_digest(arguments: Arguments) -> str:
    """The `sha256:` digest that an approval is bound to, of native values or JSON text."""

def mask_secrets(text: str) -> str:
    """The text with each secret that the built-in rules find replaced by a marker."""

def screen(guardrail: Guardrail, messages: list[Any]) -> dict[str, Any] | None: ...
def arguments_text(arguments: object) -> str: ...
def envelope(source: str, content: str, number: int | None) -> str: ...
def command(args: Sequence[str]) -> int: ...
def before_fork() -> None: ...
