"""What a run adds to each step of a Python agent."""

# needs: python-package

from _harness import OURS, ROOT, best_ns, report
from elitea_policy import Policy

policy = Policy.load(ROOT / "examples" / "elitea-policy.yaml")
history = [{"role": role, "content": "Where is my order? " * 25} for role in ("user", "assistant")]


def tool_call():
    run = policy.start_run(tier="low", run_id="r1")
    run.after_tool(run.before_tool("c1", "tickets", "search_using_jql", {"jql": "a"}), "[]")


def model_call(messages):
    run = policy.start_run(tier="low", run_id="r1")
    run.after_model(run.before_model("m", "Help.", messages), {"text": "It has shipped."})


report("A run with one tool call, Python", OURS, best_ns(tool_call))
for count in (2, 200):
    time = best_ns(lambda messages=history * (count // 2): model_call(messages))
    report(f"A run with one model call on {count} messages, Python", OURS, time)
