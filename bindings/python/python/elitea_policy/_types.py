"""Names for the engine's words, and the results that are plain mappings."""

import os
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Tier: TypeAlias = Literal["low", "medium", "high", "critical"]
Effect: TypeAlias = Literal["allow", "require_approval", "deny"]
Category: TypeAlias = Literal[
    "read", "write", "delete", "external_send", "payment", "code_execution"
]
Stage: TypeAlias = Literal["input", "output"]
TextKind: TypeAlias = Literal["message", "tool_result", "arguments"]
Citations: TypeAlias = Literal["off", "required"]
Severity: TypeAlias = Literal["error", "warning"]
Cap: TypeAlias = Literal[
    "max_wall_seconds", "max_tool_calls", "max_model_turns", "max_spend", "max_records_read"
]
Action: TypeAlias = Literal[
    "approve",
    "continue",
    "authorize",
    "edit",
    "answer",
    "reject",
    "block_with_comment",
    "skip",
    "other",
]
AgentKind: TypeAlias = Literal["agent", "pipeline", "llm_node"]
PauseKind: TypeAlias = Literal[
    "sensitive_tool", "pipeline_tool", "hitl_node", "static_pause", "question"
]
Origin: TypeAlias = Literal["manual", "schedule", "webhook"]
OnApprovalRequired: TypeAlias = Literal["fail", "skip", "notify_and_wait"]

StrPath: TypeAlias = str | os.PathLike[str]
Json: TypeAlias = Mapping[str, Any]
#: Native values, or the model's JSON text.
Arguments: TypeAlias = str | Json | Sequence[Any]
#: US dollars. A float counts as the digits that it prints with, so `0.1` is exactly ten cents.
Amount: TypeAlias = Decimal | float | str
#: Returns seconds since 1970, as `time.time` does.
Clock: TypeAlias = Callable[[], float]


class ApprovalRule(TypedDict):
    """The rule that stops a call."""

    source: Literal[
        "direct_call", "platform", "policy", "untrusted_read_then_act", "builtin", "rule"
    ]
    risk_tier: NotRequired[Tier]
    category: NotRequired[Category]
    name: NotRequired[str]


class Observation(TypedDict):
    """A rule in `observe` mode that matched, and what it would have done."""

    name: str
    effect: Effect


class Span(TypedDict):
    """A stretch of an answer, in UTF-16 code units."""

    start: int
    end: int


class Grounding(TypedDict):
    """How well an answer is tied to its sources. Store it as the answer's `meta.grounding`."""

    version: int
    sources_available: int
    sources_cited: int
    claim_spans: int
    uncited_spans: int
    uncited: list[Span]
    invalid_markers: int
