"""Each size limit, tried at its edge."""

import contextlib
import http.client
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from servers import Reply, wait_until
from wire import *

MIB = 1 << 20


def padded(size):
    body = b'{"model":"m","signature":"%s"}'
    return body % (b"A" * (size - len(body) + 2))


def test_a_request_may_have_32_mib(gateway, provider):
    assert gateway.post(CHAT, padded(32 * MIB)).status == 200
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", gateway.port)) as connection:
        connection.request("POST", f"/llm/v1/{CHAT}", headers={"content-length": 32 * MIB + 1})
        assert connection.getresponse().status == 413
    assert len(provider.requests) == 1


def test_an_endless_request_is_cut_off(gateway, provider):
    connection = http.client.HTTPConnection("127.0.0.1", gateway.port)
    with contextlib.closing(connection), pytest.raises(ConnectionError):
        connection.request("POST", f"/llm/v1/{CHAT}", itertools.repeat(b" " * MIB, 200))
    assert not provider.requests


@pytest.mark.parametrize(("route", "limit"), [(CHAT, 32 * MIB), ("embeddings", 64 * MIB)])
def test_an_answer_has_a_limit(gateway, provider, route, limit):
    provider.script += [padded(limit), Reply(chunks=[padded(limit + 1)])]
    assert gateway.post(route, request(route)).status == 200
    assert gateway.post(route, request(route)).code == (502, "upstream_invalid")


def arguments(text, index=0):
    return delta(tool_calls=[{"index": index, "function": {"arguments": text}}])


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (itertools.chain([b"data: "], itertools.repeat(b"x" * MIB)), "larger than 16 MiB"),
        (itertools.repeat(b"data: " + b"x" * MIB + b"\n"), "larger than 16 MiB"),
        (itertools.repeat(arguments("x" * MIB)), "more than 32 MiB"),
        ((arguments("x", index) for index in itertools.count()), "more than 1024 texts"),
    ],
)
def test_an_endless_event_or_hold_ends_the_stream(gateway, provider, frames, cause):
    provider.default = Reply.events(frames)
    error = gateway.post(CHAT, request(CHAT, stream=True)).events[-1]["error"]
    assert error["code"] == "upstream_invalid" and cause in error["message"]
    assert provider.cancelled.wait(20)


def test_1024_texts_may_be_open(gateway, provider):
    provider.default = Reply.events([*(arguments("1", index) for index in range(1024)), DONE])
    assert gateway.post(CHAT, request(CHAT, stream=True)).raw.endswith(DONE)


def test_an_event_may_have_16_mib(gateway, provider):
    for extra, is_served in (0, True), (1, False):
        event = b"data: %s\n\n" % padded(16 * MIB + extra - 8)
        provider.default = Reply.events([event, DONE])
        assert gateway.post(CHAT, request(CHAT, stream=True)).raw.endswith(DONE) == is_served


def test_a_stream_may_hold_32_mib(gateway, provider):
    """What is held includes the JSON that the text will be sent in."""
    wrapping = '"id":"c1","object":"chat.completion.chunk","created":1,"model":"m",'
    wrapping += '"delta":{"tool_calls":[{"index":0,"function":{"arguments":}}]}'
    for extra, is_served in (0, True), (1, False):
        pieces = cut("." * (32 * MIB - len(wrapping) + extra), 4 * MIB)
        provider.default = Reply.events([*map(arguments, pieces), DONE])
        raw = gateway.post(CHAT, request(CHAT, stream=True)).raw
        assert (raw.endswith(DONE), b"more than 32 MiB" in raw) == (is_served, not is_served)


def test_one_event_may_add_to_1024_texts(gateway, provider):
    for count, is_served in (1024, True), (1025, False):
        provider.default = Reply.events([delta(list=["1"] * count), DONE])
        assert gateway.post(CHAT, request(CHAT, stream=True)).raw.endswith(DONE) == is_served


def values(count):
    return b'{"model":"m","list":[%s1]}' % (b"1," * (count - 6))


def test_a_body_may_hold_a_million_values(gateway, provider):
    most, too_many = values(1_000_000), values(1_000_001)
    provider.script += [most, too_many, Reply.events([b"data: %s\n\n" % too_many])]
    assert gateway.post(CHAT, too_many).code == (413, "request_too_large")
    assert gateway.post(CHAT, most).raw == most
    assert gateway.post(CHAT, request(CHAT)).code == (502, "upstream_invalid")
    assert b"more than 1000000" in gateway.post(CHAT, request(CHAT, stream=True)).raw


def test_tool_arguments_may_hold_a_million_values_together(gateway):
    for second, status in (500_000, 200), (500_001, 413):
        calls = [{"arguments": values(count).decode()} for count in (500_000, second)]
        assert gateway.post(RESPONSES, request(RESPONSES, calls)).status == status


def test_bodies_in_flight_share_one_limit(start, provider):
    """Each call takes 32 KiB, and its body as many whole 32 KiB as it fills."""
    server = start({}, config={"max_in_flight_mib": 4})
    most = 4 * MIB - 1
    for size in most + 1, 32 * MIB:
        refused = server.post(CHAT, padded(size))
        assert refused.code == (503, "gateway_overloaded")
    assert "x-should-retry" not in refused.headers and not provider.requests
    assert [server.post(CHAT, padded(most)).status for _ in range(2)] == [200, 200]
    provider.script += [padded(most + 1), Reply.events([b"data: " + padded(most + 1)])]
    assert server.post(CHAT, request(CHAT)).code == (503, "gateway_overloaded")
    events = server.post(CHAT, request(CHAT, stream=True)).events
    assert events[-1]["error"]["code"] == "gateway_overloaded"


def test_open_calls_count_toward_that_limit(start, provider):
    server, released = start({}, config={"max_in_flight_mib": 1}), threading.Event()
    provider.default = lambda _: released.wait(20) and {}
    with ThreadPoolExecutor(32) as pool:
        calls = [pool.submit(server.post, CHAT, request(CHAT)) for _ in range(32)]
        wait_until(lambda: len(provider.requests) == 32)
        refused = server.post(CHAT, request(CHAT))
        released.set()
    assert refused.code == (503, "gateway_overloaded")
    assert {call.result().status for call in calls} == {200}
    assert server.post(CHAT, request(CHAT)).status == 200
