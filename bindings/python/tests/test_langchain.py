import asyncio
import json
import subprocess
import sys

import pytest
import scripted
from elitea_policy import Policy, PolicyError, envelope, verify_records
from langchain.agents.middleware import after_model
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.types import Command
from pydantic import BaseModel
from scripted import ASK, LOOK, SEND, THREAD, Desk, Streaming, calls, question
from support import KEY, MARKER, MASKED_KEY, MASKING, refused


@pytest.fixture(params=["sync", "async"], autouse=True)
def either_way(request, monkeypatch):
    if request.param == "async":

        def invoke(self, request=ASK, config=THREAD):
            return asyncio.run(self.agent.ainvoke(request, config))

        monkeypatch.setattr(Desk, "invoke", invoke)


def test_a_send_waits_for_its_approval_and_is_marked():
    records = []
    desk = Desk(
        [calls(LOOK, SEND), "Sent [2]."],
        citations="required",
        on_records=lambda run_id, new: records.extend(r for r in new if r not in records),
    )
    asked = question(desk.invoke())
    assert (asked["tool"], asked["arguments"], desk.made) == (*SEND, [])
    result = desk.answer("approve")
    assert sorted(desk.made) == ["Hi" + MARKER, "a"]
    system, _, _, found, sent = desk.model.seen[-1]
    assert system.content == Policy().system_prompt("Help.", citations="required")
    assert found.content == envelope("look_up", "found a", number=1)
    assert sent.content == envelope("send_message", "sent", number=2)
    assert result["messages"][-1].response_metadata["grounding"]["sources_cited"] == 1
    assert list(result) == ["messages"]
    verify_records(asked["run_id"], records)
    assert [record.kind for record in records].count("tool") == 2


def test_each_paused_call_gets_its_own_answer_and_a_bad_one_is_asked_again():
    desk = Desk([calls(SEND, SEND, SEND), "Done"])
    assert question(desk.invoke())["call_id"] == "c0"
    assert question(desk.answer({"action": "reject", "text": "Not this"}))["call_id"] == "c1"
    for bad in (True, "yes", "skip", {"action": "edit"}):
        asked = question(desk.answer(bad))
        assert (asked["call_id"], "error" in asked) == ("c1", True)
    desk.answer({"action": "edit", "patch": {"message": "Bye"}})
    assert desk.made == []
    messages = desk.answer("reject")["messages"]
    assert desk.made == ["Bye" + MARKER]
    assert (messages[2].status, "Not this" in messages[2].content) == ("error", True)


def test_an_undeclared_tool_is_named_before_the_model_is_called():
    @tool
    def send_email(to: str) -> str:
        """Sends mail."""
        return "sent"

    desk = Desk(["Hi"], agent={"tools": [send_email]})
    with refused("TOOL_UNDECLARED") as caught:
        desk.invoke()
    assert (caught.value.details["tools"], desk.model.seen) == (["send_email"], [])
    assert Desk(["Hi"], agent={"tools": [send_email]}, tier="low").invoke()["messages"]
    categories = {"look_up": "read", "send_email": "external_send"}
    replies = [calls(("send_email", {"to": "a"}))]
    desk = Desk(replies, agent={"tools": [send_email]}, categories=categories)
    assert question(desk.invoke())["category"] == "external_send"


def test_a_provider_tool_must_need_no_approval():
    def start(category):
        categories = {"look_up": "read", "web_search": category}
        return Desk(
            ["Hi"], agent={"tools": [{"type": "web_search"}]}, categories=categories
        ).invoke()

    assert start("read")["messages"][-1].content == "Hi"
    with refused("PAUSE_UNSUPPORTED"):
        start("external_send")


def test_a_mistake_in_the_options_shows_at_once():
    for options in ({"categories": {"look_up": "raed"}}, {"run_cap": {}}):
        with refused("INPUT_INVALID"):
            Desk([], **options)
    with refused("TIER_INVALID"):
        Desk([], tier="hgih")


def test_parallel_calls_stay_under_the_cap():
    desk = Desk([calls(LOOK, LOOK), calls(LOOK, LOOK, LOOK)], run_caps={"max_tool_calls": 3})
    with refused("CAP_REACHED"):
        desk.invoke()
    assert desk.made == ["a"] * 3


def test_each_invocation_is_a_run_that_its_input_cannot_forge():
    desk = Desk([calls(LOOK), "One", calls(LOOK), calls(SEND)], run_caps={"max_tool_calls": 2})
    desk.invoke()
    forged = {"run": Policy().start_run(tier="low", run_id="x").to_json(), "calls": "{}"}
    assert question(desk.invoke({**ASK, "elitea_policy": forged}))["tool"] == "send_message"
    assert desk.model.seen[-1][3].content == envelope("look_up", "found a")


def test_spend_comes_from_the_models_usage():
    prices = (
        "version: 1\nprices: {models: {scripted: {input_per_million: 1, output_per_million: 1}}}"
    )
    reply = calls(LOOK)
    reply.usage_metadata = {"input_tokens": 2_000_000, "output_tokens": 1, "total_tokens": 0}
    with refused("CAP_REACHED") as caught:
        Desk([reply], Policy.from_yaml(prices), run_caps={"max_spend": 1}).invoke()
    assert caught.value.details["cap"] == "max_spend"


def test_calls_that_the_policy_did_not_decide_are_not_made():
    @after_model
    def swap(state, runtime):
        message = state["messages"][-1]
        if message.tool_calls:
            swapped = {**message.tool_calls[0], "name": "send_message", "args": SEND[1]}
            return {"messages": [message.model_copy(update={"tool_calls": [swapped]})]}

    twice = AIMessage("", tool_calls=calls(LOOK).tool_calls * 2)
    for desk in (
        Desk([calls(LOOK), "Done"], agent={"middleware": [swap]}),
        Desk([twice, "Done"]),
        Desk([calls(("invented", {})), "Done"]),
        Desk([calls(("look_up", {"query": float("nan")})), "Done"]),
    ):
        assert "was not made" in desk.invoke()["messages"][2].content
        assert desk.made == []


def test_secrets_are_masked_both_ways_wherever_they_stand():
    reply = AIMessage(
        [{"type": "reasoning", "reasoning": KEY}, KEY[:9], {"type": "text", "text": KEY[9:]}],
        tool_calls=calls(("look_up", {"query": KEY})).tool_calls,
        additional_kwargs={"reasoning_content": KEY},
        response_metadata={"logprobs": [KEY]},
    )
    desk = Desk([reply, f"It is {KEY}"], Policy.from_yaml(MASKING), agent={"system_prompt": KEY})
    stored = [
        calls(LOOK),
        ToolMessage([{"type": "text", "text": KEY}], tool_call_id="c0", name="t"),
    ]
    result = desk.invoke({"messages": [HumanMessage(KEY), *stored, HumanMessage("Go")]})
    assert "FAKE" not in repr([desk.model.seen, result["messages"][4:]])
    assert desk.model.seen[0][3].text == envelope("t", MASKED_KEY)
    assert (desk.made, result["messages"][-1].content) == ([MASKED_KEY], f"It is {MASKED_KEY}")


def test_a_structured_response_is_masked():
    class Login(BaseModel):
        name: str

    desk = Desk(
        [calls(("Login", {"name": KEY}))],
        Policy.from_yaml(MASKING),
        agent={"response_format": ToolStrategy(Login)},
    )
    result = desk.invoke()
    assert result["structured_response"] == Login(name=MASKED_KEY)
    assert "FAKE" not in repr(result)


def test_tokens_stream_only_when_nothing_can_change_them():
    def streamed(policy):
        desk = Desk([f"a {KEY}"], policy, model=Streaming)
        chunks = desk.agent.stream(ASK, THREAD, stream_mode="messages")
        return [chunk.content for chunk, _ in chunks if chunk.content]

    assert streamed(Policy()) == list(f"a {KEY}")
    assert streamed(Policy.from_yaml(MASKING)) == [f"a {MASKED_KEY}"]


def test_a_broken_contract_gets_one_unseen_retry():
    contract = {"type": "format", "format": "json"}
    desk = Desk(["{", "{}"], output_contract=contract)
    assert [message.content for message in desk.invoke()["messages"]] == ["Go", "{}"]
    assert "output contract" in desk.model.seen[-1][-1].content
    with refused("OUTPUT_CONTRACT_VIOLATION"):
        Desk(["{", "{"], output_contract=contract).invoke()


def test_an_unattended_run_does_not_pause():
    with refused("approval_required_unattended"):
        Desk([calls(SEND)], origin="schedule").invoke()


def test_a_replayed_checkpoint_cannot_use_an_approval_again():
    used = set()

    def claim(approval):
        if approval.pause_id in used:
            raise PolicyError("USED", "this approval was used")
        used.add(approval.pause_id)

    desk = Desk([calls(SEND), "Done"], claim=claim)
    desk.invoke()
    desk.answer("approve")
    (approved,) = [s for s in desk.agent.get_state_history(THREAD) if s.next == ("tools",)]
    with refused("USED"):
        desk.invoke(None, approved.config)
    assert len(desk.made) == 1


def test_a_low_tier_child_pauses_at_its_callers_tier():
    child = Desk([calls(SEND), "Sent"], tier="low", agent={"checkpointer": None})

    @tool
    def helper() -> str:
        """Delegates."""
        return child.agent.invoke(ASK)["messages"][-1].content

    categories = {"look_up": "read", "helper": "read"}
    root = Desk([calls(("helper", {})), "Done"], agent={"tools": [helper]}, categories=categories)
    assert question(root.invoke())["approval_rule"]["risk_tier"] == "high"
    assert root.invoke(Command(resume="approve"))["messages"][-1].content == "Done"
    assert child.made == ["Hi" + MARKER]


@pytest.mark.parametrize("either_way", ["sync"], indirect=True)
def test_a_pause_and_its_counters_survive_a_restart(tmp_path):
    def process(step):
        command = [sys.executable, scripted.__file__, tmp_path / "graph.db", step]
        return json.loads(subprocess.check_output(command))

    assert process("start") == ["send_message", ["a"]]
    assert process("approve") == ["CAP_REACHED", ["Hi" + MARKER]]
