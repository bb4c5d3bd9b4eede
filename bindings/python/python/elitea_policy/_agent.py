"""The steps that any agent of a run takes."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack

from . import _arguments, _native
from ._conversation import at, edited, field
from ._error import PolicyError
from ._results import Usage, Verdict
from ._steps import (
    Claim,
    Continue,
    Done,
    End,
    Message,
    Pause,
    Proceed,
    Refuse,
    Reply,
    Resolution,
    Retry,
    Step,
    ToolCall,
    Turn,
)
from ._types import Action, AgentKind, Amount, Arguments, Category, Clock, Json, Stage
from ._wire import decode, encode, more

_STEPS: dict[str, type[Step]] = {"refuse": Refuse, "pause": Pause, "continue": Continue}


class ModelOptions(TypedDict, total=False):
    """The keywords of `before_model`. `estimate` is set aside until the call is reported."""

    provider: str | None
    purpose: Literal["turn", "summary", "compaction"] | None
    estimate: Amount | None


class ToolCallOptions(TypedDict, total=False):
    """The keywords of `before_tool`. Only calls of the kind `toolkit` count toward the caps."""

    toolkit_name: str | None
    pinned: Category | None
    kind: Literal["toolkit", "planner", "attachment", "agent"] | None
    host_requires_approval: bool
    awaits_credential: bool
    estimate: Amount | None
    pipeline_step: int


class ResultOptions(TypedDict, total=False):
    """The keywords of `after_tool`. Without `records`, only the built-in search tools count any."""

    failed: bool
    records: int | None
    cost: Amount | None


class Agent:
    """An agent, pipeline or LLM node of a run. All of them share the root's tier and counters.

    The methods may be called from several threads.
    """

    def __init__(self, state: _native.Run, clock: Clock, index: int) -> None:
        self._state = state
        self._clock = clock
        self._typed_messages = False
        self.index = index
        """Names this agent to `Run.agent` once the run has been saved and restored."""

    def before_model(
        self,
        model: str,
        instructions: str,
        messages: Iterable[object],
        tools: Iterable[object] | None = (),
        **options: Unpack[ModelOptions],
    ) -> Turn:
        """Checks the caps, applies the input guardrails and builds the request.

        Messages are `Message`s, or dicts in this package's, OpenAI's or Anthropic's shape. Tools
        are any objects; one with a `toolkit` and a `name` is left out while it is suspended.
        """
        given = [item.to_message() if type(item) is Reply else item for item in messages]
        tools = list(tools or ())
        turn = self._state.before_model(
            self.index, model, instructions or "", given, tools, more(options), self._clock()
        )
        self._typed_messages = bool(given) and isinstance(given[0], Message)
        return Turn(
            turn["ticket"],
            turn["system"],
            edited(given, turn["edits"]),
            tools and [tool for tool, stays in zip(tools, turn["offered"], strict=True) if stays],
            turn["response_format"],
            turn["may_stream"],
            [Verdict(**verdict) for verdict in turn["verdicts"]],
        )

    def after_model(self, turn: Turn, reply: Reply | Json | str) -> Reply:
        """Records the cost of a model call, and returns its reply as the guardrails left it."""
        facts = {
            key: fact
            for key in ("usage", "cost", "truncated")
            if (fact := field(reply, key)) is not None and fact is not False
        }
        text, calls = self._state.after_model(turn.ticket, reply, more(facts), self._clock())
        if not isinstance(facts.get("usage"), Usage | None):
            facts["usage"] = Usage(**facts["usage"])
        calls = [
            ToolCall(call["id"], call["name"], edited(at(reply, call["path"]), call["masked"]))
            for call in calls
        ]
        return Reply(text, calls, **facts)

    def model_failed(self, turn: Turn) -> None:
        """Reports a model call that gave no reply, and frees the money set aside for it."""
        self._call("model_failed", ticket=turn.ticket)

    def before_tool(
        self,
        call_id: str,
        toolkit: str,
        tool: str,
        arguments: Arguments | None,
        **options: Unpack[ToolCallOptions],
    ) -> Step:
        """Decides a tool call: suspensions, then caps, then approvals.

        The step's `arguments` are of the kind that was given, native or JSON text. Asking again
        about a paused call gives the same pause.
        """
        sent = _arguments.to_text(arguments)
        step = self._state.before_tool(
            self.index, call_id, toolkit, tool, sent, more(options), self._clock()
        )
        return _step(step, sent, arguments)

    def resume(
        self,
        pause_id: str,
        answer: Action | Resolution | Json,
        arguments: Arguments | None = None,
        *,
        claim: Callable[[Claim], object] | None = None,
    ) -> Step:
        """Applies a person's decision, once, to the call that had these `arguments`.

        The call is decided again under the current policy. If a saved run may have several live
        copies, give `claim`: it is called just before an approval is used, and must raise or return
        `False` for all but the first use of a pause id. The pause then stays open.
        """
        sent = _arguments.to_text(arguments)
        request = {"pause_id": pause_id, "resolution": resolution_fields(answer), "arguments": sent}
        step = self._call("resume", **request, claimed=claim is None)
        if claim is not None and "claim" in step:
            use_claim(claim, decode(Claim, step["claim"]))
            step = self._call("resume", **request, claimed=True)
        return _step(step, sent, arguments)

    def after_tool(self, step: Proceed, result: object, **options: Unpack[ResultOptions]) -> str:
        """Counts a tool's result and envelopes it for the model. An exception is a failed one."""
        if not isinstance(step, Proceed):
            raise PolicyError("INPUT_INVALID", "only a step of the kind `proceed` has a result")
        if isinstance(result, BaseException):
            result, options = str(result), {"failed": True, **options}
        content = _arguments.result_text(result)
        return self._state.after_tool(step.ticket, content, more(options), self._clock())

    def wait(
        self, step_id: str, kind: Literal["hitl_node", "static_pause", "question", "credential"]
    ) -> Step:
        """Pauses at a step that is no tool call. `step_id` names the node, question or toolkit."""
        return _step(self._call("wait", id=step_id, kind=kind, agent=self.index), "", None)

    def finish(self, answer: str) -> End:
        """Checks the final answer: its contract, then its grounding.

        A first breach of the contract gives a `Retry`, and a second one raises.
        """
        end = self._call("finish", answer=answer, agent=self.index)
        if end["kind"] == "done":
            return Done(**end)
        messages = end["retry_messages"]
        return Retry(decode(list[Message], messages) if self._typed_messages else messages)

    def delegate(
        self,
        name: str,
        *,
        kind: AgentKind = "agent",
        step_limit: int | None = None,
        output_contract: _native.OutputContract | Json | None = None,
    ) -> "Agent":
        """Adds an agent, pipeline or LLM node that this one calls."""
        options = {"kind": kind, "step_limit": step_limit, "output_contract": output_contract}
        index = self._call("delegate", options={"name": name, **options}, agent=self.index)
        return Agent(self._state, self._clock, index)

    def guardrail(
        self, stage: Stage, model: str, *, provider: str | None = None
    ) -> _native.Guardrail:
        """The guardrail entries that apply to this run's calls of a model."""
        return self._state.guardrail(encode({"stage": stage, "model": model, "provider": provider}))

    def _call(self, operation: str, /, **request: object) -> Any:
        return json.loads(self._state.call(operation, encode(request), self._clock()))

    def __repr__(self) -> str:
        return f"<Agent {self.index} of the run {self._call('status')['id']!r}>"


def use_claim(hook: Callable[[Claim], object], claim: Claim) -> None:
    """A hook that returns a count of 0, or a coroutine that nobody awaits, has claimed nothing."""
    outcome = hook(claim)
    if outcome is False:
        raise PolicyError("PAUSE_ALREADY_DECIDED", "another copy of this run has this approval")
    if outcome is not None and outcome is not True:
        raise PolicyError("INPUT_INVALID", "`claim` must return `True`, `False` or nothing")


def resolution_fields(answer: Action | Resolution | Json) -> dict[str, object]:
    match answer:
        case str():
            return {"action": answer}
        case Resolution():
            fields: Json = {**replace(answer, patch=None).to_dict(), "patch": answer.patch}
        case {}:
            fields = answer
        case _:
            problem = 'an answer is an action such as "approve", a dict or a `Resolution`'
            raise PolicyError("INPUT_INVALID", problem)
    patch = fields.get("patch")
    return {**fields, "patch": None if patch is None else _native.arguments_text(patch)}


def _step(step: dict[str, Any], sent: str, own: object) -> Step:
    """Reads a step about the caller's `own` arguments, which were `sent` as text."""
    for key in ("arguments", "edited_arguments"):
        if (text := step.get(key)) is not None:
            step[key] = own if text == sent and own is not None else _arguments.like(own, text)
    return Proceed(**step) if step["kind"] == "proceed" else decode(_STEPS[step["kind"]], step)
