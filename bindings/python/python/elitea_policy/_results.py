"""Typed answers of the single controls."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from ._native import Decision
from ._types import ApprovalRule, Category, Effect, Stage
from ._wire import Record

CategorySource = Literal["builtin", "policy", "pin", "default"]


@dataclass(frozen=True, slots=True)
class Validation(Record):
    """What a contract says of an answer. It is true when the answer is valid.

    `keyword` names the check that failed, and `path` is the JSON pointer of the value at fault.
    """

    valid: bool
    keyword: str | None
    path: str | None
    message: str | None

    def __bool__(self) -> bool:
        return self.valid


@dataclass(frozen=True, slots=True)
class Verdict(Record):
    """One detector's run over a text. `row` is the name of its entry."""

    stage: Stage
    row: str
    detector: str
    detector_type: str
    action: Literal["block", "mask", "flag"]
    outcome: Literal["pass", "flagged", "masked", "error_open", "error_closed", "blocked"]
    fail_mode: Literal["open", "closed"]
    labels: list[str]
    findings: int
    max_score: float
    latency_ms: int
    runs: int


@dataclass(frozen=True, slots=True)
class Ground(Record):
    """A rule that bears on a call, and whether it counted."""

    rule: ApprovalRule
    effect: Effect
    standing: Literal["applied", "observed", "excused"]


@dataclass(frozen=True, slots=True)
class Explanation(Record):
    """A decision with all its reasons. It prints as a few lines for a person."""

    decision: Decision
    toolkit_type: str | None
    category_source: CategorySource
    raw_request: bool
    grounds: list[Ground]
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class ToolFacts(Record):
    """What a policy knows about a tool. The source `default` means that nothing declares it."""

    category: Category
    category_source: CategorySource
    toolkit_type: str | None
    raw_request: bool
    price: Decimal


@dataclass(frozen=True, slots=True)
class BuiltinTool(Record):
    """A tool whose category is built in."""

    toolkit_type: str
    name: str
    category: Category
    raw_request: bool


@dataclass(frozen=True, slots=True)
class RunCaps(Record):
    """The caps of a run. 0 is no cap."""

    max_wall_seconds: int = 0
    max_tool_calls: int = 0
    max_model_turns: int = 0
    max_spend: Decimal = Decimal(0)
    max_records_read: int = 0


@dataclass(frozen=True, slots=True)
class Used(Record):
    """What a run has used so far."""

    tool_calls: int
    model_turns: int
    records_read: int
    spend: Decimal


@dataclass(frozen=True, slots=True)
class Usage(Record):
    """A provider's token counts. `input_tokens` includes the cached and the written ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Change(Record):
    """One difference between two policies."""

    direction: Literal["looser", "tighter", "neutral"]
    setting: str
    message: str


@dataclass(frozen=True, slots=True)
class Diff(Record):
    """How a new policy differs in what it lets through."""

    loosens: bool
    changes: list[Change]
    text: str
    markdown: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Preamble(Record):
    """One revision of the platform's preamble."""

    revision: int
    sha256: str
    text: str
