"""The messages and replies of testdata/conversations.yaml, and those that only Python has."""

import json
import math
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from elitea_policy import Message, Policy, Reply, ToolCall, Usage
from pydantic import BaseModel, Field
from ruamel.yaml import YAML
from support import KEY, MASKED_KEY, MASKING, ROOT, refused

CASES = YAML(typ="safe", pure=True).load(ROOT / "testdata/conversations.yaml")


def each(section):
    return pytest.mark.parametrize("case", CASES[section].values(), ids=CASES[section])


def filled(value, secret):
    return json.loads(json.dumps(value).replace("SECRET", secret).replace("KEPT", KEY))


def start():
    return Policy.from_yaml(MASKING).start_run(tier="low", run_id="r1")


def replied(reply):
    run = start()
    return run.after_model(run.before_model("m", "", []), reply)


@each("messages")
def test_every_text_is_masked_in_a_copy(case):
    given = filled(case, KEY)
    assert start().before_model("m", "", given).messages == filled(case, MASKED_KEY)
    assert given == filled(case, KEY)


@each("tool results")
def test_a_tools_result_is_known_as_one(case):
    policy = Policy.from_yaml(
        MASKING.replace("action: mask", "action: mask, content: tool_results", 1)
    )
    turn = policy.start_run(tier="low", run_id="r1").before_model("m", "", filled(case, KEY))
    assert turn.messages == filled(case, MASKED_KEY)


@each("turns with a result")
def test_a_result_from_before_the_run_counts_as_read(case):
    policy = Policy.from_yaml("{version: 1, tiers: {medium: {read_then_act: true}}}")
    run = policy.start_run(tier="medium", run_id="r1")
    run.before_model("m", "", [{"role": "user", "content": "Look it up"}, *case])
    assert run.before_tool("c", "slack", "send_message", {}).kind == "pause"


@each("unreadable messages")
def test_what_cannot_be_read_is_refused_and_not_quoted(case):
    with refused("INPUT_INVALID") as caught:
        start().before_model("m", "", [filled(case, KEY)])
    assert caught.value.message.startswith("messages[0]: ")
    assert KEY not in repr(caught.value)


@each("replies")
def test_a_reply_keeps_only_its_masked_text_and_calls(case):
    reply = replied(filled(case[0], KEY))
    arguments = [call.arguments for call in reply.tool_calls]
    assert [reply.text, arguments] == filled(case[1:], MASKED_KEY)
    assert KEY not in repr(reply)


@each("unreadable replies")
def test_a_reply_that_would_lose_something_is_refused(case):
    with refused("INPUT_INVALID") as caught:
        replied(filled(case, KEY))
    assert KEY not in repr(caught.value)


class Block(BaseModel):
    type: str = "text"
    text: str
    tags: set[str] | None = None
    data: bytes | None = None


def test_classes_are_read_and_the_rest_is_the_callers_own():
    def conversation(key, block):
        return [
            {"role": "user", "content": "half \ud83d", "sent": b"\x00"},
            Message("assistant", "", [ToolCall("c", "f", {"n": 7.0, "env": (key,)})]),
            {"role": "assistant", "content": [block]},
        ]

    given = conversation(KEY, Block(text=KEY))
    turn = start().before_model("m", f"Use {KEY}", [*given, Reply(KEY)])
    masked = conversation(MASKED_KEY, {"type": "text", "text": MASKED_KEY})
    assert repr(turn.messages) == repr([*masked, Message("assistant", MASKED_KEY)])
    assert turn.messages[0] is given[0]
    assert (KEY not in turn.system, turn.verdicts[0].outcome) == (True, "masked")


def test_a_pydantic_model_is_read_whatever_its_fields():
    blocks = [Block(text="a", tags={KEY}), Block(text=KEY, data=b"\xff")]
    turn = start().before_model("m", "", [{"role": "user", "content": blocks}])
    assert repr(turn.messages).count(MASKED_KEY) == 2


def test_many_texts_under_a_long_key_do_not_repeat_it():
    key = "k" * 1_000_000
    turn = start().before_model("m", "", [{"role": "user", key: [KEY] * 20_000}])
    assert turn.messages[0][key] == [MASKED_KEY] * 20_000


def test_an_object_that_could_hide_text_is_refused():
    loop = {"role": "user"}
    loop["again"] = loop
    for message in (
        {"role": "user", "content": [SimpleNamespace(type="text", text=KEY)]},
        {"role": "user", "content": "a", "notes": {KEY}},
        {"role": "tool", "content": KEY.encode()},
        {"role": "user", 1: KEY},
        loop,
    ):
        with refused("INPUT_INVALID"):
            start().before_model("m", "", [message])


def test_a_reply_can_be_any_object():
    call = SimpleNamespace(id="c", name="f", arguments={"key": KEY})
    reply = replied(SimpleNamespace(text=KEY, tool_calls=[call], usage={"input_tokens": 2}))
    assert reply == Reply(MASKED_KEY, [ToolCall("c", "f", {"key": MASKED_KEY})], Usage(2))
    assert start().guardrail("output", "m").check(KEY).text == MASKED_KEY


def test_a_masked_copy_keeps_late_fields_and_aliases():
    @dataclass
    class Note:
        role: str
        content: str = field(init=False, default="")

    class Aliased(BaseModel):
        role: str = "user"
        text: str = Field(alias="content")

    note = Note("user")
    note.content = KEY
    first, second = start().before_model("m", "", [note, Aliased(content=KEY)]).messages
    assert (first.content, note.content) == (MASKED_KEY, KEY)
    assert second == {"role": "user", "content": MASKED_KEY}


def test_masked_arguments_that_are_no_json_are_still_refused():
    call = ToolCall("c", "f", {"password": 20481024, "amount": math.inf})
    masked = replied(Reply("", [call])).tool_calls[0].arguments
    assert "20481024" not in masked
    assert start().before_tool("c", "jira", "list_projects", masked).kind == "refuse"


def test_the_list_of_messages_has_128_levels():
    def read(levels):
        nested = json.loads("[" * (levels - 2) + '"a"' + "]" * (levels - 2))
        return start().before_model("m", "", [{"role": "user", "a": nested}])

    assert len(read(128).messages) == 1
    with refused("INPUT_INVALID"):
        read(129)
