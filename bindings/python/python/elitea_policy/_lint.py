"""Checks of agent, pipeline and policy files."""

from dataclasses import dataclass, field
from typing import Any, cast

from ._types import Severity, StrPath, Tier
from ._wire import Record, ask, call


@dataclass(frozen=True, slots=True)
class Label(Record):
    """Another place that takes part in a finding."""

    file: str
    line: int
    column: int
    message: str
    archive: str | None = None


@dataclass(frozen=True, slots=True)
class PipelineFinding(Record):
    """A fault in a pipeline. `path` holds the node ids of the shortest path that shows it."""

    code: str
    severity: Severity
    message: str
    reason: str | None = None
    node_id: str | None = None
    path: list[str] = field(default_factory=list)
    tier: Tier | None = None
    help: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding(PipelineFinding):
    """A fault at a place in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    archive: str | None = None
    note: str | None = None
    related: list[Label] = field(default_factory=list)

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        return f"{place}: {self.severity}[{self.code}]: {self.message}"


@dataclass(frozen=True, slots=True)
class Report(Record):
    """What a check found. `files` counts the agent and pipeline files."""

    files: int
    findings: list[Finding]


@dataclass(frozen=True, slots=True)
class LintRule(Record):
    """A code that findings can have."""

    code: str
    summary: str


@dataclass(frozen=True, slots=True)
class Chart(Record):
    """A pipeline as a Mermaid flowchart."""

    name: str
    version: str
    mermaid: str


def check_paths(*paths: StrPath, policy: StrPath | None = None, tier: Tier | None = None) -> Report:
    """Does what `elitea-policy check` does. Without `policy`, each path uses its nearest one."""
    return ask(Report, "check_paths", paths=paths, policy=policy, tier=tier)


def lint_rules() -> list[LintRule]:
    """Every code that a finding can have."""
    return ask(list[LintRule], "lint_rules")


def policy_schema() -> dict[str, Any]:
    """The JSON Schema of a policy file."""
    return cast(dict[str, Any], call("policy_schema"))
