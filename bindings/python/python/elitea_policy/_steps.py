"""What goes into a run, and what it answers."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from ._error import PolicyError
from ._results import Usage, Verdict
from ._types import (
    Action,
    Amount,
    ApprovalRule,
    Arguments,
    Category,
    Grounding,
    Observation,
    PauseKind,
)
from ._wire import Record


@dataclass(frozen=True, slots=True)
class ToolCall(Record):
    """A call that a model asks for. `arguments` are native values or JSON text."""

    id: str
    name: str
    arguments: Any


@dataclass(frozen=True, slots=True)
class Message(Record):
    """One message of a conversation. A dict with the same keys does as well."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    tool_call_id: str | None = None


@dataclass(frozen=True, slots=True)
class Reply(Record):
    """What a model answered.

    Without `usage`, tokens are estimated from the text. `cost` overrides the policy's prices.
    `truncated` says that the provider stopped at the output token limit.
    """

    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    usage: Usage | None = None
    cost: Amount | None = None
    truncated: bool = False

    def to_message(self) -> Message:
        """The assistant message to add to the conversation."""
        return Message("assistant", self.text, self.tool_calls)


@dataclass(frozen=True, slots=True)
class Turn(Record):
    """What to send to the model.

    `messages` and `tools` are the caller's own objects, except that a masked message is a copy and
    a suspended tool is left out. With `may_stream`, the answer may be shown as it arrives, through
    the stream of `Run.guardrail("output", model)`.
    """

    ticket: int
    system: str
    messages: list[Any]
    tools: list[Any]
    response_format: dict[str, Any] | None
    may_stream: bool
    verdicts: list[Verdict]


@dataclass(frozen=True, slots=True)
class Proceed(Record):
    """Call the tool with these `arguments`, then report it with `after_tool`."""

    ticket: int
    call_id: str
    arguments: Any
    category: Category
    observed: list[Observation]
    kind: Literal["proceed"] = "proceed"


@dataclass(frozen=True, slots=True)
class Refuse(Record):
    """Do not take the step. Give the model `message` in place of a result."""

    error: PolicyError
    message: str
    kind: Literal["refuse"] = "refuse"


@dataclass(frozen=True, slots=True)
class Pause(Record):
    """Ask a person for one of `actions`, then `resume`.

    `arguments` are for display, with secrets masked. If an edit needs a further approval, resume
    with `edited_arguments`. The run keeps neither.
    """

    pause_id: str
    pause_kind: PauseKind
    is_approval: bool
    actions: list[Action]
    call_id: str
    callers: list[str]
    expires_at: datetime | None
    toolkit: str | None
    toolkit_name: str | None
    tool: str | None
    category: Category | None
    approval_rule: ApprovalRule | None
    argument_digest: str | None
    arguments: Any
    edited_arguments: Any = field(repr=False)
    kind: Literal["pause"] = "pause"

    @property
    def message(self) -> str:
        """What to tell the model, for a host that goes on without waiting."""
        return "This call was not made: it waits for a person's decision."


@dataclass(frozen=True, slots=True)
class Continue(Record):
    """A pause that held no tool call is over. `text` is what the person answered or edited."""

    action: Action
    text: str | None
    kind: Literal["continue"] = "continue"

    @property
    def message(self) -> str:
        """What to tell the model."""
        return self.text or ""


Step: TypeAlias = Proceed | Refuse | Pause | Continue


@dataclass(frozen=True, slots=True)
class Resolution(Record):
    """What a person decided.

    `patch` is a JSON merge patch to the original arguments, for an `edit`. `text` is a comment or
    an answer. With `tool`, a pause on any other tool is refused. `actor` goes in the step record.
    """

    action: Action
    patch: Arguments | None = None
    text: str | None = None
    tool: str | None = None
    actor: str | None = None


@dataclass(frozen=True, slots=True)
class Claim(Record):
    """An approval that is about to be used."""

    run_id: str
    pause_id: str
    argument_digest: str | None
    edited_digest: str | None


@dataclass(frozen=True, slots=True)
class Done(Record):
    """Show `text`, which is the answer as the output guardrails left it."""

    text: str
    grounding: Grounding | None
    kind: Literal["done"] = "done"


@dataclass(frozen=True, slots=True)
class Retry(Record):
    """The answer breaks the contract. Add `retry_messages` and call the model again."""

    retry_messages: list[Any]
    kind: Literal["retry"] = "retry"


End: TypeAlias = Done | Retry


@dataclass(frozen=True, slots=True)
class StepRecord(Record):
    """One link in a run's hash chain. It holds digests, never content.

    `at` stays RFC 3339 text, because the hash covers digits that a `datetime` would drop.
    """

    seq: int
    at: str
    kind: Literal["model", "tool", "approval", "credential", "output", "error"]
    name: str
    status: Literal["ok", "failed", "refused", "paused"]
    callers: list[str]
    toolkit: str | None
    call_id: str | None
    input_digest: str | None
    output_digest: str | None
    summary: dict[str, Any]
    prev_hash: str
    hash: str


@dataclass(frozen=True, slots=True)
class FailureStreak(Record):
    """Failures of one tool with no success of that tool between them."""

    toolkit: str
    tool: str
    failures: int
