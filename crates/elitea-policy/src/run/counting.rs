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

/// How many objects, such as `{"data": ...}`, may stand around the one that holds the records.
const WRAPPER_LEVELS: u8 = 2;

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

/// The list of records in a JSON object: the longest with a usual name, else the longest of all.
fn listed(json_object: &str) -> Option<usize> {
    let members = members(json_object)?;
    let alone = usize::from(!members.is_empty());
    Some(best_list(&members, WRAPPER_LEVELS).map_or(alone, |(_, length)| length))
}

fn members(json_object: &str) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(json_object).ok()
}

/// Whether the likeliest list has a usual name, and its length.
fn best_list(object: &BTreeMap<String, &RawValue>, levels: u8) -> Option<(bool, usize)> {
    let lists = object
        .iter()
        .filter_map(|(name, value)| match length(value.get()) {
            Some(length) => Some((RECORD_LISTS.contains(&name.as_str()), length)),
            None => best_list(&members(value.get())?, levels.checked_sub(1)?),
        });
    lists.max()
}

/// Jira's toolkit starts its text with `Found 12 Jira issues`.
fn announced(text: &str) -> Option<usize> {
    let (count, _) = text.strip_prefix("Found ")?.split_once(' ')?;
    count.parse().ok()
}
