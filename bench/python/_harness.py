"""Timing and reporting for the benchmarks that are written in Python."""

import hashlib
import time
import timeit
from collections.abc import Callable
from pathlib import Path

OURS = "ours"
ROOT = Path(__file__).resolve().parents[2]
INPUTS = ROOT / "bench" / "inputs"

_SHORTEST_BATCH_SECONDS = 0.001
_SECONDS_PER_MEASUREMENT = 0.4
_FEWEST_BATCHES = 5


def best_ns(work: Callable[[], object]) -> float:
    """Nanoseconds for one call of `work`, in the batch of calls that was least disturbed."""
    batch = timeit.Timer(work).timeit
    batch(1)
    calls = 1
    while batch(calls) < _SHORTEST_BATCH_SECONDS:
        calls *= 2
    deadline = time.perf_counter() + _SECONDS_PER_MEASUREMENT
    batches: list[float] = []
    while len(batches) < _FEWEST_BATCHES or time.perf_counter() < deadline:
        batches.append(batch(calls))
    return min(batches) / calls * 1e9


def prose(length: int, ending: str = ". ") -> str:
    """Sentences that each close with `ending`, cut to `length`."""
    sentence = f"The order was shipped to a customer in Lyon after payment had cleared{ending}"
    return (sentence * (length // len(sentence) + 1))[:length]


def report(
    row: str, side: str, value: float, unit: str = "ns", *, target: str = "", answer: object = None
) -> None:
    """Prints one side of a row. The run fails unless all sides that give an `answer` agree."""
    digest = "" if answer is None else hashlib.sha256(repr(answer).encode()).hexdigest()
    print("row", row, side, value, unit, target, digest, sep="\t", flush=True)
