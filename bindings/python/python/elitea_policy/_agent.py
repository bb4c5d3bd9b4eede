"""The steps that any agent of a run takes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal

from . import _arguments, _native
from ._conversation import Conversation, field
from ._results import Usage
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
from ._wire import decode, encode, given

_STEPS: dict[str, type[Step]] = {
    "proceed": Proceed,
    "refuse": Refuse,
    "pause": Pause,
    "continue": Continue,
}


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
        *,
        provider: str | None = None,
        purpose: Literal["turn", "summary", "compaction"] | None = None,
        estimate: Amount | None = None,
    ) -> Turn:
        """Checks the caps, applies the input guardrails and builds the request.

        Messages are `Message`s, or dicts in this package's, OpenAI's or Anthropic's shape. Tools
        are any objects; one with a `toolkit` and a `name` is left out while it is suspended.
        `estimate` is set aside from the spend cap until the call is reported.
        """
        conversation = Conversation(messages)
        offered = [tool for tool in tools or () if self._offers(tool)]
        options = _options(
            agent=self.index or None, provider=provider, purpose=purpose, estimate=estimate
        )
        turn = self._state.before_model(
            model, instructions or "", conversation.parts, options, self._clock()
        )
        screened = conversation.rebuilt(turn["messages"])
        self._typed_messages = bool(screened) and isinstance(screened[0], Message)
        return decode(Turn, {**turn, "messages": screened, "tools": offered})

    def after_model(self, turn: Turn, reply: Reply | Json | str) -> Reply:
        """Records the cost of a model call, and returns its reply as the guardrails left it."""
        reply = _reply(reply)
        sent = [(c.id, c.name, _arguments.to_text(c.arguments)) for c in reply.tool_calls]
        options = _options(usage=reply.usage, cost=reply.cost, truncated=reply.truncated or None)
        screened = self._state.after_model(turn.ticket, reply.text, sent, options, self._clock())
        calls = [
            call
            if back["arguments"] == text
            else replace(call, arguments=_arguments.like(call.arguments, back["arguments"]))
            for call, (_, _, text), back in zip(
                reply.tool_calls, sent, screened["tool_calls"], strict=True
            )
        ]
        return Reply(screened["text"], calls, reply.usage, reply.cost, reply.truncated)

    def model_failed(self, turn: Turn) -> None:
        """Reports a model call that gave no reply, and frees the money set aside for it."""
        self._state.model_failed(turn.ticket, self._clock())

    def before_tool(
        self,
        call_id: str,
        toolkit: str,
        tool: str,
        arguments: Arguments | None,
        *,
        toolkit_name: str | None = None,
        pinned: Category | None = None,
        kind: Literal["toolkit", "planner", "attachment", "agent"] | None = None,
        host_requires_approval: bool = False,
        awaits_credential: bool = False,
        estimate: Amount | None = None,
        pipeline_step: int = 0,
    ) -> Step:
        """Decides a tool call: suspensions, then caps, then approvals.

        The step's `arguments` are of the kind that was given, native or JSON text. Asking again
        about a paused call gives the same pause.
        """
        options = _options(
            agent=self.index or None,
            toolkit_name=toolkit_name,
            pinned=pinned,
            kind=kind,
            host_requires_approval=host_requires_approval or None,
            awaits_credential=awaits_credential or None,
            estimate=estimate,
            pipeline_step=pipeline_step or None,
        )
        call = (call_id, tool, _arguments.to_text(arguments))
        return _step(self._state.before_tool(toolkit, call, options, self._clock()), arguments)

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
        copies, give `claim`: it is called just before an approval is used, and must raise for all
        but the first use of a pause id. Its exception leaves the pause open.
        """
        request = (pause_id, encode(resolution_fields(answer)), _arguments.to_text(arguments))
        step = self._state.resume(*request, claim is None, self._clock())
        if claim is not None and "claim" in step:
            use_claim(claim, decode(Claim, step["claim"]))
            step = self._state.resume(*request, True, self._clock())
        return _step(step, arguments)

    def after_tool(
        self,
        step: Proceed,
        result: object,
        *,
        failed: bool = False,
        records: int | None = None,
        cost: Amount | None = None,
    ) -> str:
        """Counts a tool's result, or with `failed` its error, and envelopes it for the model.

        Without `records`, only the built-in search tools count any. `cost` overrides the price.
        """
        if not isinstance(step, Proceed):
            raise TypeError("only a step of the kind `proceed` has a result")
        options = _options(failed=failed or None, records=records, cost=cost)
        content = _arguments.result_text(result)
        return self._state.after_tool(step.ticket, content, options, self._clock())

    def wait(
        self, step_id: str, kind: Literal["hitl_node", "static_pause", "question", "credential"]
    ) -> Step:
        """Pauses at a step that is no tool call. `step_id` names the node, question or toolkit."""
        return _step(self._state.wait(str(self.index), step_id, kind, self._clock()), None)

    def finish(self, answer: str) -> End:
        """Checks the final answer: its contract, then its grounding.

        A first breach of the contract gives a `Retry`, and a second one raises.
        """
        end = self._state.finish(str(self.index), answer, self._clock())
        if end["kind"] == "done":
            return decode(Done, end)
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
        index = self._state.delegate(str(self.index), encode({"name": name, **options}))
        return Agent(self._state, self._clock, index)

    def guardrail(
        self, stage: Stage, model: str, *, provider: str | None = None
    ) -> _native.Guardrail:
        """The guardrail entries that apply to this run's calls of a model."""
        return self._state.guardrail(stage, model, provider)

    def _offers(self, tool: object) -> bool:
        toolkit, name = field(tool, "toolkit"), field(tool, "name")
        if not isinstance(toolkit, str):
            return True
        return self._state.offers(toolkit, field(tool, "toolkit_name"), name or "")

    def __repr__(self) -> str:
        return f"<Agent {self.index} of the run {self._state.status()['id']!r}>"


def use_claim(hook: Callable[[Claim], object], claim: Claim) -> None:
    """A hook that returns `False`, or a coroutine that nobody awaits, has claimed nothing."""
    if hook(claim) not in (None, True):
        raise TypeError("`claim` must return `None`, and raise to refuse")


def _options(**options: object) -> str:
    """JSON, or nothing when none is given."""
    chosen = given(options)
    return encode(chosen) if chosen else ""


def _reply(reply: object) -> Reply:
    if isinstance(reply, str):
        return Reply(reply)
    text, calls, usage = field(reply, "text"), field(reply, "tool_calls"), field(reply, "usage")
    if text is None:
        text = field(reply, "content")
    if text is None and calls is None:
        raise TypeError("a reply has `text`, `tool_calls` or both")
    if not isinstance(text, str | None):
        raise TypeError("a reply's `text` is a string, with its calls in `tool_calls`")
    for misplaced in ("toolCalls", "function_call"):
        if field(reply, misplaced):
            raise TypeError(f"a reply's calls go in `tool_calls`, not in `{misplaced}`")
    return Reply(
        text or "",
        [_call(call) for call in calls or ()],
        usage if usage is None or isinstance(usage, Usage) else Usage(**usage),
        field(reply, "cost"),
        bool(field(reply, "truncated")),
    )


def _call(call: object) -> ToolCall:
    function = field(call, "function") or call
    read = ToolCall(field(call, "id"), field(function, "name"), field(function, "arguments"))
    if read.id is None or read.name is None or read.arguments is None:
        raise TypeError("a tool call has an `id`, a `name` and `arguments`")
    return read


def resolution_fields(answer: Action | Resolution | Json) -> dict[str, object]:
    match answer:
        case str():
            return {"action": answer}
        case Resolution():
            fields: Json = {**replace(answer, patch=None).to_dict(), "patch": answer.patch}
        case {}:
            fields = answer
        case _:
            raise TypeError('an answer is an action such as "approve", a dict or a `Resolution`')
    patch = fields.get("patch")
    return {**fields, "patch": None if patch is None else _native.arguments_text(patch)}


def _step(step: dict[str, Any], given_arguments: object) -> Step:
    for key in ("arguments", "edited_arguments"):
        if step.get(key) is not None:
            step[key] = _arguments.like(given_arguments, step[key])
    return decode(_STEPS[step["kind"]], step)
