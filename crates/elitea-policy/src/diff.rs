//! What a change of policy loosens, and what it tightens.
//!
//! The comparison is of meaning, not of text: spelling out a default, or moving an approval from
//! `sensitive_tools` to a rule, loosens nothing. What cannot be proved safe counts as looser.
//!
//! ```
//! use elitea_policy::Policy;
//!
//! let proposed = Policy::from_yaml("version: 1\ntiers: {high: {run_caps: {max_tool_calls: 500}}}")?;
//! let diff = Policy::default().diff(&proposed);
//! assert!(diff.loosens());
//! assert_eq!(diff.changes()[0].message, "raised from 200 to 500");
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod egress;
mod files;
mod gates;
mod guardrails;
mod limits;
mod prices;
mod render;
mod report;
mod scopes;
mod throttles;
mod toolkits;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::report::Report;
use crate::Policy;
use crate::named::named_enum;

named_enum! {
    /// Which way a change goes.
    pub enum Direction {
        /// It lets through something that was stopped, or cannot be proved not to.
        Looser = "looser",
        /// It stops something that was let through.
        Tighter = "tighter",
        /// It does neither.
        Neutral = "neutral",
    }
}

/// One difference between two policies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Which way it goes.
    pub direction: Direction,
    /// The setting that it is about, such as `tiers.high.approval`.
    pub setting: String,
    /// What it does, in plain words.
    pub message: String,
}

/// Every difference between two policies. `Display` gives plain text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    loosens: bool,
    changes: Vec<Change>,
}

impl Diff {
    /// Whether any change is looser.
    pub fn loosens(&self) -> bool {
        self.loosens
    }

    /// The changes, the looser ones first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }
}

type Comparison = fn(&Policy, &Policy, &mut Report);

/// Each comparison, with the sections whose changes it judges.
const COMPARISONS: &[(&[&str], Comparison)] = &[
    (&["sensitive_tools", "rules"], gates::compare),
    (&["toolkits"], toolkits::compare),
    (
        &["tiers", "max_wall_seconds", "circuit_breaker"],
        limits::compare_tiers,
    ),
    (
        &["approvals", "disclosure", "preamble"],
        limits::compare_platform,
    ),
    (&["agents", "ignore"], files::compare),
    (&["guardrails"], guardrails::compare),
    (&["rate_limits"], throttles::compare),
    (&["egress_allowlist"], egress::compare),
    (&["prices"], prices::compare),
];

impl Policy {
    /// What replacing this policy with `new` would change.
    pub fn diff(&self, new: &Self) -> Diff {
        let mut report = Report::default();
        if self.digest() != new.digest() {
            for (_, compare) in COMPARISONS {
                compare(self, new, &mut report);
            }
            note_other_edits(self, new, &mut report);
        }
        let changes = report.into_changes();
        let loosens = changes
            .iter()
            .any(|change| change.direction == Direction::Looser);
        Diff { loosens, changes }
    }
}

/// Leaves no edited section unmentioned, and no section that lacks a comparison trusted.
fn note_other_edits(old: &Policy, new: &Policy, report: &mut Report) {
    let [old, new] = [old, new].map(|policy| serde_json::json!(policy.file()));
    let names = [&old, &new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|file| file.keys());
    for section in names.filter(|section| old.get(section) != new.get(section)) {
        let judged = COMPARISONS
            .iter()
            .any(|(sections, _)| sections.contains(&section.as_str()));
        match (report.mentions(section), judged) {
            (true, _) => {}
            (false, true) => report.add(
                Direction::Neutral,
                section,
                "edited, with nothing looser or tighter",
            ),
            (false, false) => report.unproven(section, "changed"),
        }
    }
}
