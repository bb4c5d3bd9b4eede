"""A policy's `rate_limits`, counted in this process."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypedDict, Unpack

from . import _native
from ._types import Clock
from ._wire import Record, ask, call


class Caller(TypedDict, total=False):
    """Who makes a model call. Guardrails and rate limits are selected by it."""

    project_id: int | None
    agent_id: int | None
    user_id: int | None
    provider: str | None
    model: str | None


@dataclass(frozen=True, slots=True)
class Ceiling(Record):
    """A limit per minute on one count. `rule` is the name of its entry."""

    rule: str
    unit: Literal["requests", "tokens"]
    limit: int
    class_: Literal["agent", "user", "project"]
    project_id: int | None = None
    agent_id: int | None = None
    user_id: int | None = None


@dataclass(frozen=True, slots=True)
class Ceilings(Record):
    """The limits on a caller, in the order in which they are checked."""

    ordered: list[Ceiling]
    agent_unresolved: bool


@dataclass(frozen=True, slots=True)
class Admission(Record):
    """A call that was counted."""

    minute: int
    ceilings: list[Ceiling]


class Throttle:
    """Counts model calls against a policy's `rate_limits`. It is safe to share between threads."""

    def __init__(self, policy: _native.Policy, *, clock: Clock = time.time) -> None:
        self._counters = _native.Throttle(policy)
        self._clock = clock

    def admit(self, **caller: Unpack[Caller]) -> Admission:
        """Counts a call, or raises `PolicyError` with the seconds to wait in its details."""
        return ask(Admission, "admit", self._counters, caller=caller, at=self._now())

    def give_back(self, admission: Admission) -> None:
        """Uncounts a call that was not made after all."""
        call("give_back", self._counters, admission=admission)

    def record_tokens(self, admission: Admission, tokens: int) -> None:
        """Counts the input and output tokens of a call that has ended."""
        call("record_tokens", self._counters, admission=admission, tokens=tokens, at=self._now())

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._clock(), UTC)
