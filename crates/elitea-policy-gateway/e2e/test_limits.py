"""Each size limit, tried at its edge."""

import contextlib
import http.client
import itertools

import pytest

from servers import Reply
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
