//! The evidence of a check, and its refusal. Neither holds any of the inspected text.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::spec::{Action, FailMode, Stage};
use crate::Refusal;
use crate::named::named_enum;

named_enum! {
    /// What became of one detector's run, from the mildest to the gravest.
    pub enum Outcome {
        /// It found nothing.
        Pass = "pass",
        /// It found something, and the text went on unchanged.
        Flagged = "flagged",
        /// It masked what it found.
        Masked = "masked",
        /// It failed, and the text went on.
        ErrorOpen = "error_open",
        /// It failed, and the text was refused.
        ErrorClosed = "error_closed",
        /// It found something, and the text was refused.
        Blocked = "blocked",
    }
}

/// One detector's run over one request or answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The side of the call that it read.
    pub stage: Stage,
    /// The name of the entry.
    pub row: String,
    /// The name of the detector, or `agent_scope` when the agent could not be read.
    pub detector: String,
    /// The type of the detector, or `agent_scope`.
    pub detector_type: String,
    /// What a finding does.
    pub action: Action,
    /// What happened.
    pub outcome: Outcome,
    /// What a failure does.
    pub fail_mode: FailMode,
    /// The labels of the findings, and notes such as `partial_coverage`, sorted.
    pub labels: Vec<String>,
    /// How many findings counted.
    pub findings: u64,
    /// The highest score among them, or 0.
    pub max_score: f64,
    /// The time that the host spent on its calls.
    pub latency_ms: u64,
    /// How many checks this verdict merges.
    pub runs: u64,
}

impl Verdict {
    /// Adds this to a list that has one verdict for each detector.
    pub fn merge_into(self, verdicts: &mut Vec<Self>) {
        let is_same = |other: &&mut Self| {
            (other.stage, &other.row, &other.detector) == (self.stage, &self.row, &self.detector)
        };
        let Some(merged) = verdicts.iter_mut().find(is_same) else {
            return verdicts.push(self);
        };
        merged.outcome = merged.outcome.max(self.outcome);
        merged.labels.extend(self.labels);
        merged.labels.sort_unstable();
        merged.labels.dedup();
        merged.findings += self.findings;
        merged.max_score = merged.max_score.max(self.max_score);
        merged.latency_ms += self.latency_ms;
        merged.runs += self.runs;
    }
}

/// Why a text is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// A `block` detector found something: `guardrail_blocked`, HTTP 400.
    Blocked,
    /// A detector failed under the fail mode `closed`: `guardrail_unavailable`, HTTP 503.
    Unavailable,
}

/// A request or an answer that must not go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Refused {
    /// Why.
    pub cause: Cause,
    /// The side of the call.
    pub stage: Stage,
    /// The name of the entry.
    pub entry: String,
    /// The name of the detector.
    pub detector: String,
    /// What it found, or how it failed.
    pub labels: Vec<String>,
}

impl Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (entry, detector, labels) = (&self.entry, &self.detector, self.labels.join(", "));
        let text = match self.stage {
            Stage::Input => "request",
            Stage::Output => "answer",
        };
        let (verb, reason) = match self.cause {
            Cause::Blocked => ("blocked", "found"),
            Cause::Unavailable => ("could not check", "ended with"),
        };
        write!(
            f,
            "guardrail `{entry}` {verb} the {text}: detector `{detector}` {reason} {labels}"
        )
    }
}

impl Refusal for Refused {
    fn code(&self) -> &'static str {
        match self.cause {
            Cause::Blocked => "guardrail_blocked",
            Cause::Unavailable => "guardrail_unavailable",
        }
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("stage", self.stage.as_str().into()),
            ("entry", self.entry.as_str().into()),
            ("detector", self.detector.as_str().into()),
            ("labels", self.labels.as_slice().into()),
        ]
    }
}
