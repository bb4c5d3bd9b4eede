"""The approval decision from Python. Each side is given its requests ready made."""

# needs: python-package

import json

import cedarpy
from _harness import INPUTS, OURS, best_ns, report
from agent_os.policies import PolicyDocument, PolicyEvaluator
from elitea_policy import Policy

ROW = "Approval decision, Python"
workload = json.loads((INPUTS / "decisions.json").read_text())
tools, tiers = workload["tools"], workload["policy"]["tiers"]
requests = [(tools[index], tier) for index, tier in workload["requests"]]


def measure(side, decide_all, target=""):
    each = best_ns(decide_all) / len(requests)
    report(ROW, side, each, target=target, answer=decide_all())


def name(tool):
    return f"{tool['toolkit']}/{tool['name']}"


policy = Policy.from_yaml(json.dumps(workload["policy"]))
calls = [(tool["toolkit"], tool["name"], tier) for tool, tier in requests]
measure(
    OURS,
    lambda: [policy.decide(kit, tool, tier=tier).effect != "allow" for kit, tool, tier in calls],
)


def evaluator(gated_categories):
    """One rule over a set of names is this engine's fastest form of the policy."""
    gated = {name(t) for t in tools if t["sensitive"] or t["category"] in gated_categories}
    condition = {"field": "tool_name", "operator": "in", "value": gated}
    rule = {"name": "gated", "condition": condition, "action": "deny"}
    return PolicyEvaluator([PolicyDocument(rules=[rule])])


evaluators = {tier: evaluator(settings["approval"]) for tier, settings in tiers.items()}
contexts = [(evaluators[tier], {"tool_name": name(tool)}) for tool, tier in requests]
measure(
    "agent-governance-toolkit",
    lambda: [not engine.evaluate(context).allowed for engine, context in contexts],
    target="20x",
)


def entity(kind, key, attributes):
    return {"uid": {"type": kind, "id": key}, "attrs": attributes, "parents": []}


facts = [entity("Tool", name(tool), tool) for tool in tools]
facts += [entity("Tier", tier, settings) for tier, settings in tiers.items()]
entities = cedarpy.Entities.from_json_str(json.dumps(facts))
rules = cedarpy.PolicySet.from_str((INPUTS / "decisions.cedar").read_text())
questions = [
    {"principal": f'Tier::"{tier}"', "action": 'Action::"call"', "resource": f'Tool::"{name(t)}"'}
    for t, tier in requests
]
measure(
    "cedarpy",
    lambda: [not cedarpy.is_authorized(q, rules, entities).allowed for q in questions],
    target="20x",
)
