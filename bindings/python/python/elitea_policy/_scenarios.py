"""The results of a policy's own tests."""

from dataclasses import dataclass
from typing import Any

from ._wire import Record


@dataclass(frozen=True, slots=True)
class CaseFailure(Record):
    """An expectation that did not hold, at its place in the test file."""

    line: int
    column: int
    message: str


@dataclass(frozen=True, slots=True)
class CaseReport(Record):
    """One case. `result` is that of the step that failed."""

    name: str
    failures: list[CaseFailure]
    result: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class ScenarioReport(Record):
    """All cases of a test file. It is true when none failed."""

    passed: int
    failed: int
    own_policy: bool
    cases: list[CaseReport]

    def __bool__(self) -> bool:
        return self.failed == 0
