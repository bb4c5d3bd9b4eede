import json
import subprocess
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import pytest
from elitea_policy import (
    Message,
    Policy,
    PolicyError,
    Reply,
    Resolution,
    ToolCall,
    argument_digest,
    verify_records,
)
from support import KEY, MARKER, MASKED_KEY, ROOT, refused

HELLO = {"message": "Hi", "n": 1.0}


def start(policy="version: 1", **options):
    return Policy.from_yaml(policy).start_run(**{"tier": "high", "run_id": "r1", **options})


def paused(run=None, arguments=HELLO):
    run = run or start()
    return run, run.before_tool("c1", "slack", "send_message", arguments)


def loop(run, messages, replies, answer):
    """The loop of the manual. Returns the end and the arguments of each executed call."""
    executed, replies = [], iter(replies)
    while True:
        turn = run.before_model("some-model", "Help.", messages, ["send_message"])
        reply = run.after_model(turn, next(replies))
        for call in reply.tool_calls:
            step = run.before_tool(call.id, "slack", call.name, call.arguments)
            if step.kind == "pause":
                step = run.resume(step.pause_id, answer, call.arguments)
            if step.kind == "proceed":
                executed.append(step.arguments)
                result = run.after_tool(step, {"ok": True})
            else:
                result = step.message
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        if not reply.tool_calls:
            end = run.finish(reply.text)
            if end.kind == "done":
                return end, executed
            messages.extend(end.retry_messages)


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (Reply("", [ToolCall("c1", "send_message", HELLO)]), {"message": "Hi" + MARKER, "n": 1.0}),
        (
            {"tool_calls": [{"id": "c1", "name": "send_message", "arguments": '{"message":"Hi"}'}]},
            json.dumps({"message": "Hi" + MARKER}, separators=(",", ":")),
        ),
    ],
)
@pytest.mark.parametrize("answer", ["approve", {"action": "approve"}, Resolution("approve")])
def test_the_loop_takes_classes_and_dicts(first, expected, answer):
    run = start(citations="required")
    end, executed = loop(run, [Message("user", "Greet")], [first, {"text": "Sent [1]."}], answer)
    assert repr(executed) == repr([expected])
    assert (end.text, end.grounding["sources_cited"]) == ("Sent [1].", 1)
    assert (run.used.tool_calls, run.used.model_turns) == (1, 2)


@pytest.mark.parametrize("first", [Message("user", "Go"), {"role": "user", "content": "Go"}])
def test_a_retry_has_the_callers_kind_of_message(first):
    run, messages = start(output_contract={"type": "format", "format": "json"}), [first]
    assert loop(run, messages, ["{", "{}"], None)[0].text == "{}"
    assert [type(message) for message in messages] == [type(first)] * 3
    with refused("OUTPUT_CONTRACT_VIOLATION"):
        loop(run, [first], ["{", "{"], None)
    assert run.stopped.code == "OUTPUT_CONTRACT_VIOLATION"


def test_suspended_tools_are_not_offered():
    tools = [{"toolkit": "slack", "name": "send_message"}, SimpleNamespace(toolkit="jira"), len]
    run = start(suspended_toolkit_types=["slack"])
    assert run.before_model("m", "", [], tools).tools == tools[1:]
    assert paused(run)[1].kind == "refuse"
    run.set_suspended_toolkit_types([])
    assert run.before_model("m", "", [], tools).tools == tools


def test_a_pause_shows_masked_arguments_and_an_edit_patches_the_real_ones():
    arguments = {"message": "Hi", "token": KEY, "n": 1.0}
    run, pause = paused(arguments=arguments)
    assert pause.arguments == {**arguments, "token": MASKED_KEY}
    assert "not made" in pause.message
    step = run.resume(pause.pause_id, Resolution("edit", {"message": "Bye", "x": 0.5}), arguments)
    assert repr(step.arguments) == repr({**arguments, "message": "Bye" + MARKER, "x": 0.5})


def test_a_restored_run_resumes_only_the_same_call():
    run, pause = paused()
    restored = Policy().restore_run(run.to_json())
    assert restored.pending == [replace(pause, arguments=None)]
    with refused("ARGUMENT_DIGEST_MISMATCH"):
        restored.resume(pause.pause_id, "approve", {**HELLO, "message": "Other"})
    step = restored.resume(pause.pause_id, {"action": "reject", "text": "Not now"})
    assert (step.error.code, "Not now" in step.message) == ("APPROVAL_REJECTED", True)


def test_a_claim_hook_guards_copies_of_a_run():
    run, pause = paused()
    claimed = set()

    def claim(approval):
        if approval.pause_id in claimed:
            raise PolicyError("ALREADY_CLAIMED", "another copy was first")
        claimed.add(approval.pause_id)

    first, second = (Policy().restore_run(run.to_json()) for _ in range(2))
    assert first.resume(pause.pause_id, "approve", HELLO, claim=claim).kind == "proceed"
    with refused("ALREADY_CLAIMED"):
        second.resume(pause.pause_id, "approve", HELLO, claim=claim)
    with refused("PAUSE_ALREADY_DECIDED"):
        second.resume(pause.pause_id, "approve", HELLO, claim=lambda _: False)
    with refused("INPUT_INVALID"):
        second.resume(pause.pause_id, "approve", HELLO, claim=lambda _: 0)
    with refused("INPUT_INVALID"):
        second.resume(pause.pause_id, True, HELLO)
    assert len(second.pending) == 1


@pytest.mark.parametrize(
    "arguments", [{"n": float("nan")}, {"s": "\ud83e"}, '{"s": "\ud83e"}', "{"]
)
def test_a_models_bad_arguments_are_refused_not_raised(arguments):
    assert paused(start(tier="low"), arguments)[1].error.code == "ARGUMENTS_INVALID"


def test_a_nested_agent_pauses_at_the_roots_tier():
    run = start(name="boss")
    child = run.delegate("helper")
    assert paused(child)[1].callers == ["boss", "helper"]
    restored = Policy().restore_run(run.to_json()).agent(child.index)
    question = restored.wait("which", "question")
    assert restored.resume(question.pause_id, Resolution("answer", text="This")).text == "This"


def test_spend_is_exact_and_a_bad_charge_changes_nothing():
    run = start(tier="low", run_caps={"max_spend": 1})
    for number in range(10):
        step = run.before_tool(f"c{number}", "github", "get_issue", {})
        for cost in (-1, float("nan"), float("inf")):
            with refused("INPUT_INVALID"):
                run.after_tool(step, "", cost=cost)
        assert "no such issue" in run.after_tool(step, OSError("no such issue"), cost=0.1)
    assert run.used.spend == run.caps.max_spend == Decimal(1)
    assert run.failure_streak.failures == 10


def test_the_clock_is_replaceable():
    now = 0
    run = start(clock=lambda: now, origin="schedule", on_approval_required="notify_and_wait")
    assert paused(run)[1].expires_at.isoformat() == "1970-01-02T00:00:00+00:00"
    now = 24 * 3600
    assert run.stopped.code == "approval_timed_out"


def test_a_stop_holds_and_the_records_verify():
    run, _ = paused()
    run.stop(PolicyError("STOPPED", "by hand", details={"who": "ops"}))
    with refused("STOPPED") as caught:
        run.before_model("m", "", [])
    assert caught.value.details == {"who": "ops"}
    records = run.take_records()
    verify_records("r1", records)
    assert (records[-1].hash, run.records) == (run.chain_head, [])
    with refused("STEP_CHAIN_BROKEN"):
        verify_records("r1", [replace(records[0], name="other")])


def test_a_run_that_rust_saved_goes_on_here():
    saved = (ROOT / "crates/elitea-policy/tests/engine/run/saved-v1.json").read_text()
    run = Policy().restore_run(saved, clock=lambda: 1_800_000_000)
    step = run.resume(run.pending[0].pause_id, "approve", {"n": 1, "to": "a@example.test"})
    run.after_tool(step, "sent")
    assert run.used.tool_calls == 3
    verify_records("r1", run.records)


def test_a_run_goes_to_node_and_comes_back():
    """`cargo xtask test python` builds the Node package first."""
    script = """
        import { readFileSync } from "node:fs";
        import { Policy } from "elitea-policy";
        const run = new Policy().restoreRun(readFileSync(0, "utf8"));
        const step = run.resume(run.pending[0].pauseId, "approve", { n: 1, message: "Hi" });
        run.afterTool(step, "sent");
        run.beforeTool("c2", "slack", "send_message", { message: "Bye", n: [10n ** 30n, 1, 1e21] });
        console.log(run.toJson());
    """
    command = ["node", "--input-type=module", "--eval", script]
    saved = subprocess.check_output(command, cwd=ROOT, input=paused()[0].to_json(), text=True)
    run = Policy().restore_run(saved)
    arguments = {"n": [10**30, 1.0, 1e21], "message": "Bye"}
    assert run.pending[0].argument_digest == argument_digest(arguments)
    step = run.resume(run.pending[0].pause_id, "approve", arguments)
    run.after_tool(step, "sent")
    assert run.used.tool_calls == 2
    verify_records("r1", run.records)
