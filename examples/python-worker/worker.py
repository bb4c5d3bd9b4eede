"""A support agent that refunds an invoice once a person agrees. Its model is a stand-in."""

import uuid
from pathlib import Path

from elitea_policy import Message, Pause, Policy, Proceed, Reply, Retry, ToolCall, Turn

POLICY = Policy.load(Path(__file__).with_name("elitea-policy.yaml"))
INSTRUCTIONS = "You handle refunds for a web shop."


def call_model(turn: Turn) -> Reply:
    """Replace this with your provider: send `turn.system`, `turn.messages` and `turn.tools`."""
    results = [message.content for message in turn.messages if message.role == "tool"]
    if not results:
        print(f"The model reads: {turn.messages[0].content}")
        return Reply(tool_calls=[ToolCall("c1", "get_invoice", {"id": 4471})])
    if len(results) == 1:
        return Reply(tool_calls=[ToolCall("c2", "refund", {"id": 4471, "amount": 80})])
    return Reply("I refunded $80 [2]." if "refunded" in results[-1] else "I made no refund.")


def execute(tool: str, arguments: dict[str, int]) -> dict[str, int]:
    return {"refunded": arguments["amount"]} if tool == "refund" else {"total": 80}


def person_agrees(pause: Pause) -> bool:
    return input(f"Allow {pause.tool} with {pause.arguments}? [y/N] ").strip().lower() == "y"


def answer(question: str) -> str:
    run = POLICY.start_run(tier="high", run_id=str(uuid.uuid4()), citations="required")
    messages = [Message("user", question)]
    while True:
        turn = run.before_model("stand-in", INSTRUCTIONS, messages)
        reply = run.after_model(turn, call_model(turn))
        if not reply.tool_calls:
            end = run.finish(reply.text)
            if not isinstance(end, Retry):
                return end.text
            messages += end.retry_messages
            continue
        messages.append(reply.to_message())
        for call in reply.tool_calls:
            step = run.before_tool(call.id, "billing", call.name, call.arguments)
            if isinstance(step, Pause):
                # A worker could stop here, and go on tomorrow in another process.
                run = POLICY.restore_run(run.to_json())
                action = "approve" if person_agrees(step) else "reject"
                step = run.resume(step.pause_id, {"action": action}, call.arguments)
            if isinstance(step, Proceed):
                result = run.after_tool(step, execute(call.name, step.arguments))
            else:
                result = step.message
            messages.append(Message("tool", result, tool_call_id=call.id))


if __name__ == "__main__":
    print(answer("Please refund invoice 4471. My password=" + "FAKE-0000 if you need it."))
