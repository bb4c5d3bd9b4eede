"""The examples, the manual, and what other projects install from this repository."""

import doctest
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import elitea_policy
import pytest
from ruamel.yaml import YAML
from scripted import Scripted, calls
from support import ROOT, run_page

WORKER = ROOT / "examples/python-worker/worker.py"


def test_the_manuals_examples_run():
    run_page("docs/python.md")
    run_page("bindings/python/README.md")
    model = Scripted(replies=[calls(("send_email", {"to": "a", "text": "Hi"})), "Done"])
    assert run_page("docs/langchain.md", model=model)["result"]["messages"][-1].content == "Done"
    assert doctest.testmod(elitea_policy) == (0, 1)


def test_the_manuals_ci_examples_name_the_hook_and_the_actions_inputs():
    load = YAML(typ="safe").load
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    config, (step,) = map(load, re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
    (hook,) = load(ROOT / ".pre-commit-hooks.yaml")
    assert config["repos"][0]["hooks"] == [{"id": hook["id"]}]
    assert {*step["with"], "policy", "tier"} == load(ROOT / "action.yml")["inputs"].keys()


def test_the_manual_names_every_function_and_each_has_a_docstring():
    words = set(re.findall(r"\w+", (ROOT / "docs/python.md").read_text(encoding="utf-8")))
    public = {
        name: getattr(elitea_policy, name) for name in elitea_policy.__all__ if name.islower()
    }
    policy = elitea_policy.Policy
    public |= {name: getattr(policy, name) for name in dir(policy) if name[0] != "_"}
    assert [name for name, item in public.items() if name not in words or not item.__doc__] == []


@pytest.mark.parametrize(("answer", "end"), [("y", "I refunded $80 [2]."), ("n", "no refund.")])
def test_the_worker_asks_before_it_pays(answer, end):
    output = subprocess.check_output([sys.executable, WORKER], input=answer, text=True)
    assert output.strip().endswith(end)
    assert "FAKE" not in output


def test_both_project_files_describe_one_package():
    top = (ROOT / "pyproject.toml").read_text().replace("bindings/python/", "")
    top, own = (
        tomllib.loads(top),
        tomllib.loads((ROOT / "bindings/python/pyproject.toml").read_text()),
    )
    assert (top["build-system"], top["project"]) == (own["build-system"], own["project"])
    assert top["tool"]["maturin"] == {"manifest-path": "Cargo.toml", **own["tool"]["maturin"]}


@pytest.mark.parametrize(("deny_warnings", "status"), [("false", 0), ("true", 1), ("yes", 2)])
def test_the_actions_script_takes_its_inputs_as_text(tmp_path, deny_warnings, status):
    name = "-a $(touch ran).yaml"
    node = "{id: send, type: toolkit, toolkit_name: slack, tool: send_message, transition: END}"
    (tmp_path / name).write_text(f"entry_point: send\nnodes: [{node}]")
    script = YAML(typ="safe").load(ROOT / "action.yml")["runs"]["steps"][-1]["run"]
    inputs = {"PATHS": f"{name}\n", "POLICY": "", "TIER": "high", "DENY_WARNINGS": deny_warnings}
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=tmp_path,
        env={"PATH": search_path, **inputs},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout[:2]) == (status, "::")
    assert not (tmp_path / "ran").exists()
