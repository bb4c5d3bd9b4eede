"""`elitea-policy check` on 400 pipelines, whole process, beside conftest with one path rule.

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

from _harness import INPUTS, OURS, ROOT, report

FILES = 400
ROUNDS = 15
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


def main() -> None:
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


if __name__ == "__main__":
    main()
