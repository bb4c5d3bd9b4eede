"""A worker's client for the control service. It needs only the standard library."""

import contextlib
import http.client
import json
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, TypedDict, Unpack
from urllib.parse import quote, urlencode, urlsplit

from . import _arguments
from ._agent import resolution_fields
from ._error import PolicyError
from ._policy import Policy
from ._run import Run, RunOptions
from ._steps import Claim, Pause, Resolution, StepRecord
from ._types import Action, Amount, ApprovalRule, Clock, Json, Tier
from ._wire import Record, decode, encode, given

__all__ = ["AdmissionOptions", "Approval", "ControlClient", "Lease"]

_RECORDS_PER_REQUEST = 1000
_LONGEST_POLL_SECONDS = 30
_KEEP_ALIVE_SECONDS = 3
_UNATTENDED = ("unattended_skipped", "unattended_failed")
_DECIDED_BY_THE_SERVICE = (
    "project_id",
    "admitted_caps",
    "doubled_cap",
    "has_owner",
    "disclosure",
    "suspended_toolkit_types",
)


class AdmissionOptions(TypedDict, total=False):
    """What the service needs to know of a run, beyond the keywords of `Policy.start_run`."""

    owner: str
    conversation_id: str
    message_id: str
    toolkit_types: Sequence[str]
    pipeline: Json


@dataclass(frozen=True, slots=True)
class Lease(Record):
    """Leave for a run to go on. `run_token` is its API key for the gateway."""

    spend: Decimal
    renew_after_seconds: int
    policy_revision: int
    run_token: str | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class Approval(Record):
    """A pause in the ledger. `outcome` is `None` while it waits."""

    run_id: str
    pause_id: str
    toolkit: str | None
    tool: str | None
    masked_arguments: str | None
    approval_rule: ApprovalRule | None
    callers: list[str]
    expires_at: datetime | None
    outcome: str | None
    decided_by_name: str | None
    claimed_at: datetime | None


class ControlClient:
    """Talks to `elitea-policy-server serve` for one project. It is safe to share between threads.

    A refusal raises `PolicyError` with the service's code. No answer raises `CONTROL_UNAVAILABLE`.
    """

    def __init__(self, url: str, token: str, *, project_id: int, timeout: float = 10) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("`url` must start with http:// or https:// and name a host")
        self._token = token.strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise ValueError("`token` must be one line of ASCII")
        self._project_id = project_id
        self._timeout = timeout
        self._last_policy = Policy()

    def policy(self, revision: int | None = None) -> Policy:
        """The policy in force, or an earlier revision."""
        source = self.request("GET", "policy", query={"revision": revision})["text"]
        policy = self._last_policy
        if policy.source != source:
            policy = self._last_policy = Policy.from_yaml(source)
        return policy

    def start_run(
        self,
        *,
        tier: Tier,
        admission: AdmissionOptions | None = None,
        clock: Clock = time.time,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Asks to start a run. The service picks its id and caps, and may raise its tier."""
        local: dict[str, Any] = given(options)
        if taken := local.keys() & _DECIDED_BY_THE_SERVICE:
            raise TypeError(f"the control service sets `{min(taken)}`")
        asked = {key: local.get(key) for key in ("agent_id", "origin", "on_approval_required")}
        asked |= {"agent_name": local.get("name"), "run_caps": local.pop("run_caps", None)}
        admitted = self.request("POST", "runs", body={"tier": tier, **asked, **(admission or {})})
        local |= {
            "project_id": self._project_id,
            "admitted_caps": admitted["run_caps"],
            "on_approval_required": admitted["on_approval_required"],
            "has_owner": admitted["owner_user_id"] is not None,
            "disclosure": admitted["disclosure"],
            "suspended_toolkit_types": admitted["suspended_toolkit_types"],
        }
        policy = self.policy(admitted["policy_revision"])
        return policy.start_run(
            tier=admitted["tier"], run_id=admitted["run_id"], clock=clock, **local
        )

    def sync(self, run: Run, *, spend_outside_gateway: Amount | None = None) -> Lease:
        """Sends a run's new step records and totals. If it must stop, stops it and raises why.

        Call it before each model or tool call. If the run's models are called through the gateway,
        `spend_outside_gateway` is its total on everything else, such as metered tools.
        """
        self._send_records(run)
        return self._renew(run, spend_outside_gateway)

    @contextlib.contextmanager
    def keep_alive(self, run: Run) -> Iterator[None]:
        """Renews the run's lease from a thread, and stops the run when the service says so."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(_KEEP_ALIVE_SECONDS):
                # A stop stays on the run, and an outage shows at the next `sync`.
                with contextlib.suppress(PolicyError):
                    self._renew(run)

        threading.Thread(target=renew, name="elitea-policy-lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def decision(self, run: Run, pause: Pause, *, wait: float = 0) -> Resolution | None:
        """Reports a pause, and returns a person's decision, or `None` after `wait` seconds.

        Give it to `run.resume` with `claim=client.claim`. If the run has ended, this raises why.
        """
        shown = None if pause.arguments is None else _arguments.to_text(pause.arguments)
        same = ("pause_id", "call_id", "tool", "argument_digest", "approval_rule", "callers")
        report = {key: pause[key] for key in same} | {
            "kind": pause.pause_kind,
            "toolkit": pause.toolkit_name or pause.toolkit,
            "masked_arguments": shown,
        }
        entry = self.request("POST", "approvals", run.id, body=report)
        deadline = time.monotonic() + wait
        while entry["outcome"] is None and (left := deadline - time.monotonic()) > 0:
            query = {"wait": round(min(max(left, 1), _LONGEST_POLL_SECONDS))}
            entry = self.request("GET", "approvals", run.id, pause.pause_id, query=query)
        if entry["outcome"] is None:
            return None
        self._renew(run)
        if entry["action"] is None:
            raise PolicyError("approval_not_granted", f"the pause ended as {entry['outcome']}")
        actor = entry["decided_by_name"]
        return Resolution(entry["action"], entry["patch"], entry["text"], entry["tool"], actor)

    def claim(self, claim: Claim) -> None:
        """Uses an approval. This succeeds once, however many copies of the run ask."""
        digests = {"argument_digest": claim.argument_digest, "edited_digest": claim.edited_digest}
        self.request("POST", "approvals", claim.run_id, claim.pause_id, "claim", body=digests)

    def end(self, run: Run, error: BaseException | None = None) -> None:
        """Reports that a run is over. It has failed if it was stopped or `error` is given."""
        self._send_records(run)
        error = run.stopped or error
        report: dict[str, object] = {"state": "succeeded", "used": run.used}
        if isinstance(error, PolicyError):
            report |= {"state": "failed", "reason": error.code, "cap": error.details.get("cap")}
        elif error is not None:
            report |= {"state": "failed", "reason": "worker_error"}
        self.request("POST", "runs", run.id, "end", body=report)

    def pending(self) -> list[Approval]:
        """The project's newest pauses that wait for a person."""
        page = self.request("GET", "approvals", query={"pending": "true"})
        return decode(list[Approval], page["approvals"])

    def decide(self, run_id: str, pause_id: str, answer: Action | Resolution | Json) -> Approval:
        """Records a person's decision. It needs that person's token: a worker's cannot approve."""
        fields = resolution_fields(answer)
        # The patch is JSON text already, which keeps its numbers exact.
        members = encode({"action": fields.get("action"), "text": fields.get("text")})[1:]
        body = f'{{"patch": {fields.get("patch") or "null"}, {members}'
        entry = self.request("POST", "approvals", run_id, pause_id, "decision", body=body)
        return decode(Approval, entry)

    def request(
        self,
        method: str,
        resource: str,
        *parts: str,
        query: Json | None = None,
        body: Json | str | None = None,
    ) -> Any:
        """Calls `/api/v2/elitea_core/{resource}/prompt_lib/{project_id}/{parts}`."""
        route = ["api/v2/elitea_core", resource, "prompt_lib", str(self._project_id)]
        route += [quote(part, safe=":") for part in parts]
        path = "/".join([self._url.path.rstrip("/"), *route])
        if parameters := given(query or {}):
            path += f"?{urlencode(parameters)}"
        if not isinstance(body, str | None):
            body = encode(given(body))
        waits = (query or {}).get("wait", 0)
        status, answer = self._exchange(method, path, body, self._timeout + waits)
        if status < 300:
            return answer
        message = answer.pop("error", f"the control service answered {status}")
        fields = {"code": "CONTROL_REFUSED", "message": message, **answer, "status": status}
        raise PolicyError.from_dict(fields)

    def _exchange(
        self, method: str, path: str, body: str | None, timeout: float
    ) -> tuple[int, dict[str, Any]]:
        """`http.client` follows no redirect, so the token goes to this one host."""
        secure = self._url.scheme == "https"
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        host = self._url.netloc.rpartition("@")[2]
        try:
            with contextlib.closing(connect(host, timeout=timeout)) as connection:
                connection.request(method, path, body and body.encode(errors="replace"), headers)
                response = connection.getresponse()
                return response.status, {**json.loads(response.read(), parse_float=Decimal)}
        except (OSError, http.client.HTTPException, ValueError, TypeError) as error:
            message = f"the control service at {host} gave no usable answer: {error}"
            raise PolicyError("CONTROL_UNAVAILABLE", message) from error

    def _renew(self, run: Run, outside: Amount | None = None) -> Lease:
        totals = {"used": run.used, "spend_outside_gateway": outside}
        lease = self.request("POST", "runs", run.id, "lease", body=totals)
        run.observe_spend(lease["spend"])
        run.set_suspended_toolkit_types(lease["suspended_toolkit_types"])
        if lease["stop"] is not None:
            stop = PolicyError.from_dict(lease["stop"])
            run.stop(stop)
            raise stop
        return decode(Lease, lease)

    def _send_records(self, run: Run) -> None:
        """Records stay with the run until the service has them; it takes one twice unharmed."""
        if records := run.records:
            self._post_records(run.id, records)
            self._post_records(run.id, [r for r in run.take_records() if r.seq > records[-1].seq])

    def _post_records(self, run_id: str, records: list[StepRecord]) -> None:
        for start in range(0, len(records), _RECORDS_PER_REQUEST):
            steps = records[start : start + _RECORDS_PER_REQUEST]
            self.request("POST", "run_steps", run_id, body={"steps": steps})
        # An unattended run settles these pauses at once, so the host never saw them.
        for record in records:
            if record.summary.get("outcome") in _UNATTENDED:
                self.request("POST", "approvals", run_id, body=_pause_report(record))

    def __repr__(self) -> str:
        return f"<ControlClient for project {self._project_id} at {self._url.hostname}>"


def _pause_report(record: StepRecord) -> dict[str, object]:
    report = {
        "pause_id": record.summary["pause_id"],
        "call_id": record.call_id,
        "callers": record.callers,
    }
    if record.input_digest is None:
        return {**report, "kind": record.name}
    return report | {
        "toolkit": record.toolkit,
        "tool": record.name,
        "argument_digest": record.input_digest,
        "approval_rule": record.summary.get("approval_rule"),
    }
