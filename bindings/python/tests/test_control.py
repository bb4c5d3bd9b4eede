"""The client and the middleware against the real server."""

import itertools
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import SimpleNamespace

import pytest
from elitea_policy import PolicyError, Resolution
from elitea_policy.control import ControlClient
from scripted import LOOK, SEND, THREAD, Desk, calls, question
from support import KEY, MARKER, MASKED_KEY, ROOT, refused, run_page

# `cargo xtask test python` builds it.
SERVER = os.environ.get("ELITEA_POLICY_SERVER", ROOT / "target/debug/elitea-policy-server")
POLICY = "version: 1\npreamble: Be brief.\ntiers: {high: {run_caps: {max_tool_calls: 3}}}"
PROJECTS = itertools.count(2)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "policy.yaml").write_text(POLICY)
    command = [SERVER, "serve", "--policy", "policy.yaml", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stdout if "Listening on" in line).split()[-1]
            yield SimpleNamespace(url=url, folder=folder)
        finally:
            process.terminate()


@pytest.fixture
def project(server):
    """A new project, with a worker and a person."""
    number = next(PROJECTS)

    return client(server, "bot", "worker", number), client(server, "ada", "admin", number)


def token(server, user, role, project_id):
    command = [SERVER, "token", "create", "--user", user, "--role", role, f"--project={project_id}"]
    return subprocess.check_output(command, cwd=server.folder, text=True)


def client(server, user, role, project_id):
    return ControlClient(server.url, token(server, user, role, project_id), project_id=project_id)


def suspend(person, agent_id):
    request = {"scope": "agent", "application_id": agent_id, "reason": "drill"}
    person.request("POST", "execution_suspensions", body=request)


def only_run(person):
    (run,) = person.request("GET", "runs")["runs"]
    return run


def test_a_run_gets_the_services_policy_and_tier(project):
    worker, person = project
    person.request("PUT", "agent_registry", "5", body={"tier": "high"})
    run = worker.start_run(tier="low", agent_id=5, run_caps={"max_model_turns": 2})
    assert (run.tier, run.caps.max_tool_calls, run.caps.max_model_turns) == ("high", 3, 2)
    turn = run.before_model("m", "", [])
    run.after_model(turn, {"text": "Hi", "cost": Decimal("0.25")})
    assert "Be brief." in turn.system
    lease = worker.sync(run, spend_outside_gateway=0.25)
    assert (lease.spend, run.records) == (Decimal("0.25"), [])
    assert lease.run_token not in repr(lease)
    worker.end(run)
    assert only_run(person)["state"] == "succeeded"
    assert person.request("GET", "run_steps", run.id)["steps"][-1]["hash"] == run.chain_head


def test_a_suspension_stops_a_run_at_work_and_admits_no_other(project):
    worker, person = project
    run = worker.start_run(tier="low", agent_id=5)
    with worker.keep_alive(run):
        suspend(person, 5)
        deadline = time.monotonic() + 60
        while not run.stopped and time.monotonic() < deadline:
            time.sleep(0.05)
    with refused(run.stopped.code):
        run.before_model("m", "", [])
    with refused("execution_suspended"):
        worker.start_run(tier="low", agent_id=5)


def test_an_approval_is_claimed_once_by_copies_of_a_run(project):
    worker, person = project
    run, arguments = worker.start_run(tier="high"), {"message": "Hi", "token": KEY}
    pause = run.before_tool("c1", "slack", "send_message", arguments)
    assert worker.decision(run, pause) is None
    (waiting,) = person.pending()
    assert MASKED_KEY in waiting.masked_arguments
    with pytest.raises(PolicyError) as caught:
        worker.decide(run.id, pause.pause_id, "approve")
    assert caught.value.details["status"] == 403

    def resume(saved):
        copy = worker.policy().restore_run(saved)
        answer = worker.decision(copy, pause, wait=60)
        try:
            return copy.resume(pause.pause_id, answer, arguments, claim=worker.claim).arguments
        except PolicyError as error:
            return error.code

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(resume, [run.to_json()] * 4)
        person.decide(run.id, pause.pause_id, Resolution("edit", {"n": 10**30}))
    results = list(results)
    assert results.count("approval_already_claimed") == 3
    assert {"message": "Hi" + MARKER, "token": KEY, "n": 10**30} in results


def test_the_manuals_worker_waits_for_a_person(server):
    post, person, sent = run_page("docs/python.md")["post"], client(server, "ada", "admin", 1), []
    with ThreadPoolExecutor(1) as pool:
        posting = pool.submit(post, server.url, token(server, "bot", "worker", 1), sent.append)
        while not posting.done():
            for waiting in person.pending():
                person.decide(waiting.run_id, waiting.pause_id, "approve")
            time.sleep(0.02)
    posting.result()
    assert sent == [{"message": "Hi" + MARKER}]


def test_no_answer_is_a_refusal():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        nobody = ControlClient(f"http://127.0.0.1:{unheard.getsockname()[1]}", "t", project_id=1)
        with refused("CONTROL_UNAVAILABLE"):
            Desk(["Hi"], nobody).invoke()


def test_a_silent_server_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with refused("CONTROL_UNAVAILABLE"):
            ControlClient(url, "t", project_id=1, timeout=0.05).start_run(tier="low")


def test_only_the_ledger_approves_an_agents_call_and_only_once(project):
    worker, person = project
    desk = Desk([calls(LOOK, SEND), "Done"], worker, agent_id=5)
    asked = question(desk.invoke())
    assert question(desk.answer("approve")) == asked
    assert desk.made == []
    person.decide(asked["run_id"], asked["pause_id"], "approve")
    assert desk.invoke(None)["messages"][-1].content == "Done"
    assert sorted(desk.made) == ["Hi" + MARKER, "a"]
    run = only_run(person)
    assert (run["state"], run["used"]["tool_calls"]) == ("succeeded", 2)
    steps = person.request("GET", "run_steps", run["run_id"])["steps"]
    assert [step["summary"].get("actor") for step in steps].count("ada") == 1
    (approved,) = [s for s in desk.agent.get_state_history(THREAD) if "tools" in s.next]
    with refused("run_ended"):
        desk.invoke(None, approved.config)
    assert len(desk.made) == 2


def test_an_approved_call_does_not_run_after_a_suspension(project):
    worker, person = project
    desk = Desk([calls(SEND), "Done"], worker, agent_id=5)
    asked = question(desk.invoke())
    person.decide(asked["run_id"], asked["pause_id"], "approve")
    suspend(person, 5)
    with pytest.raises(PolicyError):
        desk.answer("go")
    assert (desk.made, only_run(person)["state"]) == ([], "cancelled")


def test_a_new_message_supersedes_the_threads_pause(project):
    worker, person = project
    desk = Desk([calls(SEND), "Fine"], worker)
    question(desk.invoke())
    desk.invoke()
    assert (person.pending(), desk.made) == ([], [])


def test_a_cap_ends_the_run_in_the_service_too(project):
    worker, person = project
    with refused("CAP_REACHED"):
        Desk([calls(*[LOOK] * 4)], worker).invoke()
    assert only_run(person)["cap"] == "max_tool_calls"


@pytest.mark.parametrize(("setting", "outcome"), [("skip", "skipped"), ("fail", "failed")])
def test_an_unattended_pause_is_in_the_ledger(project, setting, outcome):
    worker, person = project
    options = {"origin": "schedule", "on_approval_required": setting, "owner": "ada"}
    desk = Desk([calls(SEND), "Done"], worker, **options)
    if setting == "skip":
        desk.invoke()
    else:
        with refused("approval_required_unattended"):
            desk.invoke()
    rows = person.request("GET", "approval_ledger", only_run(person)["run_id"])["rows"]
    assert [row["outcome"] for row in rows] == ["paused", f"unattended_{outcome}"]
