//! How many records a search tool returned, when the host does not say.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::tools::Tool;

const RECORD_LISTS: [&str; 7] = [
    "issues",
    "items",
    "rows",
    "pages",
    "documents",
    "results",
    "records",
];

pub(super) fn records(tool: &Tool<'_>, content: &str) -> u64 {
    let counts = tool.builtin().is_some_and(|tool| {
        matches!(
            (tool.toolkit_type, tool.name),
            ("jira", "search_using_jql")
                | ("github", "search_issues")
                | ("sql", "execute_sql")
                | ("confluence", "search_pages" | "search_by_title")
                | (_, "search_index")
        )
    });
    if !counts {
        return 0;
    }
    // Text of no known shape counts a record a line: too many, rather than none.
    let lines = || {
        content
            .lines()
            .filter(|line| !line.trim_start().is_empty())
            .count()
    };
    let counted = length(content)
        .or_else(|| listed(content))
        .or_else(|| announced(content));
    counted.unwrap_or_else(lines) as u64
}

fn length(json_list: &str) -> Option<usize> {
    let items: Vec<IgnoredAny> = serde_json::from_str(json_list).ok()?;
    Some(items.len())
}

/// The list of records in a JSON object: one with a usual name, else the longest.
fn listed(json_object: &str) -> Option<usize> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(json_object).ok()?;
    let named = RECORD_LISTS
        .iter()
        .find_map(|&name| length(members.get(name)?.get()));
    let longest = || {
        members
            .values()
            .filter_map(|value| length(value.get()))
            .max()
    };
    Some(
        named
            .or_else(longest)
            .unwrap_or(usize::from(!members.is_empty())),
    )
}

/// Jira's toolkit starts its text with `Found 12 Jira issues`.
fn announced(text: &str) -> Option<usize> {
    let (count, _) = text.strip_prefix("Found ")?.split_once(' ')?;
    count.parse().ok()
}
