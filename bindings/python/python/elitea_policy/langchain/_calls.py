"""The tool calls of one reply: decided in order, approved by interrupts, run in parallel."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage
from langgraph.types import interrupt

from .. import Claim, Pause, PolicyError, Proceed, Step, _arguments
from .._agent import use_claim
from .._wire import decode
from . import _messages
from ._session import GatedCall, Session
from ._tools import Declarations

#: These leave the pause open, so the person can answer again.
_BAD_ANSWERS = ("INPUT_INVALID", "ARGUMENTS_INVALID", "ACTION_NOT_OFFERED", "EDIT_REFUSED")


def gate(session: Session, declarations: Declarations, calls: Sequence[ToolCall]) -> None:
    """Asks the run about each call. Asking in order keeps parallel calls under the caps."""
    uses = Counter(call["id"] for call in calls)
    session.calls = {}
    for call in calls:
        call_id, name, arguments = call["id"] or "", call["name"], call["args"]
        if uses[call["id"]] > 1:
            step = _refused("another call has the same id")
        elif not declarations.knows(session.policy, session.run.tier, name):
            step = _refused("no tool of this name is declared")
        else:
            toolkit, pinned = declarations.toolkit(name), declarations.categories.get(name)
            decided = session.run.before_tool(call_id, toolkit, name, arguments, pinned=pinned)
            step = decided.to_dict()
        session.calls[call_id] = GatedCall(name, _arguments.to_text(arguments), step)


def _refused(reason: str) -> dict[str, Any]:
    return {"kind": "refuse", "message": f"This call was not made: {reason}."}


def ask_for_approvals(session: Session) -> None:
    """Interrupts once for each pause. LangGraph replays this with the answers so far."""
    for call in session.calls.values():
        arguments = _arguments.like({}, call.arguments) if call.step["kind"] == "pause" else None
        while call.step["kind"] == "pause":
            pause = decode(Pause, call.step)
            arguments = pause.edited_arguments or arguments
            call.step = _resumed(session, call, pause, arguments).to_dict()


def _resumed(session: Session, call: GatedCall, pause: Pause, arguments: Any) -> Step:
    def resume(answer: Any) -> Step:
        def keep(claim: Claim) -> None:
            call.claims.append(claim.to_dict())

        return session.run.resume(pause.pause_id, answer, arguments, claim=keep)

    question = {"run_id": session.run.id, **pause.to_dict()}
    del question["edited_arguments"]
    if session.host.control:
        decision = session.host.control.decision(session.run, pause)
        while decision is None:
            # Only the ledger decides, so no resume value ends the wait.
            interrupt(question)
        return resume(decision)
    while True:
        answer = interrupt(question)
        try:
            return resume(answer)
        except TypeError as error:
            question = {**question, "error": str(error)}
        except PolicyError as error:
            if error.code not in _BAD_ANSWERS:
                raise
            question = {**question, "error": str(error)}


def permitted(session: Session, asked: ToolCall) -> ToolCall | ToolMessage:
    """The call to make, or its refusal. An approval is used up here, at the last moment."""
    call_id, name = asked["id"] or "", asked["name"]
    call = session.calls.get(call_id)
    step = _refused("the policy has not decided this very call")
    if call and (call.name, call.arguments) == (name, _arguments.to_text(asked["args"])):
        step = call.step
    if call is None or step["kind"] != "proceed":
        return _messages.refusal(call_id, name, step.get("message", "This call was not approved."))
    control = session.host.control
    if control:
        control.sync(session.run)
    for claim in call.claims:
        for hook in filter(None, (control.claim if control else None, session.host.claim)):
            use_claim(hook, decode(Claim, claim))
    return {**asked, "args": step["arguments"]}


def settle(session: Session, messages: Sequence[AnyMessage]) -> list[ToolMessage]:
    """Reports the results of the permitted calls, and returns them in their envelopes."""
    results = {m.tool_call_id: m for m in messages if isinstance(m, ToolMessage)}
    enveloped = []
    for call_id, call in session.calls.items():
        if call.step["kind"] != "proceed":
            continue
        permit, message = decode(Proceed, call.step), results.get(call_id)
        if message is None:
            session.run.after_tool(permit, "")
            continue
        result = _messages.result_of(message)
        text = session.run.after_tool(permit, str(result.text), failed=message.status == "error")
        enveloped.append(_messages.ready(result, text))
    session.calls = {}
    return enveloped
