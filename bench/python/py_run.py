"""What a run adds to each step of a Python agent. The rows are those of src/bin/run.rs."""

# needs: python-package

from _harness import INPUTS, OURS, best_ns, prose, report
from elitea_policy import Policy

policy = Policy.load(INPUTS / "masking.yaml")
send = ("slack", "send_message", {"channel": "support", "message": prose(250)})
read = ("github", "get_issue", {"issue_number": 12})
reply = {"text": prose(500)}


def tool_step(call, result):
    run = policy.start_run(tier="high", run_id="r1")
    step = run.before_tool("c1", *call)
    if step.kind == "pause":
        step = run.resume(step.pause_id, "approve", call[2])
    run.after_tool(step, result)


def model_step(messages):
    run = policy.start_run(tier="high", run_id="r1")
    run.after_model(run.before_model("some-model", "You run the help desk.", messages), reply)


def history(kibibytes):
    return [{"role": "user", "content": prose(1 << 10)} for _ in range(kibibytes)]


for work, step, *inputs in [
    ("a read with a 1 KiB result", tool_step, read, prose(1 << 10)),
    ("a read with a 1 MiB result", tool_step, read, prose(1 << 20)),
    ("a send, paused, approved and marked", tool_step, send, "sent"),
    ("a model call with 4 KiB of history", model_step, history(4)),
    ("a model call with 1 MiB of history", model_step, history(1 << 10)),
]:
    report(f"Run: {work}, Python", OURS, best_ns(lambda step=step, inputs=inputs: step(*inputs)))
