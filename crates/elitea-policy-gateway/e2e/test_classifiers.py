"""The rules that all remote detectors share, and the two that are self-hosted and simple."""

import json
import os
import re
import threading
import time
import warnings
from pathlib import Path

import jsonschema
import pytest

from servers import Mock, Reply, free_port
from wire import *

LOOPBACK = {"egress_allowlist": ["127.0.0.1"]}
EMAIL = "[REDACTED:email]"


@pytest.fixture
def classifier():
    with Mock() as mock:
        yield mock


@pytest.fixture
def guarded(start, classifier):
    def guarded(stage="input", env=None, settings=None, **detector):
        detector = {"type": "http", "action": "mask", "url": classifier.url} | detector
        policy = LOOPBACK | {"guardrails": [entry(stage, detector, **settings or {})]}
        return start(policy, env=env)

    return guarded


def find_emails(call):
    matches = re.finditer(r"\w+@example\.test", call.json["content"])
    return {"findings": [{"label": "email", "start": m.start(), "end": m.end()} for m in matches]}


def test_the_http_contract(guarded, classifier, provider):
    classifier.default = find_emails
    auth = {"auth_header": "X-Key", "auth_secret": "{{secret.PII_KEY}}"}
    server = guarded(name="pii", env={"PII_KEY": "FAKE-key"}, **auth)
    messages = [
        {"role": "system", "content": "🦊雪"},
        {"role": "user", "content": "ann@example.test!"},
    ]
    server.post(CHAT, {"model": "m", "messages": messages})
    [call] = classifier.requests
    assert call.headers["x-key"] == "FAKE-key"
    assert call.json == {
        "version": "elitea.guardrail.http.v1",
        "stage": "input",
        "detector": "pii",
        "content": "🦊雪\n\nann@example.test!",
    }
    assert [m["content"] for m in provider.requests[0].json["messages"]] == ["🦊雪", f"{EMAIL}!"]
    if "ELITEA_CONFORMANCE_DIR" not in os.environ:
        warnings.warn("NOT RUN: the adapter's schemas need ELITEA_CONFORMANCE_DIR", stacklevel=1)
        return
    for side, body in ("request", call.json), ("response", find_emails(call)):
        schema = Path(os.environ["ELITEA_CONFORMANCE_DIR"], f"http-adapter-{side}.schema.json")
        jsonschema.validate(body, json.loads(schema.read_text()))


@pytest.mark.parametrize("route", FORMATS)
def test_a_stream_is_masked_window_by_window(guarded, classifier, provider, route):
    classifier.default = find_emails
    text = "Write to ann@example.test about the forty-second matter. " * 6
    provider.default = Reply.events(stream(route, cut(text, 5)))
    server = guarded("output", settings={"stream_window_bytes": 64})
    reply = server.post(route, request(route, stream=True))
    assert streamed_text(route, reply.events) == text.replace("ann@example.test", EMAIL)
    assert b"@" not in reply.raw
    assert 1 < len(classifier.requests) < 12


def findings(*found):
    return {"findings": [{"label": "x"} | fields for fields in found]}


def sized(size):
    return b'{"findings":[]}'.ljust(size)


NONSENSE = [
    {},
    [[]],
    b"<html>",
    {"findings": None},
    findings({"label": "Not A Label"}),
    findings({"score": 1.5}),
    findings({"start": 1}),
    findings({"start": 0, "end": 99}),
    findings(*[{}] * 1001),
    sized((1 << 20) + 1),
    Reply(findings(), 201),
    Reply(findings(), 307, {"location": "/elsewhere"}),
    Reply(findings(), delay=3),
]


@pytest.mark.parametrize("mode", ["closed", "open"])
def test_a_slow_dead_or_nonsensical_classifier_follows_the_fail_mode(guarded, classifier, mode):
    settings = {"fail_mode": mode, "timeout_ms": 1000}
    classifier.script += [*NONSENSE, sized(1 << 20), findings(*[{}] * 1000)]
    server = guarded(settings=settings)
    dead = guarded(settings=settings, url=f"http://127.0.0.1:{free_port()}")
    keyless = guarded(
        settings=settings, auth_secret="{{secret.ELITEA_KEY}}", env={"ELITEA_KEY": "k"}
    )
    for failing in [server] * len(NONSENSE) + [dead, keyless]:
        reply = failing.post(CHAT, request(CHAT))
        assert (
            reply.status == 200 if mode == "open" else reply.code == (503, "guardrail_unavailable")
        )
    assert [server.post(CHAT, request(CHAT)).status for _ in range(2)] == [200, 200]
    assert server.log.count(f"error_{mode}") == len(NONSENSE)
    assert {call.path for call in classifier.requests} == {"/"}


def test_a_reused_connection_that_closes_repeats_a_check_but_no_model_call(
    guarded, classifier, provider
):
    def close(_):
        raise ConnectionAbortedError

    server, classifier.default = guarded(), findings()
    assert server.post(CHAT, request(CHAT)).status == 200
    classifier.script.append(close)
    provider.script.append(close)
    assert server.post(CHAT, request(CHAT)).code == (502, "upstream_unavailable")
    assert (len(classifier.requests), len(provider.requests)) == (3, 2)


@pytest.mark.parametrize(("extra", "rest"), [(0, " b"), (1, "")])
def test_an_open_match_past_64_kib_masks_the_rest(guarded, classifier, provider, extra, rest):
    def find(call):
        return findings(*({"start": m.start(), "end": m.end()} for m in runs(call.json["content"])))

    runs, classifier.default = re.compile("7+").finditer, find
    provider.default = Reply.events(stream(CHAT, ["a ", "7" * (65_536 + extra), " b"]))
    reply = guarded("output").post(CHAT, request(CHAT, stream=True))
    assert streamed_text(CHAT, reply.events) == "a [REDACTED:x]" + rest


def test_a_classifier_that_fails_mid_stream_releases_nothing(guarded, provider):
    provider.default = Reply.events(stream(CHAT, ["unchecked "] * 99))
    reply = guarded("output").post(CHAT, request(CHAT, stream=True))
    assert reply.events[-1]["error"]["code"] == "guardrail_unavailable"
    assert b"unchecked" not in reply.raw


@pytest.mark.parametrize("allowlist", [[], ["example.test"], ["127.0.0.1:9"]])
def test_the_egress_rules_hold_for_classifiers(start, classifier, allowlist):
    detector = {"type": "http", "action": "block", "url": classifier.url}
    server = start({"guardrails": [entry("input", detector)], "egress_allowlist": allowlist})
    assert server.post(CHAT, request(CHAT)).code == (503, "guardrail_unavailable")
    assert "egress_allowlist" in server.log
    assert not classifier.requests


def test_only_tool_results_reach_the_injection_slot(guarded, classifier):
    classifier.default = findings({})
    server = guarded(action="block", content="tool_results", slot="prompt_injection")
    said = {"role": "user", "content": "said"}
    block = {
        "type": "tool_result",
        "tool_use_id": "t",
        "content": [{"type": "text", "text": "read"}],
    }
    assert server.post(CHAT, {"model": "m", "messages": [said]}).status == 200
    for route, body in [
        (CHAT, {"messages": [said, {"role": "tool", "tool_call_id": "c", "content": "read"}]}),
        (CHAT, {"messages": [said, {"role": "function", "name": "f", "content": "read"}]}),
        (RESPONSES, {"input": [said, {"type": "function_call_output", "output": "read"}]}),
        (MESSAGES, {"messages": [said | {"content": [{"type": "text", "text": "said"}, block]}]}),
    ]:
        assert "prompt_injection" in server.post(route, body).json["error"]["message"]
    assert [call.json["content"] for call in classifier.requests] == ["read"] * 4


def llama_says(text):
    return answer(CHAT, text)


def test_four_calls_run_at_a_time(guarded, classifier):
    together, running, most = threading.Barrier(4), [], []

    def slow(_):
        running.append(1)
        together.wait(10)
        time.sleep(0.05)
        most.append(len(running))
        running.pop()
        return llama_says("safe")

    classifier.default = slow
    server = guarded(type="llama_guard", model="g", action="block", settings={"timeout_ms": 20000})
    roles = ["assistant", "user"] * 10
    messages = [{"role": role, "content": f"{n:02} " * 5000} for n, role in enumerate(roles)]
    assert server.post(CHAT, {"model": "m", "messages": messages}).status == 200
    read = sorted(call.json["messages"][0]["content"][:2] for call in classifier.requests)
    assert (read, max(most)) == ([f"{n:02}" for n in range(4, 20)], 4)


def test_new_text_that_no_call_can_read_is_refused_whatever_follows_it(guarded, classifier):
    classifier.default = llama_says("safe")
    server = guarded(type="llama_guard", model="g", action="block", settings={"timeout_ms": 20000})
    long = {"role": "user", "content": "word " * 56_000}
    said, more = ({"role": role, "content": "and"} for role in ("assistant", "user"))
    statuses = [
        server.post(CHAT, {"model": "m", "messages": messages, "user": "a b"}).status
        for messages in ([long], [long, more], [long, said], [said, long], [long, said, more])
    ]
    assert statuses == [503, 503, 503, 503, 200]


def test_all_calls_of_a_check_share_one_deadline(guarded, classifier):
    classifier.default = Reply(llama_says("safe"), delay=0.3)
    server = guarded(type="llama_guard", model="g", action="block", settings={"timeout_ms": 1000})
    assert server.post(CHAT, request(CHAT, "word " * 50_000)).status == 503


def test_llama_guard(guarded, classifier, provider):
    settings = {"type": "llama_guard", "model": "g", "action": "block", "categories": ["S1", "S15"]}
    server = guarded("output", env={"K": "FAKE"}, auth_secret="{{secret.K}}", **settings)
    provider.default = answer(CHAT, "said")
    for said, status, labels in [
        ("\n\nsafe", 200, ""),
        ("unsafe\nS10", 200, ""),
        ("unsafe\r\nS10, S1", 400, "violent_crimes"),
        ("unsafe\nS15", 400, "s15"),
        ("unsafe", 400, "unsafe"),
        ("unsafe\nS10,\tS1<|eot_id|>", 400, "violent_crimes"),
        ("unsafe\nS10,s1", 400, "unsafe"),
        ("safe\n\nunsafe\nS1", 503, ""),
        ("safe enough", 503, ""),
        (None, 503, ""),
    ]:
        classifier.default = llama_says(said)
        reply = server.post(CHAT, request(CHAT))
        assert reply.status == status and labels.encode() in reply.raw, said
    classifier.default = llama_says("unsafe\nS10,S")
    classifier.default["choices"][0]["finish_reason"] = "length"
    assert server.post(CHAT, request(CHAT)).status == 400, "a code that counts may be cut off"
    call = classifier.requests[0]
    assert (call.headers["authorization"], call.json["temperature"]) == ("Bearer FAKE", 0)
    assert [turn["role"] for turn in call.json["messages"]] == ["user", "assistant"]
    assert call.json["messages"][1]["content"] == "said"
