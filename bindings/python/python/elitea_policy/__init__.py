"""A policy engine for AI agents: approvals, run caps, output contracts and guardrails.

>>> Policy().decide("slack", "send_message", tier="high").effect
'require_approval'
"""

import importlib
import os

from . import _native
from ._native import (
    Checked,
    Decision,
    Guardrail,
    OutputContract,
    Stream,
    argument_digest,
    grounding,
    mask_secrets,
)

# Importing `typing` for this one name would take longer than all the rest.
TYPE_CHECKING = False
#: Where the public names are, with the most used first. Each is imported when it is first needed.
_MODULES = (
    "_error",
    "_text",
    "_policy",
    "_types",
    "_results",
    "_steps",
    "_agent",
    "_run",
    "_classifier",
    "_throttle",
    "_lint",
    "_scenarios",
    "_safety",
)

if TYPE_CHECKING:
    from ._agent import Agent
    from ._classifier import ClassifierCall, ClassifierFinding
    from ._error import PolicyError
    from ._lint import (
        Chart,
        Finding,
        Label,
        LintRule,
        PipelineFinding,
        Report,
        check_paths,
        lint_rules,
        policy_schema,
    )
    from ._policy import Policy
    from ._results import (
        BuiltinTool,
        Change,
        Diff,
        Explanation,
        Ground,
        Preamble,
        RunCaps,
        ToolFacts,
        Usage,
        Used,
        Validation,
        Verdict,
    )
    from ._run import Run, RunOptions, verify_records
    from ._safety import (
        AuditEntry,
        AuditHead,
        BreakerLimits,
        Principal,
        Streak,
        Suspension,
        Trip,
        append_audit,
        authorize_suspension,
        handle_pause,
        longest_streak,
        may,
        resume_step,
        suspended_toolkit_types,
        verify_audit,
    )
    from ._scenarios import CaseFailure, CaseReport, ScenarioReport
    from ._steps import (
        Claim,
        Continue,
        Done,
        End,
        FailureStreak,
        Message,
        Pause,
        Proceed,
        Refuse,
        Reply,
        Resolution,
        Retry,
        Step,
        StepRecord,
        ToolCall,
        Turn,
    )
    from ._text import (
        builtin_tools,
        canonical_arguments,
        check_pattern,
        classify_address,
        envelope,
        revise_preamble,
        verify_preamble,
    )
    from ._throttle import Admission, Caller, Ceiling, Ceilings, Throttle
    from ._types import Action, ApprovalRule, Category, Effect, Grounding, Observation, Tier
else:

    def __getattr__(name):
        for module in _MODULES if name in __all__ else ():
            names = vars(importlib.import_module(f".{module}", __name__))
            if name in names:
                return globals().setdefault(name, names[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]


__version__ = _native.VERSION
__all__ = [
    "Action",
    "Admission",
    "Agent",
    "ApprovalRule",
    "AuditEntry",
    "AuditHead",
    "BreakerLimits",
    "BuiltinTool",
    "Caller",
    "CaseFailure",
    "CaseReport",
    "Category",
    "Ceiling",
    "Ceilings",
    "Change",
    "Chart",
    "Checked",
    "Claim",
    "ClassifierCall",
    "ClassifierFinding",
    "Continue",
    "Decision",
    "Diff",
    "Done",
    "Effect",
    "End",
    "Explanation",
    "FailureStreak",
    "Finding",
    "Ground",
    "Grounding",
    "Guardrail",
    "Label",
    "LintRule",
    "Message",
    "Observation",
    "OutputContract",
    "Pause",
    "PipelineFinding",
    "Policy",
    "PolicyError",
    "Preamble",
    "Principal",
    "Proceed",
    "Refuse",
    "Reply",
    "Report",
    "Resolution",
    "Retry",
    "Run",
    "RunCaps",
    "RunOptions",
    "ScenarioReport",
    "Step",
    "StepRecord",
    "Streak",
    "Stream",
    "Suspension",
    "Throttle",
    "Tier",
    "ToolCall",
    "ToolFacts",
    "Trip",
    "Turn",
    "Usage",
    "Used",
    "Validation",
    "Verdict",
    "append_audit",
    "argument_digest",
    "authorize_suspension",
    "builtin_tools",
    "canonical_arguments",
    "check_paths",
    "check_pattern",
    "classify_address",
    "envelope",
    "grounding",
    "handle_pause",
    "lint_rules",
    "longest_streak",
    "mask_secrets",
    "may",
    "policy_schema",
    "resume_step",
    "revise_preamble",
    "suspended_toolkit_types",
    "verify_audit",
    "verify_preamble",
    "verify_records",
]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_native.before_fork)
