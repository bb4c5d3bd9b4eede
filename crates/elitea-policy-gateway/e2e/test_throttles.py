"""Rate limits over HTTP, in one process and across replicas that share a real NATS server."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from servers import (
    Reply,
    bearer,
    free_port,
    process,
    static_token,
    wait_for_port,
    within_one_minute,
)
from wire import *

CONFIG = {
    "tokens": [
        static_token("ann", project_id=7, user_id=1),
        static_token("bob", project_id=7, user_id=2),
        static_token("ann-elsewhere", project_id=8, user_id=1),
    ]
}


def limit(name, scope=None, **ceilings):
    return {"name": name, "scope": scope or {}, "rate_limit": ceilings}


def call(server, token="ann"):
    return server.post(CHAT, request(CHAT), bearer(token))


def limiter(server):
    return server.get("/governance/status").json["rate_limiter"]


@pytest.fixture
def nats(stack, tmp_path):
    port = free_port()

    def start():
        options = ["-a", "127.0.0.1", "-p", port, "-js", "-sd", tmp_path]
        running = process(os.environ["ELITEA_TEST_NATS"], *options, stderr=subprocess.DEVNULL)
        child = stack.enter_context(running)
        wait_for_port(port)
        child.url, child.start_again = f"nats://127.0.0.1:{port}", start
        return child

    return start()


@pytest.fixture
def replicas(start, nats):
    def replicas(*limits):
        policy = {"rate_limits": limits}
        return [start(policy, "--nats", nats.url, config=CONFIG) for _ in range(2)]

    return replicas


def test_a_refusal_is_a_429_that_the_sdk_knows(start, provider):
    server = start({"rate_limits": [limit("one", requests_per_min=1)]})
    within_one_minute()
    with openai.OpenAI(base_url=f"{server.url}/llm/v1", api_key="k", max_retries=0) as gpt:
        gpt.chat.completions.create(**request(CHAT))
        with pytest.raises(openai.RateLimitError, match="project rate limit `one`") as refusal:
            gpt.chat.completions.create(**request(CHAT))
    error = refusal.value
    assert (error.type, error.code) == ("rate_limit_error", "rate_limit_exceeded")
    assert 0 <= int(error.response.headers["retry-after"]) - (60 - time.time() % 60) < 5
    assert limiter(server) == {"shared": False, "refused": 1, "degraded": 0}
    assert "governance: authored rate limit refused the request" in server.log
    assert len(provider.requests) == 1


def test_two_replicas_never_admit_above_a_ceiling(replicas, provider):
    servers = replicas(limit("project", requests_per_min=60))
    within_one_minute()
    with ThreadPoolExecutor(24) as pool:
        statuses = list(pool.map(lambda n: call(servers[n % 2]).status, range(200)))
    assert (statuses.count(200), statuses.count(429), len(provider.requests)) == (60, 140, 60)
    assert [limiter(server)["degraded"] for server in servers] == [0, 0]


def test_a_call_that_the_project_refuses_is_given_back_to_its_user(replicas):
    one, two = replicas(
        limit("project", requests_per_min=2), limit("user", {"user_ids": [1]}, requests_per_min=1)
    )
    within_one_minute()
    assert [call(one, "bob").status for _ in range(2)] == [200, 200]
    assert call(two).json["error"]["class"] == "project"
    assert call(two, "ann-elsewhere").status == 200
    assert call(one, "ann-elsewhere").json["error"]["class"] == "user"


def test_the_tokens_of_a_stream_count_on_every_replica(replicas, provider):
    one, two = replicas(limit("tokens", tokens_per_min=30))
    provider.default = Reply.events(stream(CHAT, ["a"]))
    within_one_minute()
    assert [call(server).status for server in (one, two, one, two)] == [200, 200, 429, 429]


def test_without_nats_each_replica_counts_alone_and_then_recovers(replicas, nats):
    one, two = replicas(limit("project", requests_per_min=3, tokens_per_min=999))
    within_one_minute(15)
    assert call(one).status == 200
    nats.send_signal(signal.SIGSTOP)
    os.waitpid(nats.pid, os.WUNTRACED)  # Its threads run on for a moment after the signal.
    frozen = time.monotonic()
    assert [call(one).status for _ in range(3)] == [200, 200, 429]
    assert time.monotonic() - frozen >= 1, "a count waits one second for NATS"
    assert limiter(one)["degraded"] == 2
    nats.kill()
    nats.wait()
    nats.start_again()
    time.sleep(3)
    statuses = [call(server, "ann-elsewhere").status for server in (one, two) * 2]
    assert statuses == [200, 200, 200, 429]
