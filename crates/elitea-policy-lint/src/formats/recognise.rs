//! Tells our files from the other YAML, JSON and Markdown in a repository.

use elitea_policy::did_you_mean;
use elitea_policy::document::Node;
use elitea_policy::policy::PolicyFile;
use memchr::memmem;

use super::markdown;
use crate::Source;
use crate::source::Syntax;

/// Keys that make a mapping with a `name` an agent.
const AGENT_KEYS: [&str; 10] = [
    "agent_type",
    "instructions",
    "system_prompt",
    "toolkits",
    "nested_agents",
    "nested_pipelines",
    "run_caps",
    "output_contract",
    "step_limit",
    "internal_tools",
];

const TOOLKIT_KEYS: [&str; 2] = ["toolkit_name", "selected_tools"];

fn has_any(node: &Node<'_>, keys: &[&str]) -> bool {
    keys.iter().any(|key| node.get(key).is_some())
}

pub(super) fn is_pipeline(root: &Node<'_>) -> bool {
    let is_node = |node: &Node<'_>| {
        let is_our_type = matches!(node.text_of("type"), Some("toolkit" | "hitl"));
        node.get("id").is_some() && (is_our_type || has_any(node, &["transition", "toolkit_name"]))
    };
    let mut lists = root.entries().iter().flat_map(|entry| entry.value.items());
    // With one of the two keys missing or mistyped, the nodes themselves tell.
    match (root.get("entry_point"), root.get("nodes")) {
        (Some(_), Some(_)) => true,
        (None, None) => false,
        _ => lists.any(is_node),
    }
}

pub(super) fn is_agent(root: &Node<'_>) -> bool {
    let schema = root.text_of("schema").unwrap_or_default();
    is_pipeline(root)
        || schema.starts_with("elitea.agent")
        || root.text_of("agent_type") == Some("pipeline")
        || root.get("toolkit_configs").is_some()
        || (root.get("name").is_some()
            && !(root.get("type").is_some() && has_any(root, &TOOLKIT_KEYS))
            && (has_any(root, &AGENT_KEYS)
                || has_any(root, &["citations", "mcps"]) && root.get("model").is_some()))
}

/// Front matter with no key that is ours alone: then the file's name and folder decide.
pub(super) fn is_plain_agent(root: &Node<'_>, file_name: &str) -> bool {
    let foreign = [
        "handoffs",
        "argument-hint",
        "mcp-servers",
        "target",
        "infer",
    ];
    Source::is_named_for_us(file_name)
        && has_any(root, &["name", "agent_type", "schema"])
        && !has_any(root, &foreign)
}

pub(super) fn has_versions(root: &Node<'_>) -> bool {
    let is_version = |version| {
        has_any(
            version,
            &[
                "agent_type",
                "instructions",
                "llm_settings",
                "import_version_uuid",
            ],
        )
    };
    root.items_of("versions").iter().any(is_version)
}

pub(super) fn is_export(root: &Node<'_>) -> bool {
    let is_application =
        |application| has_versions(application) || has_any(application, &["import_uuid"]);
    root.items_of("applications").iter().any(is_application)
}

/// Whether `toolkit_configs` could name this document as a `file`.
pub(super) fn is_toolkit(root: &Node<'_>) -> bool {
    has_any(root, &TOOLKIT_KEYS)
        || root.text_of("type").is_some() && has_any(root, &["name", "settings"])
}

/// For a file that has not the usual name of a policy.
pub(super) fn is_policy(root: &Node<'_>) -> bool {
    if root.text_of("version") != Some("1") {
        return false;
    }
    let schema = PolicyFile::json_schema();
    let sections = schema
        .get("properties")
        .and_then(|sections| sections.as_object());
    let sections = || {
        sections
            .into_iter()
            .flat_map(|sections| sections.keys())
            .map(String::as_str)
    };
    let mut others = root.entries().iter().filter(|entry| entry.key != "version");
    root.entries().len() == 1 || others.any(|entry| did_you_mean(&entry.key, sections()).is_some())
}

/// Whether a file that cannot be parsed is still likely to be ours.
pub(super) fn has_our_words(bytes: &[u8], syntax: Syntax) -> bool {
    // UTF-16 has a zero byte beside each ASCII one.
    let mut bytes: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
    if syntax == Syntax::Markdown {
        let start = memmem::find(&bytes, b"---").filter(|&start| start < 8);
        let from_fence = start
            .and_then(|start| bytes.get(start..))
            .unwrap_or_default();
        let end = markdown::end_of_front_matter(from_fence).unwrap_or(from_fence.len());
        bytes.truncate(start.unwrap_or_default() + end);
    }
    let has = |word: &str| memmem::find(&bytes, word.as_bytes()).is_some();
    if syntax == Syntax::Zip {
        return [".agent.md", ".pipeline.md"].into_iter().any(has);
    }
    let alone = [
        "elitea.agent/",
        "agent_type",
        "toolkit_name",
        "toolkit_configs",
        "selected_tools",
        "pinned_tools",
        "import_uuid",
        "run_caps",
    ];
    alone.into_iter().any(has) || (has("entry_point") && has("nodes"))
}
