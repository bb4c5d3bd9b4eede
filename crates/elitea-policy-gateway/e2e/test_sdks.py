"""The official SDKs, in Python and Node, with only their base URL changed."""

import json
import shutil
import subprocess
from pathlib import Path

import anthropic
import openai
import pytest
from pydantic import TypeAdapter

import sdk_client
from servers import HANG_UP, Reply
from wire import *


@pytest.fixture(params=["python", "node"])
def sdk(request, gateway):
    def run(route, *bodies, url=gateway.url):
        calls = [{"route": route, "body": body} for body in bodies]
        if request.param == "python":
            return sdk_client.run(url, calls)
        command = [shutil.which("node"), Path(__file__).with_name("sdk_client.mjs"), url]
        return json.loads(subprocess.check_output(command, input=json.dumps(calls), text=True))

    return run


def said(*texts, tools=()):
    return {"texts": list(texts), "tools": list(tools)}


@pytest.mark.parametrize("route", FORMATS)
def test_secrets_are_masked_both_ways_wherever_a_stream_is_cut(sdk, provider, route):
    text = f"id {KEY} ok {TOK}"
    cuts = [[text[:at], text[at:]] for at in range(1, len(text))]
    provider.script += [answer(route, text), *(Reply.events(stream(route, c)) for c in cuts)]
    results = sdk(route, request(route, text), *[request(route, text, stream=True)] * len(cuts))
    assert results == [said(f"id {AWS} ok {GH}")] * (1 + len(cuts))
    assert all(AWS.encode() in r.raw and b"FAKE" not in r.raw for r in provider.requests)


def test_interleaved_choices_are_masked_apart(sdk, provider):
    pieces = zip(cut(f"a {KEY} a", 6), cut(f"b {KEY} b", 6), strict=True)
    deltas = [delta(i, role="assistant", content=pair[i]) for pair in pieces for i in (0, 1)]
    provider.default = Reply.events([*deltas, delta(1, "stop"), delta(0, "stop"), DONE])
    assert sdk(CHAT, request(CHAT, stream=True, n=2)) == [said(f"a {AWS} a", f"b {AWS} b")]


@pytest.mark.parametrize("route", TOOL_FORMATS)
def test_parallel_tool_calls_arrive_masked_and_valid(sdk, provider, route):
    calls = [f'{{"n":7,"env":["\\u0041{KEY[1:]}"]}}', json.dumps({"id": TOK}), '{"ok":true}']
    provider.default = Reply.events(tool_stream(route, calls))
    expected = [{"n": 7, "env": [AWS]}, {"id": GH}, {"ok": True}]
    assert sdk(route, request(route, stream=True)) == [said(tools=expected)]


def test_strict_tools_which_the_helpers_parse_early_still_work(sdk, provider):
    provider.default = Reply.events(tool_stream(CHAT, [json.dumps({"k": KEY}), "{}"], False))
    tool = {"type": "function", "function": {"name": "f", "strict": True, "parameters": {}}}
    assert sdk(CHAT, request(CHAT, stream=True, tools=[tool])) == [said(tools=[{"k": AWS}, {}])]


@pytest.mark.parametrize("route", FORMATS)
def test_blocks_and_broken_streams_raise_typed_errors(sdk, provider, route):
    provider.script += [
        answer(route, "on Project Falcon"),
        Reply.events(stream(route, ["fine so far, pro", "ject fal", "con and more"])),
        Reply.events([*stream(route, ["one ", "two ", "three ", "four"])[:4], HANG_UP]),
    ]
    streamed = request(route, stream=True)
    results = sdk(route, request(route, "project falcon"), request(route), streamed, streamed)
    blocked = {"error": "guardrail_blocked", "type": "guardrail_error"}
    assert results[:2] == [blocked | {"class": "BadRequestError"}] * 2
    assert results[2].items() >= blocked.items()
    assert results[3]["error"] == "upstream_unavailable"
    assert len(provider.requests) == 3


@pytest.mark.parametrize("route", [CHAT, MESSAGES])
def test_a_failed_detector_is_not_retried(sdk, start, provider, route):
    provider.default = Reply(status=500)
    detector = {"type": "http", "action": "block", "url": provider.url + "/classify"}
    server = start({"guardrails": [entry("input", detector)], "egress_allowlist": ["127.0.0.1"]})
    [result] = sdk(route, request(route), url=server.url)
    assert (result["error"], result["type"]) == ("guardrail_unavailable", "guardrail_error")
    assert [r.path for r in provider.requests] == ["/classify"]


def test_events_that_the_gateway_makes_up_have_the_published_shapes(gateway, provider):
    shapes = {
        CHAT: openai.types.chat.ChatCompletionChunk,
        RESPONSES: openai.types.responses.ResponseStreamEvent,
        MESSAGES: anthropic.types.RawMessageStreamEvent,
    }
    for route, shape in shapes.items():
        for frames in stream(route, ["ends in AKIA"]), tool_stream(route, ['{"a":1}']):
            provider.default = Reply.events(frames)
            events = gateway.post(route, request(route, stream=True)).events
            for event in events:
                if "response" not in event:
                    TypeAdapter(shape).validate_python(event)


def test_embeddings_models_and_token_counts(gateway, provider):
    provider.script += [
        {"data": [{"embedding": [0.5], "index": 0}], "usage": {"prompt_tokens": 3}},
        {"data": [{"id": "m"}]},
        {"id": "ft:m:acme"},
        {"input_tokens": 3},
    ]
    with openai.OpenAI(base_url=f"{gateway.url}/llm/v1", api_key="key") as gpt:
        assert gpt.embeddings.create(model="m", input=[KEY]).data[0].embedding == [0.5]
        assert [model.id for model in gpt.models.list()] == ["m"]
        assert gpt.models.retrieve("ft:m:acme").id == "ft:m:acme"
    with anthropic.Anthropic(base_url=f"{gateway.url}/llm", api_key="key") as claude:
        messages = request(CHAT, KEY)["messages"]
        assert claude.beta.messages.count_tokens(model="m", messages=messages).input_tokens == 3
    embedding, _, _, count = provider.requests
    assert embedding.json["input"] == [AWS]
    assert count.path == "/v1/messages/count_tokens"
    assert count.json["messages"][0]["content"] == AWS
