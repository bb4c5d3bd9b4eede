"""The gateway inside `serve`: run tokens, suspensions, spend, the request log and verdicts."""

import contextlib
import json
import os
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from servers import Reply, bearer, send, wait_until, within_one_minute
from wire import *

# A call of 11 tokens in and 7 out costs 25 cents.
PRICES = {"prices": {"models": {"m": {"input_per_million": 10_000, "output_per_million": 20_000}}}}
AGENT = {"project_ids": [7], "agent_ids": [31]}


class Service:
    def __init__(self, start, folder, policy, **options):
        flags = "--upstream-key-secret", "KEY"
        self.server = start(policy, *flags, command="serve", env={"KEY": "FAKE-key"}, **options)
        self.folder = folder
        self.admin = self.token("ops", "admin")
        self.worker = self.token("bot", "worker", "--project", "7")

    def token(self, user, role, *flags):
        command = [
            os.environ["ELITEA_TEST_SERVER"],
            "token",
            "create",
            "--user",
            user,
            "--role",
            role,
        ]
        return subprocess.check_output(
            [*command, *flags], cwd=self.folder, env={}, text=True
        ).strip()

    def api(self, name, rest="", body=None, token=None):
        url = f"{self.server.url}/api/v2/elitea_core/{name}/prompt_lib/7{rest}"
        reply = send(url, body, bearer(token or self.admin))
        assert reply.status < 300, reply.raw
        return reply.json

    def admit(self, **admission):
        return self.api("runs", body=admission, token=self.worker)

    def call(self, run, text="hi", **extra):
        return self.server.post(CHAT, request(CHAT, text, **extra), bearer(run["run_token"]))

    def sql(self, statement):
        with (
            contextlib.closing(sqlite3.connect(self.folder / "elitea-policy.db", timeout=20)) as db,
            db,
        ):
            return db.execute(statement).fetchall()


@pytest.fixture
def serve(start, tmp_path, provider):
    provider.default = answer(CHAT, "ok")
    return lambda policy, **options: Service(start, tmp_path, policy, **options)


def test_only_a_token_opens_the_gateway_and_the_provider_gets_its_own_key(serve, provider):
    service = serve({})
    run_token = service.admit()["run_token"]
    forged = run_token[:9] + "xy"[run_token[9] == "x"] + run_token[10:]
    statuses = [
        service.server.post(CHAT, request(CHAT), headers).status
        for headers in (
            {},
            bearer("guess"),
            bearer(forged),
            bearer(service.worker),
            bearer(run_token),
        )
    ]
    assert statuses == [401, 401, 401, 200, 200]
    assert [r.headers["authorization"] for r in provider.requests] == ["Bearer FAKE-key"] * 2


def test_the_agent_comes_from_the_run_token(serve, provider):
    throttle = {"name": "busy", "scope": AGENT, "rate_limit": {"requests_per_min": 1}}
    service = serve(
        {"guardrails": [entry("input", SECRETS, scope=AGENT)], "rate_limits": [throttle]}
    )
    first, second, other = (service.admit(agent_id=agent) for agent in (31, 31, 32))
    within_one_minute()
    assert [service.call(run, KEY).status for run in (first, second, other)] == [200, 429, 200]
    assert [r.json["messages"][0]["content"] for r in provider.requests] == [AWS, KEY]
    assert service.server.get("/governance/status").json["rate_limiter"]["refused"] == 1


def test_a_suspension_refuses_calls(serve, provider):
    service = serve({})
    stopped, other = service.admit(agent_id=31), service.admit(agent_id=32)
    service.api(
        "execution_suspensions", body={"scope": "agent", "application_id": 31, "reason": "r"}
    )
    refused = service.call(stopped)
    assert (refused.code, refused.headers["x-should-retry"]) == (
        (409, "execution_suspended"),
        "false",
    )
    assert service.call(other).status == 200
    service.api("execution_suspensions", body={"scope": "project", "reason": "r"})
    assert service.call({"run_token": service.worker}).code == (409, "execution_suspended")
    assert len(provider.requests) == 1


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    ("suspension", "code"),
    [
        ({"scope": "agent", "application_id": 31}, "execution_suspended"),
        ({"scope": "toolkit_type", "toolkit_type": "slack"}, "run_cancelled"),
    ],
)
def test_a_suspension_cuts_the_calls_in_flight(serve, provider, streams, suspension, code):
    service, released = serve(GUARDED), threading.Event()

    def slow_stream():
        yield delta(content="id " + KEY[:12])
        released.wait(20)
        yield DONE

    def slow(_):
        return Reply.events(slow_stream()) if streams else released.wait(20) and {}

    provider.default = slow
    runs = service.admit(agent_id=31, toolkit_types=["slack"]), service.admit(agent_id=32)
    url = f"{service.server.url}/api/v2/admin/execution_suspensions"
    place = {"project_id": 7} if suspension["scope"] == "agent" else {}
    with ThreadPoolExecutor(2) as pool:
        stopped, other = (pool.submit(service.call, run, stream=streams) for run in runs)
        wait_until(lambda: len(provider.requests) == 2)
        saved = send(url, suspension | place | {"reason": "r"}, bearer(service.admin))
        assert saved.status == 201, saved.raw
        stopped = stopped.result(15)
        released.set()
    assert (stopped.events[-1] if streams else stopped.json)["error"]["code"] == code
    assert b"FAKE" not in stopped.raw and b"error" not in other.result().raw


@pytest.mark.parametrize("streams", [False, True])
def test_spend_stops_the_call_after_the_one_that_passed_the_cap(serve, provider, streams):
    service = serve(PRICES)
    if streams:
        provider.default = Reply.events(stream(CHAT, ["ok"]))
    run = service.admit(run_caps={"max_spend": 0.4})
    assert service.call(run, model="unpriced").code == (409, "MODEL_NOT_PRICED")
    assert [service.call(run, stream=streams).status for _ in range(2)] == [200, 200]
    assert service.call(run).code == (409, "CAP_REACHED")
    lease = service.api("runs", f"/{run['run_id']}/lease", {}, service.worker)
    assert (lease["spend"], lease["stop"]["cap"]) == (0.5, "max_spend")
    assert service.call(service.admit(), model="unpriced").status == 200


def test_parallel_calls_pass_the_cap_by_one_call_at_most(serve, provider):
    service = serve(PRICES)
    provider.default = Reply(answer(CHAT, "ok"), delay=0.2)
    run = service.admit(run_caps={"max_spend": 0.6})
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: service.call(run).status, range(8)))
    assert statuses == [200] * 3 + [409] * 5


def test_calls_that_fit_under_the_cap_together_run_together(serve, provider):
    service, together = serve(PRICES), threading.Barrier(4)
    provider.default = lambda _: (together.wait(20), answer(CHAT, "ok"))[1]
    run = service.admit(run_caps={"max_spend": 5})
    with ThreadPoolExecutor(4) as pool:
        statuses = set(pool.map(lambda _: service.call(run, max_tokens=7).status, range(4)))
    assert statuses == {200}


def test_a_budget_that_is_exactly_spent_admits_no_paid_call(serve):
    service = serve(PRICES)
    run = service.admit(run_caps={"max_spend": 0.25})
    assert service.call(run).status == 200
    assert service.call(run).code == (409, "CAP_REACHED")


def test_calls_and_verdicts_come_back_with_the_steps(serve, provider):
    service = serve(PRICES | GUARDED)
    run, other = service.admit(agent_id=31), service.admit()
    provider.default = Reply.events(stream(RESPONSES, cut(f"use {TOK} now", 5)))
    service.server.post(RESPONSES, request(RESPONSES, stream=True), bearer(run["run_token"]))
    service.call(other, "project falcon")
    service.call(run, "project falcon")

    def page():
        page = service.api("run_steps", f"/{run['run_id']}")
        return page if "blocked" in json.dumps(page["guardrail_verdicts"]) else None

    page = wait_until(page)
    calls = [
        (c["status"], c["error_code"], c["cost"], c["agent_id"]) for c in page["gateway_requests"]
    ]
    assert calls == [(200, None, 0.25, 31), (400, "guardrail_blocked", 0, 31)]
    found = [v for v in page["guardrail_verdicts"] if v["outcome"] != "pass"]
    assert [(v["route"], v["stage"], v["labels"], v["findings"]) for v in found] == [
        ("/llm/v1/responses", "output", ["github-token"], 1),
        ("/llm/v1/chat/completions", "input", ["codename"], 1),
    ]
    stored = str(service.sql("SELECT * FROM gateway_requests, guardrail_verdicts"))
    assert "FAKE" not in stored and "falcon" not in stored
    assert service.api("run_steps", f"/{run['run_id']}?after=1")["guardrail_verdicts"] == []


def test_a_failed_verdict_write_is_counted_and_keeps_the_request_log(serve):
    service = serve(GUARDED)
    service.sql("DROP TABLE guardrail_verdicts")
    assert service.call(service.admit()).status == 200
    assert (
        wait_until(lambda: service.server.metric("gateway_guardrail_verdict_write_failures_total"))
        == 4
    )
    assert service.sql("SELECT status FROM gateway_requests") == [(200,)]


def test_shutdown_stores_the_queue_and_old_rows_are_pruned(serve):
    service = serve(GUARDED)
    for _ in range(20):
        service.call({"run_token": service.worker})
    service.server.child.terminate()
    assert service.server.child.wait(20) == 0
    counts = "SELECT (SELECT count(*) FROM gateway_requests), count(*) FROM guardrail_verdicts"
    assert service.sql(counts) == [(20, 80)]
    for table in "gateway_requests", "guardrail_verdicts":
        for days, rows in (3, "id <= 5"), (1, "id > 5"):
            micros = int((time.time() - days * 86400) * 1e6)
            service.sql(f"UPDATE {table} SET occurred_at = {micros} WHERE {rows}")
    serve(GUARDED, config={"retention_days": 2})
    wait_until(lambda: service.sql(counts) == [(15, 75)])


def test_a_stream_that_a_shutdown_cuts_off_is_logged_and_paid_for(serve, provider):
    service, released = serve(PRICES), threading.Event()

    def endless():
        yield delta(content="word " * 100)
        released.wait(60)

    provider.default = lambda _: Reply.events(endless())
    run = service.admit()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(service.call, run, stream=True)
        wait_until(lambda: provider.requests)
        service.server.child.terminate()
        assert service.server.child.wait(40) == 0
        released.set()
    assert service.sql("SELECT status FROM gateway_requests") == [(499,)]
    assert serve(PRICES).api("runs", f"/{run['run_id']}")["spend"]["gateway"] > 0


def test_a_shutdown_waits_for_a_cost_that_is_being_stored_again(serve):
    service = serve(PRICES)
    run = service.admit()
    service.sql("CREATE TRIGGER away BEFORE UPDATE ON runs BEGIN SELECT raise(ABORT, 'away'); END")
    assert service.call(run).status == 200
    service.sql("DROP TRIGGER away")
    service.server.child.terminate()
    assert service.server.child.wait(20) == 0
    assert serve(PRICES).api("runs", f"/{run['run_id']}")["spend"]["gateway"] == 0.25


def test_a_suspension_also_keeps_text_from_being_counted(serve, provider):
    service = serve({})
    service.api("execution_suspensions", body={"scope": "project", "reason": "r"})
    reply = service.server.post("messages/count_tokens", request(MESSAGES), bearer(service.worker))
    assert (reply.code, provider.requests) == ((409, "execution_suspended"), [])
