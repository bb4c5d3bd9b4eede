//! The rules. Those about a pipeline's graph are the engine's; each other one has a file here.

pub(crate) mod agent_file;
pub(crate) mod citations;
pub(crate) mod duplicate_key;
pub(crate) mod output_contract;
pub(crate) mod policy_entries;
pub(crate) mod policy_file;
pub(crate) mod run_caps;
pub(crate) mod secret;
pub(crate) mod unchecked_sender;

use elitea_policy::pipeline::code as pipeline;
use serde::Serialize;

/// The codes that the linter itself gives.
pub(crate) mod code {
    pub(crate) const AGENT_FILE_INVALID: &str = "AGENT_FILE_INVALID";
    pub(crate) const CITATIONS_INVALID: &str = "CITATIONS_INVALID";
    pub(crate) const DUPLICATE_KEY: &str = "DUPLICATE_KEY";
    pub(crate) const FILE_TOO_LARGE: &str = "FILE_TOO_LARGE";
    pub(crate) const FILE_UNREADABLE: &str = "FILE_UNREADABLE";
    pub(crate) const POLICY_MATCHES_NOTHING: &str = "POLICY_MATCHES_NOTHING";
    pub(crate) const POLICY_NOT_APPLIED: &str = "POLICY_NOT_APPLIED";
    pub(crate) const SECRET_IN_FILE: &str = "SECRET_IN_FILE";
    pub(crate) const SYNTAX_INVALID: &str = "SYNTAX_INVALID";
}

/// One kind of finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// The code that its findings carry, and that the policy's `ignore` names.
    pub code: &'static str,
    /// What it finds.
    pub summary: &'static str,
}

const fn rule(code: &'static str, summary: &'static str) -> Rule {
    Rule { code, summary }
}

/// Every rule.
pub const RULES: &[Rule] = &[
    rule(
        pipeline::HITL_REQUIRED,
        "A pipeline can send or pay with no approval",
    ),
    rule(
        pipeline::SEND_AFTER_REJECTION,
        "A send runs only after a person rejects",
    ),
    rule(
        pipeline::SEND_IN_LOOP,
        "One approval covers a send that can repeat",
    ),
    rule(
        pipeline::UNCHECKED_SENDER,
        "A call may send, delete or pay, and nothing says whether it does",
    ),
    rule(
        pipeline::CHILD_UNREADABLE,
        "A child agent or pipeline is missing or broken",
    ),
    rule(
        pipeline::COMPOSITION_INVALID,
        "Saved pipelines call each other in a cycle, or too deeply",
    ),
    rule(
        pipeline::INVALID,
        "A pipeline lacks a part, or has one in the wrong shape",
    ),
    rule(
        pipeline::LIMIT_EXCEEDED,
        "A pipeline is past one of Elitea's size limits",
    ),
    rule(
        pipeline::UNKNOWN_TARGET,
        "An edge, the entry point or a pause list names no node",
    ),
    rule(pipeline::DUPLICATE_NODE_ID, "Two nodes have one id"),
    rule(
        pipeline::UNREACHABLE_NODE,
        "No path from the entry point reaches a node",
    ),
    rule(
        "RUN_CAP_ABOVE_TIER",
        "An agent asks for a higher run cap than its tier gives",
    ),
    rule("RUN_CAP_INVALID", "A run cap is unknown or out of range"),
    rule(
        "OUTPUT_CONTRACT_INVALID",
        "An output contract cannot be saved",
    ),
    rule(
        code::CITATIONS_INVALID,
        "`citations` is neither `off` nor `required`",
    ),
    rule(
        code::AGENT_FILE_INVALID,
        "An agent file cannot be imported as it is meant",
    ),
    rule(
        code::SECRET_IN_FILE,
        "A file holds a key, a token or a password",
    ),
    rule(code::DUPLICATE_KEY, "A mapping gives one key twice"),
    rule(code::SYNTAX_INVALID, "A file is not valid YAML or JSON"),
    rule(
        code::FILE_TOO_LARGE,
        "A file is too large, too deep, or expands too far",
    ),
    rule(
        code::FILE_UNREADABLE,
        "A file, folder or zip cannot be read",
    ),
    rule("POLICY_INVALID", "A policy file does not load"),
    rule(
        code::POLICY_MATCHES_NOTHING,
        "An entry of the policy matches no tool, file or finding",
    ),
    rule(
        code::POLICY_NOT_APPLIED,
        "A policy file lies among the checked files and is not the one in force",
    ),
];
