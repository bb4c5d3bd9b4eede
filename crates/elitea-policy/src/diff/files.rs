//! The tiers of agent files, and the findings that are accepted.

use super::report::{Report, both_ways, code};
use crate::{Policy, Tier};

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    for (stricter, other, direction) in both_ways(old.file(), new.file()) {
        for agents in &stricter.agents {
            let covering = other
                .agents
                .iter()
                .filter(|wide| covers(&wide.files, &agents.files));
            let assured = covering.map(|wide| wide.tier).max().unwrap_or(Tier::Low);
            if assured < agents.tier {
                let (files, tier) = (code(&agents.files), agents.tier);
                let message = match direction {
                    super::Direction::Looser => {
                        format!("files in {files} can drop from {tier} to {assured}")
                    }
                    _ => format!("files in {files} rise from {assured} to {tier}"),
                };
                report.add(direction, "agents", message);
            }
        }
        for ignore in &other.ignore {
            let mut same_code = stricter
                .ignore
                .iter()
                .filter(|wide| wide.code == ignore.code);
            if !same_code.any(|wide| covers(&wide.files, &ignore.files)) {
                let state = direction.words("now", "no longer");
                let message = format!(
                    "{} is {state} ignored in {}",
                    code(&ignore.code),
                    code(&ignore.files)
                );
                report.add(direction, "ignore", message);
            }
        }
    }
}

/// Whether `wide` is sure to match every file that `narrow` does.
fn covers(wide: &str, narrow: &str) -> bool {
    let [wide, narrow] = [wide, narrow].map(|files| files.trim_start_matches("./"));
    let folder = wide.trim_end_matches("/**").trim_end_matches('/');
    let is_literal = !folder.contains(['*', '?', '[', '{']);
    let below = narrow
        .strip_prefix(folder)
        .and_then(|rest| rest.strip_prefix('/'));
    wide == narrow
        || matches!(folder, "" | "." | "**")
        || is_literal
            && below.is_some_and(|rest| folder == wide || !rest.trim_matches('/').is_empty())
}
