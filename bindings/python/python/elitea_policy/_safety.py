"""The rules of the control service, for a host that keeps their facts itself.

Each record may also be given as a dict with the same keys, such as one from the service's API.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal, TypeAlias, cast

from ._types import Json, OnApprovalRequired, Origin, PauseKind, Tier
from ._wire import Record, ask, call, decode, given

ResumeRule: TypeAlias = Literal["any_admin", "governance_role", "two_person"]
Handling: TypeAlias = Literal["wait", "notify_and_wait", "skip", "fail"]


@dataclass(frozen=True, slots=True)
class Principal(Record):
    """The holder of a token. Without a project, the role holds on the whole platform."""

    user_id: int
    role: Literal["super_admin", "admin", "editor", "viewer", "worker"]
    project_id: int | None = None


@dataclass(frozen=True, slots=True)
class BreakerLimits(Record):
    """The limits past which the circuit breaker stops an agent. 0 is no limit."""

    tier: Tier
    error_rate_percent: int
    error_rate_window_runs: int
    tool_failure_streak: int
    spend_per_hour_usd: Decimal
    runs_per_hour: int
    resume_requires: ResumeRule


@dataclass(frozen=True, slots=True)
class Streak(Record):
    """Failures of one tool in a row, inside one run."""

    execution_id: str
    tool_name: str
    failures: int


@dataclass(frozen=True, slots=True)
class Trip(Record):
    """A rule of the breaker that an agent broke."""

    rule: str
    observed: float
    threshold: float
    unit: str
    tier: Tier
    window_runs: int | None = None
    failed_runs: int | None = None
    window_seconds: int | None = None
    tool_name: str | None = None
    execution_id: str | None = None


@dataclass(frozen=True, slots=True)
class Suspension(Record):
    """A stop of an agent, a toolkit type, a project or everything. `application_id` is an agent."""

    id: int
    scope: Literal["agent", "toolkit_type", "project", "platform"]
    project_id: int | None = None
    application_id: int | None = None
    toolkit_type: str | None = None
    reason: str = ""
    actor_id: int = 0
    source: Literal["manual", "breaker", "certification", "self_test"] = "manual"
    resume_requires: ResumeRule = "any_admin"
    created_at: datetime = datetime.fromtimestamp(0, UTC)  # noqa: RUF009 (it is immutable)
    cancelled_runs: int = 0
    active: bool = True
    resumed_at: datetime | None = None
    resumed_by: int | None = None
    resume_reason: str | None = None
    breaker: Trip | None = None
    resume_approved_by: int | None = None
    resume_approved_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class AuditEntry(Record):
    """A CloudEvent in a project's chain: one line of `elitea-policy-server audit export`."""

    event: dict[str, Any]
    prev_hash: str
    hash: str


@dataclass(frozen=True, slots=True)
class AuditHead(Record):
    """The end of a project's chain. Project 0 is the platform."""

    project_id: int
    last_seq: int
    last_hash: str


def may(caller: Principal | Json, permission: str, project_id: int | None = None) -> bool:
    """Whether a role has a permission, such as `safety.suspend`, in a project or everywhere."""
    return ask(bool, "may", caller=caller, permission=permission, project_id=project_id)


def suspended_toolkit_types(suspensions: Iterable[Suspension | Json]) -> list[str]:
    """The toolkit types that are stopped, for the run option of the same name."""
    return ask(list[str], "suspended_toolkit_types", suspensions=list(suspensions))


def authorize_suspension(
    request: Json,
    caller: Principal | Json,
    *,
    within: int | None = None,
    at: datetime | None = None,
) -> Suspension:
    """The suspension to store, if `caller` may ask for it. `within` confines it to a project."""
    facts = {"request": request, "caller": caller, "within": within, "at": at}
    return ask(Suspension, "authorize_suspension", **facts)


def resume_step(
    suspension: Suspension | Json, caller: Principal | Json
) -> Literal["approve", "resume"]:
    """What a request to resume does: `approve` is the first of two people. A refusal raises."""
    step = call("resume_step", suspension=suspension, caller=caller)
    return cast(Literal["approve", "resume"], step)


def longest_streak(execution_id: str, calls: Iterable[Json]) -> Streak | None:
    """The longest failure streak in a run's calls, each with `toolkit`, `tool` and `failed`."""
    streak = call("longest_streak", execution_id=execution_id, calls=list(calls))
    return None if streak is None else decode(Streak, streak)


def handle_pause(
    *,
    origin: Origin,
    on_approval_required: OnApprovalRequired,
    has_owner: bool,
    kind: PauseKind | None = None,
    awaits_credential: bool = False,
) -> Handling:
    """What a run does at a pause."""
    circumstances = {
        "origin": origin,
        "on_approval_required": on_approval_required,
        "has_owner": has_owner,
        "kind": kind,
        "awaits_credential": awaits_credential,
    }
    return cast(Handling, call("handle_pause", circumstances=given(circumstances)))


def append_audit(
    head: AuditHead | Json | None, draft: Json, *, event_id: str, at: datetime | None = None
) -> tuple[AuditEntry, AuditHead]:
    """Adds an event, `{"type": ..., "data": ...}`, after `head`, or starts a chain with it."""
    added = call("append_audit", head=head, draft=draft, id=event_id, at=at)
    return decode(AuditEntry, added["entry"]), decode(AuditHead, added["head"])


def verify_audit(
    project_id: int, entries: Iterable[AuditEntry | Json], *, saved: AuditHead | Json | None = None
) -> AuditHead:
    """Checks a whole chain and returns its head. Only a `saved` head shows a cut-off end."""
    return ask(AuditHead, "verify_audit", project_id=project_id, entries=list(entries), saved=saved)
