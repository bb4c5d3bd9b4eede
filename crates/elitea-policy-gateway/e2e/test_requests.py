"""What reaches the provider."""

import gzip
import json

import pytest

from servers import send
from wire import *

ARGUMENTS = f'{{"n":7,"env":["{KEY}"]}}'


def text(kind="text"):
    return {"type": kind, "text": KEY}


def user(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


PLACES = [
    (CHAT, {"messages": [{"role": role, "content": KEY} for role in ("system", "function")]}),
    (CHAT, {"messages": [{"role": "user", "name": KEY, "content": [text()]}]}),
    (CHAT, user({"type": "refusal", "refusal": KEY}, {"type": "file", "file": {"filename": KEY}})),
    (CHAT, user({"type": "image_url", "image_url": {"url": f"https://a.example/?k={KEY}"}})),
    (CHAT, {"prediction": {"type": "content", "content": KEY}, "stop": [KEY], "user": KEY}),
    (CHAT, {"tools": [{"function": {"description": KEY, "parameters": {"default": KEY}}}]}),
    (CHAT, {"metadata": {"id": KEY}, "tomorrow": {"data": [[KEY]], KEY: 1, "type": f"a {KEY}"}}),
    (COMPLETIONS, {"prompt": [KEY, KEY], "suffix": KEY}),
    ("embeddings", {"input": KEY}),
    (RESPONSES, {"instructions": KEY, "prompt": {"variables": {"id": KEY, "b": text()}}}),
    (RESPONSES, {"input": [{"role": "user", "content": [text("input_text")]}]}),
    (RESPONSES, {"input": [{"type": "shell_call_output", "output": [{"stderr": KEY}]}]}),
    (RESPONSES, {"input": [{"type": "mcp_call", "arguments": ARGUMENTS, "error": KEY}]}),
    (RESPONSES, {"input": [{"type": "reasoning", "summary": [text("summary_text")]}]}),
    (
        RESPONSES,
        {"input": [{"type": "unheard_of", "id": KEY, "data": KEY, "result": {"deep": [KEY]}}]},
    ),
    (RESPONSES, {"input": [{"type": "reasoning", "encrypted_content": KEY}]}),
    (CHAT, user({"input_audio": {"data": KEY}}, {"file": {"file_data": KEY + "\n" + "A" * 999}})),
    (CHAT, user({"url": f"data:{KEY};base64,QUJD"}, {"url": f"data:image/png;base64,{KEY}"})),
    (MESSAGES, user({"type": "base64", "data": KEY}, {"signature": f"key={KEY}"})),
    (MESSAGES, {"system": [text() | {"citations": [{"cited_text": KEY}]}]}),
    (MESSAGES, user({"type": "document", "title": KEY, "source": {"type": "text", "data": KEY}})),
    (MESSAGES, user({"type": "tool_result", "content": [{"content": [text()]}]})),
    (MESSAGES, user({"type": "tool_use", "input": {"id": KEY, "type": KEY, "n": 1.50}})),
]


@pytest.mark.parametrize(("route", "fields"), PLACES)
def test_every_place_is_masked_and_no_other_byte_changes(gateway, provider, route, fields):
    body = json.dumps({"model": "m"} | fields, indent=1).encode()
    assert gateway.post(route, body).status == 200
    assert provider.requests[0].raw == body.replace(KEY.encode(), AWS.encode())


@pytest.mark.parametrize("arguments", [ARGUMENTS, ARGUMENTS.replace("A", "\\u0041", 1)])
def test_arguments_in_the_history_stay_valid_json(gateway, provider, arguments):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": arguments}}
    turn = {"role": "assistant", "content": None, "tool_calls": [call]}
    gateway.post(CHAT, {"model": "m", "messages": [turn]})
    block = f'{{"type":"tool_use","id":"t","name":"f","input":{arguments}}}'
    gateway.post(MESSAGES, f'{{"model":"m","messages":[{{"content":[{block}]}}]}}'.encode())
    chat, messages = provider.requests
    masked = f'{{"n":7,"env":["{AWS}"]}}'
    assert chat.json["messages"][0]["tool_calls"][0]["function"]["arguments"] == masked
    assert masked.encode() in messages.raw


def test_structure_media_and_odd_spellings_pass_byte_for_byte(start, provider):
    everything = {"type": "regex", "action": "mask", "patterns": ["[A-Za-z]+"]}
    server = start({"guardrails": [entry("input", everything)]})
    blocks = [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD", "detail": "low"}},
        {"type": "input_audio", "input_audio": {"data": "QUJD", "format": "wav"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}},
        {"type": "redacted_thinking", "data": "QUJD"},
        {"type": "tool_result", "tool_use_id": "toolu_1", "content": "1 \ud83d 2"},
    ]
    body = json.dumps({"model": "m", "tool_choice": "auto", **user(*blocks)})
    body = (body[:-1] + ' ,\r\n"seed": 12345678901234567890123, "top_p": 1.0E0 }').encode()
    server.post(CHAT, body)
    assert provider.requests[0].raw == body


def test_long_media_that_spells_a_key_by_chance_is_not_broken(gateway, provider):
    body = {"model": "m", **user({"type": "base64", "data": f"QUJD/{KEY}/" + "A" * 999})}
    gateway.post(MESSAGES, body)
    assert provider.requests[0].json == body


def test_the_name_of_a_prompt_variable_can_make_its_value_a_secret(gateway, provider):
    def prompt(secret):
        part = {"type": "input_text", "text": secret}
        image = {"type": "input_image", "image_url": "data:image/png;base64,QUJD"}
        variables = {"password": secret, "city": "Oslo", "db_password": part, "logo": image}
        return {"id": "p1", "variables": variables}

    provider.default = response() | {"prompt": prompt("FAKE-pw-0000")}
    reply = gateway.post(RESPONSES, request(RESPONSES, prompt=prompt("FAKE-pw-0000")))
    masked = prompt("[REDACTED:password-assignment]")
    assert (provider.requests[0].json["prompt"], reply.json["prompt"]) == (masked, masked)


def thinking(text):
    return {"type": "thinking", "thinking": text, "signature": "c2ln"}


def test_a_thinking_block_that_was_or_must_be_masked_is_left_out(gateway, provider):
    use = {"type": "tool_use", "id": "t", "name": "f", "input": {}}
    asked = {"role": "user", "content": "hi"}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t"}]}
    enabled = {"type": "enabled", "budget_tokens": 1024}
    kept = assistant(thinking("clean"), use)
    for sent, expected, mode in [
        ([kept, result], [kept, result], enabled),
        ([assistant(thinking(AWS), use), result], [assistant(use), result], {"type": "disabled"}),
        ([assistant(thinking(KEY), use), asked], [assistant(use), asked], enabled),
        ([assistant(thinking(KEY)), asked, kept], [asked, kept], enabled),
    ]:
        gateway.post(MESSAGES, {"model": "m", "thinking": enabled, "messages": [asked, *sent]})
        got = provider.requests[-1].json
        assert (got["messages"], got["thinking"]) == ([asked, *expected], mode)


@pytest.mark.parametrize("route", [COMPLETIONS, "embeddings"])
@pytest.mark.parametrize("ids", [[1, 2], [[1], [2]], ["a", [1]]])
def test_token_ids_are_refused_only_under_a_closed_entry(gateway, start, route, ids):
    assert gateway.post(route, request(route, ids)).code == (400, "guardrail_blocked")
    flagging = start({"guardrails": [entry("input", SECRETS | {"action": "flag"})]})
    assert flagging.post(route, request(route, ids)).status == 200


def test_embeddings_are_inspected_only_when_an_entry_says_so(start, provider):
    server = start({"guardrails": [entry("input", SECRETS)]})
    server.post("embeddings", request("embeddings", KEY))
    assert provider.requests[0].json["input"] == KEY


def test_a_block_names_its_cause_and_not_the_text(gateway, provider):
    reply = gateway.post(CHAT, request(CHAT, "about Project Falcon"))
    assert reply.code == (400, "guardrail_blocked")
    assert all(word in reply.json["error"]["message"] for word in ("input", "regex", "codename"))
    assert b"alcon" not in reply.raw
    assert not provider.requests


@pytest.mark.parametrize(
    "path",
    [
        "/v1/chat/completions",
        "/llm/v1/chat/completions/",
        "/llm/v1//chat/completions",
        "/llm/v1/Chat/Completions",
        "/llm/v1/chat%2Fcompletions",
        "/llm/v1/chat/completions;x",
        "/llm/v1/models/../chat/completions",
        "/llm/v1/models/..",
        "/llm/v1/models/%2e%2e",
        "/llm/v1/messages/batches",
        "/llm/v1/responses/r1",
        "/llm/v1/files",
    ],
)
def test_no_other_path_is_forwarded(gateway, provider, path):
    assert send(gateway.url + path, request(CHAT, KEY)).code == (404, "unknown_route")
    assert gateway.get(path).status == 404
    assert not provider.requests


@pytest.mark.parametrize(
    "body",
    [
        b'{"model":"m","input":"a","input":"%s"}' % KEY.encode(),
        b'{"model":"m","input":[{"text":"a","t\\u0065xt":"b"}]}',
        b'{"model":"m","MODEL":"other"}',
        b'{"model":["m"]}',
        b'{"model":"%s"}' % (b"m" * 257),
        b'{"model":"m","background":true}',
        b'{"model":"m"} {"input":"%s"}' % KEY.encode(),
        b'{"model":"m","input":"\xff"}',
        json.dumps(request(RESPONSES, KEY)).encode("utf-16"),
        b'{"input":' + b"[" * 128 + b"]" * 128 + b"}",
        b"[]",
        b"",
    ],
)
def test_a_body_that_two_readers_could_read_apart_is_refused(gateway, provider, body):
    reply = gateway.post(RESPONSES, body)
    assert reply.code == (400, "invalid_request")
    assert b"FAKE" not in reply.raw
    assert not provider.requests


def test_encodings_queries_methods_and_headers_carry_no_text(gateway, provider):
    packed = gzip.compress(json.dumps(request(CHAT, KEY)).encode())
    assert gateway.post(CHAT, packed, {"content-encoding": "gzip"}).status == 415
    assert gateway.post(f"{CHAT}?prompt={KEY}", request(CHAT)).status == 400
    assert gateway.post("models", request(CHAT, KEY)).status == 405
    assert not provider.requests
    headers = {"x-note": KEY, "cookie": KEY, "content-type": "application/json; charset=utf-7"}
    gateway.post(
        f"{CHAT}?beta=true", request(CHAT), headers | {"anthropic-beta": "b", "x-api-key": "own"}
    )
    assert provider.requests[0].path == "/v1/chat/completions?beta=true"
    assert provider.requests[0].headers == {
        "host": provider.url.removeprefix("http://"),
        "accept-encoding": "identity",
        "content-type": "application/json",
        "content-length": str(len(provider.requests[0].raw)),
        "anthropic-beta": "b",
        "x-api-key": "own",
    }


def test_128_levels_and_a_model_of_256_bytes_are_served(gateway):
    body = b'{"model":"%s","extra":%s}' % (b"m" * 256, b"[" * 127 + b"]" * 127)
    assert gateway.post(RESPONSES, body).status == 200


def test_a_schema_may_use_the_names_of_logprobs_and_token_ids(gateway, provider):
    schema = {"$defs": {"logprobs": {"type": "array"}}, "default": {"token_ids": [1]}}
    body = request(CHAT, tools=[{"function": {"name": "f", "parameters": schema}}])
    gateway.post(CHAT, body)
    assert provider.requests[0].json == body
