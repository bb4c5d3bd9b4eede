"""The calls to remote detectors, which the engine plans and the host makes."""

import contextlib
import inspect
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ._error import PolicyError
from ._native import Checked, Guardrail
from ._results import Verdict
from ._types import Stage, TextKind
from ._wire import Record, decode, encode


@dataclass(frozen=True, slots=True)
class ClassifierCall(Record):
    """One request to a remote detector. `timeout` is the seconds that its entry has left."""

    detector: str
    stage: Stage
    text: str = field(repr=False)
    tool_results: bool
    timeout: float


@dataclass(frozen=True, slots=True)
class ClassifierFinding(Record):
    """What a remote detector found. To be masked, it needs `span`, a slice of the call's text."""

    label: str
    score: float = 1
    span: tuple[int, int] | None = None


Classify = Callable[[ClassifierCall], Iterable[ClassifierFinding]]


def check_with(
    guardrail: Guardrail, text: str, classify: Classify, kind: TextKind | None
) -> Checked:
    # Either would count as a failed detector, which an open entry lets pass.
    if not callable(classify) or inspect.iscoroutinefunction(classify):
        raise TypeError("`classify` must be a function, and not an async one")
    answered: list[dict[str, object]] = []
    while "batch" in (step := guardrail._check_step(text, kind, encode(answered))):
        answered.append(_answer(step["batch"], classify))
    error = step["error"] and PolicyError.from_dict(step["error"])
    masked = text if step["text"] is None else step["text"]
    return Checked(masked, error is not None, decode(list[Verdict], step["verdicts"]), error)


def _answer(batch: dict[str, Any], classify: Classify) -> dict[str, object]:
    started = time.monotonic()
    deadline = started + batch["timeout_ms"] / 1000

    def ask(call: dict[str, Any]) -> object:
        if (left := deadline - time.monotonic()) > 0:
            # The verdict reports the failure. The exception itself could quote the text.
            with contextlib.suppress(Exception):
                findings = list(map(_wire_form, classify(ClassifierCall(**call, timeout=left))))
                if time.monotonic() <= deadline:
                    return {"complete": findings}
        return "failed"

    answers = list(map(ask, batch["calls"]))
    return {"answers": answers, "elapsed_ms": round((time.monotonic() - started) * 1000)}


def _wire_form(finding: ClassifierFinding) -> dict[str, object]:
    if not math.isfinite(finding.score):
        raise ValueError("a score is a number")
    span = finding.span and {"code_points": dict(zip(("start", "end"), finding.span, strict=True))}
    return {"label": str(finding.label), "score": float(finding.score), "span": span}
