"""What comes back from the provider, unary."""

import gzip
import json

import pytest

from servers import Reply, free_port
from wire import *

ARGUMENTS = json.dumps({"env": KEY})
LOGPROBS = [{"token": piece, "bytes": list(piece.encode())} for piece in cut(KEY, 4)]
SAID = {
    "content": KEY,
    "refusal": KEY,
    "reasoning_content": KEY,
    "audio": {"transcript": KEY, "data": "QUJD"},
    "annotations": [{"url_citation": {"title": KEY}}],
    "function_call": {"arguments": ARGUMENTS},
    "tool_calls": [{"function": {"arguments": ARGUMENTS}}, {"custom": {"input": f"run {KEY}"}}],
}
ITEMS = [
    {"type": "reasoning", "summary": [{"text": KEY}], "encrypted_content": "QUJD"},
    {"type": "shell_call", "action": {"commands": [KEY], "env": {"id": KEY}}},
    {"type": "tool_search_call", "arguments": {"name": KEY}},
    {"type": "image_generation_call", "revised_prompt": KEY, "result": "QUJD"},
    {"type": "unheard_of", "data": KEY},
]
BLOCKS = [
    {"type": "thinking", "thinking": KEY, "signature": "c2ln"},
    {"type": "text", "text": KEY, "citations": [{"cited_text": KEY}]},
    {"type": "server_tool_use", "input": {"query": KEY}},
]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        (CHAT, chunk({"message": SAID}, {"message": SAID})),
        (COMPLETIONS, answer(COMPLETIONS, KEY)),
        (RESPONSES, response(*ITEMS) | {"instructions": KEY}),
        (MESSAGES, message(*BLOCKS) | {"stop_sequence": KEY}),
    ],
)
def test_every_place_is_masked_and_no_other_byte_changes(gateway, provider, route, body):
    provider.default = raw = json.dumps(body, indent=2).encode()
    assert gateway.post(route, request(route)).raw == raw.replace(KEY.encode(), AWS.encode())


def test_logprobs_are_dropped_unless_entries_only_flag(gateway, start, provider):
    flagging = start({"guardrails": [entry("output", SECRETS | {"action": "flag"})]})
    for route, body in [
        (CHAT, chunk({"message": {"content": KEY}, "logprobs": {"content": LOGPROBS}})),
        (COMPLETIONS, chunk({"text": KEY, "logprobs": {"top_logprobs": [{"FAKE": 0}]}})),
        (RESPONSES, response(output_message(output_text(KEY) | {"logprobs": LOGPROBS}))),
    ]:
        provider.default = body
        masked = gateway.post(route, request(route)).raw
        assert AWS.encode() in masked and b"FAKE" not in masked and b"bytes" not in masked
        assert flagging.post(route, request(route)).raw == json.dumps(body).encode()
    assert flagging.log.count("flagged") == 3


def test_a_block_in_tool_arguments_refuses_the_answer(gateway, provider):
    provider.default = response(function_call(0, '{"to":"project\\u0020falcon"}'))
    assert gateway.post(RESPONSES, request(RESPONSES)).code == (400, "guardrail_blocked")


@pytest.mark.parametrize("streams", [False, True])
def test_errors_and_headers_are_passed_on_masked(gateway, provider, streams):
    headers = {"retry-after": "7", "x-request-id": "r1", "set-cookie": "session=1"}
    provider.script += [
        Reply({"error": {"message": f"bad {KEY}", "code": "slow_down"}}, 429, headers),
        Reply(f"<p>{KEY}</p>".encode(), 500, {"content-type": "text/html"}),
    ]
    first, second = (gateway.post(CHAT, request(CHAT, stream=streams)) for _ in range(2))
    assert (first.code, first.json["error"]["message"]) == ((429, "slow_down"), f"bad {AWS}")
    assert [first.headers.get(name) for name in headers] == ["7", "r1", None]
    assert (second.status, second.raw) == (500, f"<p>{AWS}</p>".encode())


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=307, headers={"location": "/v1/elsewhere"}),
        Reply(gzip.compress(KEY.encode()), headers={"content-encoding": "gzip"}),
        Reply(b'{"text":"%s","text":"a"}' % KEY.encode()),
        Reply(chunks=stream(CHAT, cut(KEY, 5)), headers={"content-type": "text/plain"}),
    ],
)
def test_an_answer_that_cannot_be_inspected_is_withheld(gateway, provider, reply):
    provider.default = reply
    refused = gateway.post(CHAT, request(CHAT))
    assert refused.code == (502, "upstream_invalid")
    assert "location" not in refused.headers and b"FAKE" not in refused.raw
    assert len(provider.requests) == 1


def test_a_dead_provider_is_a_502_that_costs_nothing(start):
    server = start({}, "--upstream", f"http://127.0.0.1:{free_port()}/v1")
    assert server.post(CHAT, request(CHAT)).code == (502, "upstream_unavailable")
    assert server.metric("gateway_input_tokens_total") == 0


def test_connections_to_the_provider_are_reused_until_it_closes_them(start, provider):
    server = start(GUARDED)
    provider.script += [
        {},
        Reply.events(stream(CHAT, ["a"])),
        Reply({}, headers={"connection": "close"}),
    ]
    assert [server.post(CHAT, request(CHAT)).status for _ in range(4)] == [200] * 4
    peers = [r.peer for r in provider.requests]
    assert peers[0] == peers[1] == peers[2] != peers[3]


@pytest.mark.parametrize("quoted", [KEY, "FAKE-provider-key"])
def test_no_kind_of_error_passes_on_a_secret_or_the_providers_key(start, provider, quoted):
    server = start(GUARDED, "--upstream-key-secret", "KEY", env={"KEY": "FAKE-provider-key"})
    error = {"error": {"message": f"bad {quoted}"}}
    for route, reply in [
        (CHAT, Reply(error, 400, {"x-error": f"bad {quoted}"})),
        (CHAT, Reply(error)),
        ("embeddings", Reply(error)),
        (CHAT, Reply(chunks=[frame(error)], headers={"content-type": "Text/Event-Stream"})),
        (RESPONSES, Reply.events(responses_stream([], response() | error, "failed"))),
    ]:
        provider.default = reply
        got = server.post(route, request(route))
        assert b"bad [REDACTED:" in got.raw and "FAKE" not in f"{got.headers}{got.raw}"
