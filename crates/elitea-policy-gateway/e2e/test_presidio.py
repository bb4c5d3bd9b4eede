"""The `presidio` detector against the real analyzer, with spaCy's small English model."""

import os
from pathlib import Path

import pytest

from servers import Reply, free_port, process, wait_for_port
from wire import *

TEXT = "🦊🦊 Maria Johnson (maria@example.com) paid with 4111 1111 1111 1111 today."
MASKED = "🦊🦊 [REDACTED:person] ([REDACTED:email_address]) paid with [REDACTED:credit_card] today."
ENTITIES = ["PERSON", "EMAIL_ADDRESS", "CREDIT_CARD"]


@pytest.fixture(scope="module")
def analyzer():
    port, script = free_port(), Path(__file__).with_name("presidio_server.py")
    with process(os.environ["ELITEA_TEST_PRESIDIO_PYTHON"], script, port):
        wait_for_port(port, seconds=180)
        yield f"http://127.0.0.1:{port}/analyze"


@pytest.fixture
def guarded(start, analyzer):
    def guarded(stage, **settings):
        detector = {"type": "presidio", "action": "mask", "url": analyzer} | settings
        guardrails = [entry(stage, detector, timeout_ms=30000)]
        return start({"guardrails": guardrails, "egress_allowlist": ["127.0.0.1"]})

    return guarded


def test_personal_data_is_masked_in_a_request(guarded, provider):
    server = guarded("input", entities=ENTITIES)
    for text in TEXT, "", " ":
        assert server.post(CHAT, request(CHAT, text)).status == 200
    assert [r.json["messages"][0]["content"] for r in provider.requests] == [MASKED, "", " "]


def test_personal_data_is_masked_in_a_stream(guarded, provider):
    provider.default = Reply.events(stream(MESSAGES, cut(f"{TEXT}\n" * 12, 4)))
    server = guarded("output", entities=ENTITIES[1:], min_score=0.9)
    reply = server.post(MESSAGES, request(MESSAGES, stream=True))
    line = MASKED.replace("[REDACTED:person]", "Maria Johnson")
    assert streamed_text(MESSAGES, reply.events) == f"{line}\n" * 12


@pytest.mark.parametrize("settings", [{"language": "xx"}, {"entities": ["NO_SUCH_ENTITY"]}])
def test_settings_that_the_analyzer_rejects_fail_closed(guarded, settings):
    reply = guarded("input", **settings).post(CHAT, request(CHAT, TEXT))
    assert reply.code == (503, "guardrail_unavailable")
