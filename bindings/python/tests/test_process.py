"""Pickling, forking and threads."""

import copy
import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from elitea_policy import OutputContract, Policy, PolicyError
from support import KEY, MASKED_KEY, MASKING, refused, secrets

COPIES = [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy]


@pytest.mark.parametrize("copied", COPIES)
def test_copies_give_the_same_answers(copied):
    policy = Policy.from_yaml(MASKING)
    decision = policy.decide("slack", "send_message", tier="high")
    assert copied(policy).decide("slack", "send_message", tier="high") == decision
    assert copied(decision) == decision
    for guardrail in (secrets(), policy.guardrail("output")):
        assert copied(guardrail).check(KEY).text == MASKED_KEY
    for checked in (secrets().check(KEY), secrets("block").check(KEY)):
        again = copied(checked)
        assert (again.text, again.verdicts) == (checked.text, checked.verdicts)
        assert repr(again.error) == repr(checked.error)
    contract = OutputContract({"type": "format", "format": "json"})
    assert copied(contract).validate("{") == copied(contract.validate("{"))
    with refused("POLICY_INVALID") as caught:
        Policy.from_yaml("version: 1\ntier: {}")
    assert copied(caught.value).to_dict() == caught.value.to_dict()


@pytest.mark.parametrize("copied", COPIES)
def test_a_copied_run_is_exact_and_separate(copied):
    run = Policy().start_run(tier="high", run_id="r1")
    pause = run.before_tool("c1", "slack", "send_message", {"message": "Hi"})
    other = copied(run)
    assert other.to_json() == run.to_json()
    assert other.resume(copied(pause).pause_id, "approve", {"message": "Hi"}).kind == "proceed"
    assert len(run.pending) == 1


def test_a_program_imports_only_what_it_uses():
    code = """
import sys, elitea_policy
assert "typing" not in sys.modules
elitea_policy.Policy().decide("slack", "send_message", tier="high")
assert "dataclasses" not in sys.modules
from elitea_policy import *
"""
    search_path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-S", "-c", code], check=True, env=search_path)


def test_a_child_works_even_if_a_thread_was_inside_the_engine():
    policy = Policy.from_yaml(MASKING)
    run = policy.start_run(tier="high", run_id="r1")
    messages = [{"role": "user", "content": "word " * 200_000}]
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            run.model_failed(run.before_model("m", "", messages))

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            for _ in range(5):
                time.sleep(0.01)
                if (child := os.fork()) == 0:
                    step = run.before_tool("c1", "slack", "send_message", {})
                    decision = policy.decide("slack", "send_message", tier="high")
                    os._exit(
                        0 if (step.kind, decision.effect) == ("pause", "require_approval") else 1
                    )
                assert os.waitpid(child, 0)[1] == 0
        finally:
            done.set()
        busy.result()


def test_other_threads_go_on_during_a_large_check():
    guardrail, text = secrets(), f"some words and {KEY} " * 560_000
    with ThreadPoolExecutor(1) as pool:
        checking, ticks = pool.submit(guardrail.check, text), 0
        while not checking.done():
            ticks += 1
            time.sleep(0.0005)
    assert ticks > 10
    assert KEY not in checking.result().text


def test_one_approval_is_used_once_across_threads():
    run = Policy().start_run(tier="high", run_id="r1")
    arguments = {"message": "Hi " * 100_000}
    pause = run.before_tool("c1", "slack", "send_message", arguments)

    def resume(_):
        try:
            return run.resume(pause.pause_id, "approve", arguments).kind
        except PolicyError as error:
            return error.code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(resume, range(8))) == ["PAUSE_ALREADY_DECIDED"] * 7 + ["proceed"]


def test_threads_cannot_reserve_past_a_spend_cap():
    run = Policy().start_run(tier="low", run_id="r1", run_caps={"max_spend": 1})

    def reserve(number):
        return run.before_tool(f"c{number}", "github", "get_issue", {}, estimate=0.3).kind

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(reserve, range(20))).count("proceed") == 3
