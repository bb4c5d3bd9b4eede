"""A run between two nodes of the graph, as the checkpoint holds it."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import Claim, Policy, PolicyError, Run, StepRecord
from .._types import Clock
from .._wire import encode
from ..control import ControlClient

STATE_KEY = "elitea_policy"


@dataclass
class GatedCall:
    """A tool call of the latest reply, and the run's answer to it as `Step.to_dict` gives it."""

    name: str
    arguments: str
    step: dict[str, Any]
    claims: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Host:
    """Where the policy comes from, and where approvals and step records go."""

    authority: Policy | ControlClient
    clock: Clock
    claim: Callable[[Claim], object] | None
    on_records: Callable[[str, list[StepRecord]], object] | None

    @property
    def control(self) -> ControlClient | None:
        return self.authority if isinstance(self.authority, ControlClient) else None

    def policy(self) -> Policy:
        return self.authority if isinstance(self.authority, Policy) else self.authority.policy()


def saved_calls(state: Mapping[str, Any]) -> dict[str, GatedCall]:
    calls = json.loads(_saved(state)["calls"])
    return {call_id: GatedCall(**call) for call_id, call in calls.items()}


def _saved(state: Mapping[str, Any]) -> dict[str, str]:
    if not (saved := state.get(STATE_KEY)):
        message = "the policy's run has not started: another middleware jumped past it"
        raise PolicyError("RUN_INVALID", message)
    return dict(saved)


def state_update(run: Run, calls: Mapping[str, GatedCall]) -> dict[str, Any]:
    return {STATE_KEY: {"run": run.to_json(), "calls": encode(calls)}}


class Session:
    """One node's copy of the run. Nothing that it changes counts until its `update` is saved."""

    def __init__(self, host: Host, state: Mapping[str, Any]) -> None:
        self.host = host
        self.policy = host.policy()
        self.run = Run.from_json(self.policy, _saved(state)["run"], host.clock)
        self.calls = saved_calls(state)

    def update(self) -> dict[str, Any]:
        return state_update(self.run, self.calls)

    def sync(self) -> None:
        """Raises if the service has stopped the run.

        Call it before any step: a node can run again, so only saved records may leave.
        """
        self._hand_over_records()
        if self.host.control:
            self.host.control.sync(self.run)

    def end(self, error: PolicyError | None = None) -> None:
        self._hand_over_records()
        if self.host.control:
            self.host.control.end(self.run, error)

    @contextlib.contextmanager
    def ending_on_refusal(self) -> Iterator[None]:
        try:
            yield
        except PolicyError as error:
            if error.code != "CONTROL_UNAVAILABLE":
                # The refusal matters more to the caller than a report that failed.
                with contextlib.suppress(PolicyError):
                    self.end(error)
            raise

    def keep_alive(self) -> contextlib.AbstractContextManager[None]:
        control = self.host.control
        return control.keep_alive(self.run) if control else contextlib.nullcontext()

    def _hand_over_records(self) -> None:
        records = self.run.records if self.host.control else self.run.take_records()
        if records and self.host.on_records:
            self.host.on_records(self.run.id, records)
