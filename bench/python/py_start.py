"""What a Python program waits for at its start: the import, then its policy."""

# needs: python-package

import json
import subprocess
import sys

from _harness import INPUTS, OURS, best_ns, report
from elitea_policy import Policy

PROCESSES = 7


def fresh_ns(code):
    """The interpreter's own start is left out."""
    timed = f"from time import perf_counter_ns as now; t = now(); {code}; print(now() - t)"
    command = [sys.executable, "-W", "ignore", "-c", timed]
    return min(int(subprocess.check_output(command)) for _ in range(PROCESSES))


for row, ours, peers in [
    (
        "Import for answers and secrets",
        "from elitea_policy import Guardrail, OutputContract",
        {"orjson + jsonschema-rs": "import orjson, jsonschema_rs"},
    ),
    (
        "Import for decisions",
        "from elitea_policy import Policy",
        {"cedarpy": "import cedarpy", "agent-governance-toolkit": "import agent_os.policies"},
    ),
    ("Import for runs", "from elitea_policy import Policy, Run", {}),
]:
    for side, code in {OURS: ours, **peers}.items():
        report(f"{row}, Python", side, fresh_ns(code))

tools = json.dumps(json.loads((INPUTS / "decisions.json").read_text())["policy"])
kits = {
    f"kit{n}": {"type": "mcp", "tools": dict.fromkeys("abcdefghij", "read")} for n in range(100)
}
for size, text in [
    ("50 sensitive tools", tools),
    ("1,000 own tools", json.dumps({"version": 1, "toolkits": kits})),
]:
    report(f"Policy load, {size}, Python", OURS, best_ns(lambda text=text: Policy.from_yaml(text)))
