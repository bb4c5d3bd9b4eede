"""One agent run, governed from start to finish."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict, cast

from . import _native
from ._agent import Agent
from ._error import PolicyError
from ._results import RunCaps, Used
from ._steps import FailureStreak, Pause, StepRecord
from ._types import AgentKind, Amount, Cap, Citations, Clock, Json, OnApprovalRequired, Origin, Tier
from ._wire import call, decode


class RunOptions(TypedDict, total=False):
    """The optional keywords of `Policy.start_run`."""

    name: str | None
    kind: AgentKind | None
    run_caps: Json | None
    doubled_cap: Cap | None
    admitted_caps: RunCaps | Json | None
    step_limit: int | None
    output_contract: _native.OutputContract | Json | None
    citations: Citations | None
    origin: Origin | None
    on_approval_required: OnApprovalRequired | None
    has_owner: bool | None
    can_pause: bool | None
    suspended_toolkit_types: Sequence[str] | None
    disclosure: Json | None
    project_id: int | None
    agent_id: int | None


class Run(Agent):
    """A run and its root agent. Get one from `Policy.start_run` or `Policy.restore_run`.

    It keeps digests of what passed through it, never the content.
    """

    def __init__(self, policy: _native.Policy, state: _native.Run, clock: Clock) -> None:
        super().__init__(state, clock, 0)
        self._policy = policy

    @classmethod
    def from_json(cls, policy: _native.Policy, saved: str, clock: Clock = time.time) -> "Run":
        """An exact copy of a saved run. After a restart, use `Policy.restore_run` instead."""
        return cls(policy, _native.Run.from_json(policy, saved, restarted=False), clock)

    def to_json(self) -> str:
        """The run as versioned JSON, which Rust and Node read too.

        Whoever can change this text can change the run's tier and counters.
        """
        return cast(str, self._call("to_json"))

    def agent(self, index: int) -> Agent:
        """The agent that `delegate` gave this `index`."""
        return Agent(self._state, self._clock, index)

    @property
    def id(self) -> str:
        """The run's id."""
        return cast(str, self._call("status")["id"])

    @property
    def tier(self) -> Tier:
        """The root agent's tier, which holds for every agent that it calls."""
        return cast(Tier, self._call("status")["tier"])

    @property
    def caps(self) -> RunCaps:
        """The caps that the run started with."""
        return decode(RunCaps, self._call("status")["caps"])

    @property
    def used(self) -> Used:
        """What the run has used."""
        return decode(Used, self._call("status")["used"])

    @property
    def stopped(self) -> PolicyError | None:
        """The error that ended the run, if one has. The end of an unattended wait is one."""
        error = self._call("status")["stopped"]
        return None if error is None else PolicyError.from_dict(error)

    @property
    def pending(self) -> list[Pause]:
        """The pauses that wait for a person, oldest first, without their arguments."""
        return decode(list[Pause], self._call("pending"))

    @property
    def failure_streak(self) -> FailureStreak | None:
        """The longest run of failures that any one tool has had, for the circuit breaker."""
        streak = self._call("status")["failure_streak"]
        return None if streak is None else decode(FailureStreak, streak)

    @property
    def chain_head(self) -> str:
        """The hash of the newest step record."""
        return cast(str, self._call("status")["chain_head"])

    @property
    def records(self) -> list[StepRecord]:
        """The step records that have not been taken. They are saved with the run."""
        return decode(list[StepRecord], self._call("records"))

    def take_records(self) -> list[StepRecord]:
        """Hands over the step records written since the last call."""
        return decode(list[StepRecord], self._call("take_records"))

    def stop(self, reason: PolicyError) -> None:
        """Ends the run and cancels its pauses. Every later step raises the first reason."""
        self._call("stop", reason=reason)

    def observe_spend(self, total: Amount) -> None:
        """Takes a spend total that is kept elsewhere, such as a gateway's, if it is higher."""
        self._call("observe_spend", total=total)

    def set_suspended_toolkit_types(self, toolkit_types: Sequence[str]) -> None:
        """Replaces the toolkit types whose tools are neither offered nor called."""
        self._call("set_suspended_toolkit_types", toolkit_types=toolkit_types)

    def __reduce__(self) -> tuple[Callable[..., "Run"], tuple[Any, ...]]:
        return self.from_json, (self._policy, self.to_json(), self._clock)

    def __repr__(self) -> str:
        status = self._call("status")
        state = status["stopped"]["code"] if status["stopped"] else "running"
        return f"<Run {status['id']!r} at {status['tier']}: {state}, {len(self.pending)} paused>"


def verify_records(run_id: str, records: Iterable[StepRecord | Json]) -> None:
    """Raises unless these are a run's step records from its first on, unchanged.

    To see that none is missing at the end, compare the last hash with `Run.chain_head`.
    """
    call("verify_records", run_id=run_id, records=list(records))
