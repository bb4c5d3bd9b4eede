"""Folders of any size for the `elitea-policy` command, each growing in one direction."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

POLICY = "elitea-policy.json"
SEND = {"type": "toolkit", "toolkit_name": "chat", "tool": "send_message"}


@dataclass
class Project:
    command: str
    prints: str
    """A part of the output, which shows that the work was done."""
    files: dict[str, object]

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def with_rules(count: int, most: int = 500) -> dict[str, object]:
    """One toolkit, with a rule for each of its tools."""
    tools = [f"pay_{n}" for n in range(count)]
    rules = [
        {
            "name": tool,
            "match": {"toolkit": "billing", "tool": tool},
            "effect": "deny",
            "unless": {"properties": {"amount": {"maximum": most}}},
        }
        for tool in tools
    ]
    toolkits = {"billing": {"type": "mcp", "tools": dict.fromkeys(tools, "payment")}}
    return {"version": 1, "toolkits": toolkits, "rules": rules}


def with_toolkits(count: int, category: str) -> dict[str, object]:
    """Toolkits that each have a sensitive tool, a folder of agents and a rate limit."""
    return {
        "version": 1,
        "toolkits": {f"kit{n}": {"tools": {f"act_{n}": category}} for n in range(count)},
        "sensitive_tools": {f"kit{n}": [f"act_{n}"] for n in range(count)},
        "agents": [{"files": f"team{n}", "tier": "high"} for n in range(count)],
        "rate_limits": [
            {
                "name": f"team{n}",
                "scope": {"project_ids": [n + 1]},
                "rate_limit": {"requests_per_min": 60 if category == "payment" else 90},
            }
            for n in range(count)
        ],
    }


def check_rules(count: int) -> Project:
    return Project("check", "0 errors, 0 warnings", {POLICY: with_rules(count)})


def check_files(count: int) -> Project:
    files: dict[str, object] = {POLICY: with_toolkits(count, "payment")}
    for n in range(count):
        nodes = [{"id": "a", "type": "mcp", "toolkit_name": f"kit{n}", "tool": f"act_{n}"}]
        files[f"team{n}/flow.json"] = {"entry_point": "a", "nodes": nodes}
    return Project("check", f"0 errors, {count} warnings", files)


def check_nodes(count: int) -> Project:
    """Every send is a finding."""
    sends = [{"id": f"n{n}", **SEND} for n in range(count)]
    router = {"id": "a", "type": "router", "routes": [send["id"] for send in sends]}
    pipeline = {"entry_point": "a", "nodes": [router, *sends]}
    return Project("check", f"{count} warnings", {"flow.json": pipeline})


def diff_rules(count: int) -> Project:
    files: dict[str, object] = {"old": with_rules(count), "new": with_rules(count, most=900)}
    return Project("diff old new", f"{count} looser", files)


def diff_toolkits(count: int) -> Project:
    old, new = (with_toolkits(count, category) for category in ("payment", "write"))
    return Project("diff old new", f"{2 * count} looser", {"old": old, "new": new})


def run_steps(count: int) -> Project:
    turn = [
        {"before_tool": {"toolkit": "jira", "tool": "list_projects"}},
        {"after_tool": {"content": "[]"}},
        {"status": {}, "expect": {"stopped": None}},
    ]
    case = {"name": "a long run", "steps": [{"start_run": {"tier": "low"}}, *turn * count]}
    policy = {"version": 1, "tiers": {"low": {"run_caps": {"max_tool_calls": 0}}}}
    return Project("test", "1 passed", {POLICY: policy, "policy.test.json": {"cases": [case]}})


def decide(rules: int) -> Project:
    return Project("decide billing pay_0 --tier high", "deny", {POLICY: with_rules(rules)})


def scan(length: int) -> Project:
    paragraph = "The order was sent on time. " * 35 + "password=FAKE-0000\n"
    return Project("scan text", "[REDACTED:", {"text": paragraph * (length // len(paragraph))})


GROWING: dict[str, tuple[Callable[[int], Project], int]] = {
    "`check`, rules": (check_rules, 1_000),
    "`check`, files and toolkits": (check_files, 1_000),
    "`check`, nodes and findings of one file": (check_nodes, 2_000),
    "`diff`, rules": (diff_rules, 1_000),
    "`diff`, toolkits": (diff_toolkits, 1_000),
    "`test`, steps of one run": (run_steps, 2_000),
    "`scan`": (scan, 10_000_000),
}
"""Each row's project, and the smaller of its two sizes."""
