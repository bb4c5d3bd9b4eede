import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import elitea_policy
import pytest
from elitea_policy import Policy, Usage
from support import MARKER, refused

REFUNDS = """
version: 1
toolkits:
  billing: {type: mcp, tools: {refund: write}}
rules:
  - name: large-refunds
    match: {toolkit: billing, tool: refund}
    effect: require_approval
    unless: {required: [amount], properties: {amount: {type: number, maximum: 500}}}
  - {name: watch, match: {toolkit: billing}, effect: deny, mode: observe}
prices:
  models: {m: {input_per_million: 2.5, output_per_million: 10}}
rate_limits:
  - {name: slow, scope: {project_ids: [7]}, rate_limit: {requests_per_min: 1}}
egress_allowlist: [api.example.test]
"""
UNGATED = """
entry_point: send
nodes:
  - {id: send, type: toolkit, toolkit_name: slack, tool: send_message, transition: END}
"""
HITL = "version: 1\ntiers: {high: {require_hitl: true}}"


def test_a_decision_has_plain_fields():
    decision = Policy().decide("slack", "send_message", tier="high")
    assert (decision.effect, decision.category) == ("require_approval", "external_send")
    rule = {"source": "policy", "risk_tier": "high", "category": "external_send"}
    assert decision.approval_rule == rule
    assert "effect='require_approval'" in repr(decision)
    assert not decision
    allowed = Policy().decide("slack", "send_message", tier="low")
    assert allowed and allowed.approval_rule is None


def test_the_tier_is_explicit_and_checked():
    with pytest.raises(TypeError, match="tier"):
        Policy().decide("slack", "send_message")
    with refused("TIER_INVALID"):
        Policy().decide("slack", "send_message", tier="hgih")


@pytest.mark.parametrize(
    ("arguments", "effect"),
    [
        ({"amount": 500}, "allow"),
        ('{"amount": 5e2}', "allow"),
        ({"amount": Decimal("500.000000000000000001")}, "require_approval"),
        ({"amount": 10**40}, "require_approval"),
        ({"amount": float("nan")}, "require_approval"),
        ({"amount": 1, "to": object()}, "require_approval"),
        ({"amount": True}, "require_approval"),
        ('{"amount": 9999, "amount": 1}', "require_approval"),
        (None, "require_approval"),
    ],
)
def test_only_readable_arguments_satisfy_unless(arguments, effect):
    policy = Policy.from_yaml(REFUNDS)
    decision = policy.decide("billing", "refund", "low", arguments=arguments)
    assert policy.explain("billing", "refund", "low", arguments=arguments).decision == decision
    assert decision.effect == effect
    assert decision.observed == [{"name": "watch", "effect": "deny"}]


def test_an_explanation_holds_the_decision():
    policy = Policy.from_yaml(REFUNDS)
    explanation = policy.explain("billing", "refund", tier="low", arguments={"amount": 5})
    assert explanation.decision == policy.decide(
        "billing", "refund", "low", arguments='{"amount":5}'
    )
    assert [ground.standing for ground in explanation.grounds] == ["excused", "observed"]
    assert "large-refunds" in str(explanation)
    assert policy.tool("billing", "other").category_source == "default"


def test_a_file_loads_as_people_save_it(tmp_path):
    file = tmp_path / "elitea-policy.yaml"
    with refused("FILE_UNREADABLE"):
        Policy.load(file)
    file.write_bytes(b"\xef\xbb\xbf" + REFUNDS.replace("\n", "\r\n").encode())
    assert Policy.load(file) == Policy.load(str(file)) == Policy.from_yaml(REFUNDS) != Policy()
    file.write_text("version: 1\ntier: {}")
    with refused("POLICY_INVALID") as caught:
        Policy.load(file)
    assert caught.value.details["line"] == 2
    assert "did you mean `tiers`" in str(caught.value)


def test_no_text_is_not_the_default_policy():
    for load, given in ((Policy.from_yaml, None), (Policy, None), (Policy, "elitea-policy.yaml")):
        with pytest.raises(TypeError):
            load(given)
    with refused("POLICY_INVALID"):
        Policy.from_yaml("")


def test_disclosure_keeps_every_other_value():
    given = {"z": 1.0, "message": "Hi", "big": 10**30, "a": (Decimal("1.10"), 1e21, True)}
    marked = Policy().disclose("slack", "send_message", given, run_id="r1")
    assert repr(marked) == repr({**given, "message": "Hi" + MARKER})
    assert given["message"] == "Hi"
    text = Policy().disclose("slack", "send_message", '{"n": 1.50, "message": "Hi"}', run_id="r1")
    assert text == '{"n": 1.50, "message": "Hi\\n\\nGenerated with Elitea AI"}'


def test_money_is_exact():
    policy = Policy.from_yaml(REFUNDS)
    assert policy.model_cost("m", Usage(input_tokens=1, output_tokens=1)) == Decimal("0.0000125")
    assert policy.model_cost("unpriced", {"input_tokens": 1}) is None
    assert policy.run_caps("low", {"max_spend": Decimal("0.3")}).max_spend == Decimal("0.3")


def test_a_throttle_follows_its_clock():
    now = 0.0
    throttle = Policy.from_yaml(REFUNDS).throttle(clock=lambda: now)
    admission = throttle.admit(project_id=7)
    assert admission.ceilings[0].class_ == "project"
    throttle.give_back(admission)
    throttle.record_tokens(throttle.admit(project_id=7), 10)
    now = 58.2
    with pytest.raises(elitea_policy.PolicyError) as caught:
        throttle.admit(project_id=7)
    assert caught.value.details["retry_after_seconds"] == 2
    now = 60
    assert throttle.admit(project_id=7).minute == 1
    assert Policy.from_yaml(REFUNDS).ceilings(project_id=8).ordered == []


def test_egress_is_decided_without_a_connection():
    policy = Policy.from_yaml(REFUNDS)
    policy.admit_egress("api.example.test")
    with pytest.raises(elitea_policy.PolicyError):
        policy.admit_egress("other.example.test")
    assert elitea_policy.classify_address("127.0.0.1") == "private"


def test_pipelines_are_analysed_and_linted(tmp_path):
    policy = Policy.from_yaml(HITL)
    (finding,) = policy.check_pipeline(UNGATED, tier="high")
    assert (finding.code, finding.path) == ("PIPELINE_HITL_REQUIRED", ["send"])
    with refused("PIPELINE_HITL_REQUIRED"):
        policy.admit_pipeline(UNGATED, tier="high")
    report = policy.lint({"p.yaml": UNGATED}, tier="high")
    assert str(report.findings[0]).startswith("p.yaml:4:")
    assert "flowchart" in policy.graph({"p.yaml": UNGATED}, "p.yaml")[0].mermaid
    assert finding.code in {rule.code for rule in elitea_policy.lint_rules()}
    (tmp_path / "p.yaml").write_text(UNGATED)
    assert elitea_policy.check_paths(tmp_path).findings[0].severity == "warning"


def test_a_diff_says_what_loosens():
    assert Policy.from_yaml(HITL).diff(Policy()).changes[0].direction == "looser"
    assert not Policy().diff(Policy.from_yaml(HITL)).loosens
    assert Policy.from_yaml(HITL).settings["tiers"]["high"]["require_hitl"] is True


@pytest.mark.parametrize(("tier", "status"), [("low", 0), ("high", 1), ("none", 2)])
def test_the_command_is_installed(tmp_path, tier, status):
    (tmp_path / "p.yaml").write_text(UNGATED)
    (tmp_path / "elitea-policy.yaml").write_text(HITL)
    command = [Path(sys.executable).with_name("elitea-policy"), "check", "--tier", tier]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status
    assert ("PIPELINE_HITL_REQUIRED" in done.stdout) == (status != 2)
