"""The `elitea-policy` command, whole process: `check` beside conftest with one path rule, `decide`
and `scan` at two sizes, and how each command grows with ten times the input.

The pipelines are the real ones under ELITEA_CONFORMANCE_DIR, repeated; without it, the examples'.
"""
# needs: cli conftest time

import itertools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import _projects
from _harness import INPUTS, OURS, ROOT, report

FILES = 400
ROUNDS = 15
GROWTH_ROUNDS = 5
POLICY = "version: 1\nagents: [{files: '**', tier: high}]\ntiers: {high: {require_hitl: true}}\n"


def pipelines() -> tuple[str, list[Path]]:
    if folder := os.environ.get("ELITEA_CONFORMANCE_DIR"):
        return "real", sorted(Path(folder, "pipelines").glob("*/test_case_*.yaml"))
    return "example", sorted((ROOT / "examples/support-desk/pipelines").glob("*.yaml"))


def run(command: list[str], folder: Path) -> tuple[float, bytes]:
    """The wall time in nanoseconds, and the output."""
    start = time.perf_counter_ns()
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False)
    return time.perf_counter_ns() - start, done.stdout


def peak_mib(command: list[str], folder: Path) -> float:
    # A child of this process would start with the interpreter's own size as its peak.
    timed = [os.environ["BENCH_TIME"], "--quiet", "--format=%M", *command]
    done = subprocess.run(timed, cwd=folder, capture_output=True, check=False)
    return int(done.stderr.split()[-1]) / 1024


def refused_by_us(output: Any) -> set[str]:
    return {it["file"] for it in output["findings"] if it["severity"] == "error"}


def refused_by_conftest(output: Any) -> set[str]:
    return {it["filename"] for it in output if it.get("failures")}


def beside_conftest() -> None:
    kind, sources = pipelines()
    conftest = [os.environ["BENCH_CONFTEST"], "test", "--policy", str(INPUTS / "hitl.rego")]
    sides: dict[str, tuple[list[str], Callable[[Any], set[str]]]] = {
        OURS: ([os.environ["BENCH_CLI"], "check", "--format", "json", "flows"], refused_by_us),
        "conftest": ([*conftest, "--output", "json", "flows"], refused_by_conftest),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "elitea-policy.yaml").write_text(POLICY)
        (folder / "flows").mkdir()
        for number, source in zip(range(FILES), itertools.cycle(sources)):
            (folder / "flows" / f"{number}.yaml").write_bytes(source.read_bytes())
        # The sides take turns, so that a busy machine slows both.
        rounds = [{side: run(sides[side][0], folder) for side in sides} for _ in range(ROUNDS)]
        row = f"`check`, {FILES} {kind} pipelines"
        for side, (command, refused) in sides.items():
            nanoseconds, output = min(timed[side] for timed in rounds)
            answer = sorted(refused(json.loads(output)))
            report(row, side, nanoseconds, target="" if side == OURS else "10x", answer=answer)
            bound = "<=30" if side == OURS else ""
            report(f"{row}, peak memory", side, peak_mib(command, folder), "MiB", target=bound)


def measure(project: _projects.Project, rounds: int) -> tuple[float, float]:
    """The least wall time in nanoseconds, and the peak memory in MiB."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        project.write(folder)
        command = [os.environ["BENCH_CLI"], *project.command.split()]
        nanoseconds, output = min(run(command, folder) for _ in range(rounds))
        if project.prints.encode() not in output:
            raise SystemExit(f"`{project.command}` did not print {project.prints!r}")
        return nanoseconds, peak_mib(command, folder)


def at_two_sizes() -> None:
    for row, project in {
        "`decide`, a policy of 10 rules": _projects.decide(10),
        "`decide`, a policy of 4,000 rules": _projects.decide(4_000),
        "`scan`, 1 KB": _projects.scan(1_000),
        "`scan`, 100 MB": _projects.scan(100_000_000),
    }.items():
        nanoseconds, mib = measure(project, ROUNDS)
        report(row, OURS, nanoseconds)
        report(f"{row}, peak memory", OURS, mib, "MiB")


def growth() -> None:
    for row, (project, size) in _projects.GROWING.items():
        small, large = (measure(project(count), GROWTH_ROUNDS) for count in (size, 10 * size))
        # Linear work lands on either side of 10, as the larger input leaves a cache.
        report(f"{row}: tenfold input", OURS, large[0] / small[0], "times", target="<=12")
        report(f"{row}: tenfold input, memory", OURS, large[1] / small[1], "times")


if __name__ == "__main__":
    beside_conftest()
    at_two_sizes()
    growth()
