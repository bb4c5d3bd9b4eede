"""Streamed answers, judged by their raw bytes."""

import contextlib
import http.client
import itertools
import json
import threading
import time

import pytest

from servers import HANG_UP, Reply, wait_until
from wire import *


@pytest.fixture
def relay(gateway, provider):
    def relay(route, frames, server=gateway, **extra):
        provider.default = Reply.events(frames)
        return server.post(route, request(route, stream=True, **extra))

    return relay


@contextlib.contextmanager
def open_stream(server, route=CHAT):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)) as c:
        c.request("POST", f"/llm/v1/{route}", json.dumps(request(route, "four", stream=True)))
        with c.getresponse() as response:
            yield response


@pytest.mark.parametrize("route", FORMATS)
def test_no_cut_lets_a_piece_of_a_secret_out(relay, route):
    text = f"id {KEY} ok"
    for pieces in [list(text), *([text[:at], text[at:]] for at in range(len(text) + 1))]:
        reply = relay(route, stream(route, pieces))
        assert streamed_text(route, reply.events) == f"id {AWS} ok"
        assert b"FAKE" not in reply.raw and b"AKIA" not in reply.raw


@pytest.mark.parametrize("route", FORMATS)
def test_a_long_token_in_small_pieces_is_one_marker(relay, route):
    jwt = ".".join(["eyJ" + "FAKE" * 60] * 2 + ["FAKE" * 53])
    reply = relay(route, stream(route, cut(f"a {jwt}", 7)))
    assert streamed_text(route, reply.events) == "a [REDACTED:jwt]"
    assert b"FAKE" not in reply.raw


@pytest.mark.parametrize("route", FORMATS)
def test_a_clean_stream_passes_byte_for_byte(relay, route):
    frames = [b": hello\r\n\r\n", *stream(route, ["1, ", "2, ", "3!\n"])]
    reply = relay(route, frames, stream_options={"include_usage": True})
    assert reply.raw == b"".join(frames)


@pytest.mark.parametrize("last", ["completed", "incomplete", "failed"])
def test_the_closing_events_of_responses_repeat_what_the_deltas_said(relay, last):
    reply = relay(RESPONSES, stream(RESPONSES, ["use " + TOK[:15], TOK[15:]], last))
    events = reply.events
    assert b"FAKE" not in reply.raw
    assert streamed_text(RESPONSES, events) == f"use {GH}"
    assert events[-1]["response"]["output"][0]["content"][0]["text"] == f"use {GH}"
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    names = [line[7:] for line in reply.raw.decode().splitlines() if line.startswith("event: ")]
    assert names == [event["type"] for event in events]


@pytest.mark.parametrize("route", FORMATS)
@pytest.mark.parametrize("ending", [[HANG_UP], [], [b'data: {"cut'], [frame({"error": {}}), DONE]])
def test_a_stream_that_breaks_off_releases_nothing_and_says_so(relay, route, ending):
    frames = stream(route, ["use " + TOK[:15], "LAST" + TOK[19:]])
    sent = list(itertools.takewhile(lambda frame: b"LAST" not in frame, frames))
    reply = relay(route, sent + ending)
    assert b"FAKE" not in reply.raw
    assert "error" in reply.events[-1]


def test_reasoning_and_content_are_masked_apart(relay):
    frames = [
        delta(reasoning_content="use AKIAFAKE"),
        delta(content="Hi"),
        delta(reasoning_content="FAKEFAKEFAKE now", tomorrow={"deep": KEY[:9]}),
        delta(tomorrow={"deep": KEY[9:]}, refusal=KEY[:9]),
        delta(finish="stop", refusal=KEY[9:]),
        DONE,
    ]
    reply = relay(CHAT, frames)
    texts = [
        streamed_text(CHAT, reply.events, f) for f in ("reasoning_content", "content", "refusal")
    ]
    assert texts == [f"use {AWS} now", "Hi", AWS]
    assert (
        b"FAKE" not in reply.raw
        and json.dumps({"deep": AWS}).replace(" ", "").encode() in reply.raw
    )


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_an_event_may_arrive_byte_by_byte(relay, ending):
    raw = b"".join(stream(CHAT, [f"ñ雪🦊 {KEY}"])).replace(b"\n", ending)
    assert streamed_text(CHAT, relay(CHAT, cut(raw, 1)).events) == f"ñ雪🦊 {AWS}"


def test_text_in_start_events_joins_the_deltas(relay):
    rest = [{"type": "text_delta", "text": KEY[9:]}]
    reply = relay(MESSAGES, messages_stream(({"type": "text", "text": KEY[:9]}, rest)))
    assert (streamed_text(MESSAGES, reply.events), b"AKIA" in reply.raw) == (AWS, False)
    at = {"output_index": 0, "content_index": 0}
    for start in [
        ("content_part.added", at | {"part": output_text(KEY[:9])}),
        ("output_item.added", {"output_index": 0, "item": output_message(output_text(KEY[:9]))}),
    ]:
        events = [start, ("output_text.delta", at | {"delta": KEY[9:]})]
        reply = relay(RESPONSES, responses_stream(events, response()))
        assert (streamed_text(RESPONSES, reply.events), b"AKIA" in reply.raw) == (AWS, False)


@pytest.mark.parametrize(
    "kind",
    ["refusal", "reasoning_summary_text", "custom_tool_call_input", "audio.transcript", "new"],
)
def test_every_kind_of_responses_delta_is_joined(relay, kind):
    events = [(f"{kind}.delta", {"output_index": 1, "delta": piece}) for piece in cut(KEY, 6)]
    reply = relay(RESPONSES, responses_stream(events, response()))
    assert "".join(event.get("delta", "") for event in reply.events) == AWS


def test_thinking_is_complete_before_its_signature(relay):
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in cut(KEY, 6)]
    signature = {"type": "signature_delta", "signature": "c2ln"}
    citation = {"type": "citations_delta", "citation": {"cited_text": KEY}}
    blocks = ({"type": "thinking"}, [*deltas, signature]), ({"type": "text"}, [citation])
    got = [
        e["delta"]
        for e in relay(MESSAGES, messages_stream(*blocks)).events
        if "index" in e and "delta" in e
    ]
    assert "".join(delta["thinking"] for delta in got[:-2]) == AWS
    assert got[-2:] == [signature, citation | {"citation": {"cited_text": AWS}}]


def test_logprobs_running_copies_and_comments_leak_nothing(relay):
    def piece(text, so_far):
        choice = {"index": 0, "delta": {"content": text}, "message": {"content": so_far}}
        return frame(chunk(choice | {"logprobs": {"content": [{"token": text}]}}))

    frames = [piece(KEY[:12], KEY[:12]), piece(KEY[12:], KEY), f": {KEY}\n\n".encode(), DONE]
    reply = relay(CHAT, frames)
    assert (streamed_text(CHAT, reply.events), b"FAKE" in reply.raw) == (AWS, False)


def test_arguments_are_released_whole_where_each_format_wants_them(relay):
    calls = [json.dumps({"k": KEY}), '{"n":1}']
    masked = [json.dumps({"k": AWS}), '{"n":1}']
    *earlier, finish = relay(CHAT, tool_stream(CHAT, calls)).events
    assert finish["choices"][0]["finish_reason"] == "tool_calls"
    assert [
        c["function"]["arguments"] for c in finish["choices"][0]["delta"]["tool_calls"]
    ] == masked
    assert '"id": "call1"' in json.dumps(earlier) and "REDACTED" not in json.dumps(earlier)
    events = relay(RESPONSES, tool_stream(RESPONSES, calls)).events
    assert [e.get("delta") or e["arguments"] for e in events if "arguments" in e["type"]] == [
        masked[0],
        masked[0],
        masked[1],
        masked[1],
    ]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    events = relay(MESSAGES, tool_stream(MESSAGES, calls)).events
    assert [
        e["delta"]["partial_json"] for e in events if e["type"] == "content_block_delta"
    ] == masked


@pytest.mark.parametrize("route", TOOL_FORMATS)
def test_a_flag_holds_nothing_and_a_block_releases_nothing(relay, start, route):
    frames = tool_stream(route, ['{"about":"project falcon"}'])
    flagging = start({"guardrails": [entry("output", FALCON | {"action": "flag"})]})
    assert relay(route, frames, flagging).raw == b"".join(frames)
    wait_until(lambda: "flagged" in flagging.log)
    blocked = relay(route, frames)
    assert blocked.events[-1]["error"]["code"] == "guardrail_blocked"
    assert b"abo" not in blocked.raw


@pytest.mark.parametrize("route", FORMATS)
def test_a_block_ends_the_stream_after_a_clean_prefix(relay, route):
    reply = relay(route, stream(route, ["fine. ", "pro", "ject fal", "con", " and more"]))
    assert streamed_text(route, reply.events) == "fine. "
    assert reply.events[-1]["error"]["type"] == "guardrail_error"
    assert reply.raw.endswith(b"}\n\n") and b"more" not in reply.raw
    assert (b"event: error\n" in reply.raw) == (route in (RESPONSES, MESSAGES))


def test_clean_text_arrives_before_the_provider_goes_on(gateway, provider):
    received = threading.Event()

    def frames():
        yield delta(content="Hello, ")
        received.wait(20)
        yield DONE

    provider.default = Reply.events(frames())
    with open_stream(gateway) as reply:
        assert b'"Hello, "' in reply.readline()
        received.set()


def test_a_slow_caller_slows_the_provider_and_one_who_leaves_cancels_it(start, provider):
    server, sent = start({}), []
    big = delta(content="1 " * 32_000)
    provider.default = Reply.events(sent.append(1) or big for _ in itertools.count())

    def has_stalled():
        before = len(sent)
        time.sleep(0.5)
        return len(sent) == before

    with open_stream(server) as reply:
        reply.readline()
        wait_until(has_stalled)
    assert provider.cancelled.wait(20)
    assert wait_until(lambda: server.metric("gateway_output_tokens_total")) >= 16_000
    assert server.metric("gateway_input_tokens_total") == 1


@pytest.mark.parametrize("route", FORMATS)
def test_usage_is_counted_unary_streamed_and_after_a_block(relay, start, provider, route):
    server = start(GUARDED)

    def tokens():
        return [server.metric(f"gateway_{side}_tokens_total") for side in ("input", "output")]

    provider.default = answer(route, "a")
    server.post(route, request(route))
    reply = relay(route, stream(route, ["a"]), server)
    assert tokens() == [22, 14]
    if route in (CHAT, COMPLETIONS):
        assert provider.requests[-1].json["stream_options"] == {"include_usage": True}
        assert b"usage" not in reply.raw
    relay(route, stream(route, ["1234" * 100, " project falcon "]), server)
    assert tokens()[0] > 22 and tokens()[1] == 14 + 104


def test_a_finish_reason_does_not_end_a_text_that_goes_on(relay):
    frames = [delta(content=piece, finish="stop") for piece in cut(f"id {KEY} ok {KEY}", 6)]
    for ending in [[DONE], [], [HANG_UP]]:
        reply = relay(CHAT, frames + ending)
        assert streamed_text(CHAT, reply.events) == f"id {AWS} ok {AWS}"
        assert b"FAKE" not in reply.raw


@pytest.mark.parametrize("error", [{}, "broken"])
def test_no_text_follows_an_error(relay, error):
    frames = [delta(content=KEY[:8]), frame({"error": error}), delta(content=KEY[8:]), DONE]
    assert b"FAKE" not in relay(CHAT, frames).raw


def test_json_lines_are_not_taken_for_events(relay):
    lines = [delta(content=piece).removeprefix(b"data: ")[:-1] for piece in cut(KEY, 8)]
    reply = relay(CHAT, lines)
    assert (reply.events[-1]["error"]["code"], b"FAKE" in reply.raw) == ("upstream_invalid", False)


def usage_chunk(sent, received):
    usage = {"prompt_tokens": sent, "completion_tokens": received}
    return frame(chunk({"index": 0, "delta": {"content": "1234"}}, usage=usage))


@pytest.mark.parametrize(
    ("route", "frames", "expected"),
    [
        (CHAT, [usage_chunk(0, 0), delta(content="1234" * 9), DONE], [1, 10]),
        (CHAT, [usage_chunk(5, 2), delta(content="1234" * 9)], [5, 11]),
        (
            MESSAGES,
            [
                frame({"type": "message_start", "message": message()}),
                frame({"type": "message_delta", "usage": {"input_tokens": 0, "output_tokens": 9}}),
            ],
            [11, 9],
        ),
    ],
)
def test_a_zero_or_a_running_figure_makes_no_text_free(relay, start, route, frames, expected):
    server = start({})
    relay(route, frames, server)
    assert [server.metric(f"gateway_{s}_tokens_total") for s in ("input", "output")] == expected


def resumed_streams(first, second):
    """Streams whose text ends after `first`, and then goes on."""
    at = {"output_index": 0, "content_index": 0}
    begun, resumed = (("output_text.delta", at | {"delta": text}) for text in (first, second))
    item = output_message(output_text(first))
    for done in [
        ("output_text.done", at | {"text": first}),
        ("content_part.done", at | {"part": output_text(first)}),
        ("output_item.done", {"output_index": 0, "item": item}),
    ]:
        yield RESPONSES, responses_stream([begun, done, resumed], response())
        yield RESPONSES, responses_stream([done, resumed], response())
    created = frame({"type": "response.created", "response": response(item)}, named=True)
    yield RESPONSES, [created, *responses_stream([resumed], response())[1:]]
    for between in delta(), delta(1, content="other"), DONE:
        yield CHAT, [delta(content=first, finish="stop"), between, delta(content=second), DONE]
    yield CHAT, [delta(content=first), DONE, delta(content=second), DONE]
    yield MESSAGES, stream(MESSAGES, [first])[:-2] + stream(MESSAGES, [second])[1:]


@pytest.mark.parametrize(("route", "frames"), list(resumed_streams(KEY[:4], KEY[4:])))
def test_a_text_that_goes_on_after_its_end_is_refused(relay, route, frames):
    reply = relay(route, frames)
    assert "after its end" in reply.events[-1]["error"]["message"]
    assert b"FAKE" not in reply.raw


def test_a_text_may_go_on_after_its_end_where_nothing_is_enforced(relay, start):
    flagging = start({"guardrails": [entry("output", SECRETS | {"action": "flag"})]})
    for route, frames in resumed_streams("1", "2"):
        assert relay(route, frames, flagging).raw == b"".join(frames)


def test_a_comment_after_a_finish_reason_does_not_end_the_text(relay):
    first, second = (delta(content=piece, finish="stop") for piece in (KEY[:9], KEY[9:]))
    reply = relay(CHAT, [first, b": busy\n\n", second, DONE])
    assert (streamed_text(CHAT, reply.events), b"FAKE" in reply.raw) == (AWS, False)


def test_text_in_message_start_joins_the_deltas(relay):
    begun = message({"type": "text", "text": "id " + KEY[:9]})
    start = frame({"type": "message_start", "message": begun}, named=True)
    reply = relay(MESSAGES, [start, *stream(MESSAGES, [KEY[9:]])[2:]])
    assert reply.events[0]["message"]["content"][0]["text"] == "id "
    assert (streamed_text(MESSAGES, reply.events), b"AKIA" in reply.raw) == (AWS, False)
