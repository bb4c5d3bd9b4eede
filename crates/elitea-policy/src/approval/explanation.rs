//! A decision with all its reasons.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ApprovalRule, Decision, Effect};
use crate::tools::CategorySource;

/// A rule that bears on a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ground {
    /// The rule.
    pub rule: ApprovalRule,
    /// What it asks for.
    pub effect: Effect,
    /// Whether it counted.
    pub standing: Standing,
}

/// Whether a matching rule counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It did.
    Applied,
    /// It is in `observe` mode.
    Observed,
    /// The arguments satisfy its `unless`.
    Excused,
}

impl Ground {
    pub(super) fn applied(rule: ApprovalRule, effect: Effect) -> Self {
        Self {
            rule,
            effect,
            standing: Standing::Applied,
        }
    }
}

/// A decision with all its reasons. It displays as a few lines for a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explanation {
    /// The decision.
    pub decision: Decision,
    /// The toolkit's type, if it is built in or the policy gives it.
    pub toolkit_type: Option<String>,
    /// Where the tool's category comes from.
    pub category_source: CategorySource,
    /// Whether the tool sends any request that the model writes.
    pub raw_request: bool,
    /// Every rule that matches the call.
    pub grounds: Vec<Ground>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match self.category_source {
            CategorySource::Builtin => "built in",
            CategorySource::Policy => "declared under `toolkits`",
            CategorySource::Pin => "pinned",
            CategorySource::Default => "the default: nothing declares this tool",
        };
        let Decision {
            effect, category, ..
        } = self.decision;
        write!(f, "{effect}\n  category: {category} ({source})")?;
        if self.raw_request {
            f.write_str("\n  it sends raw requests, so rules for delete and external_send apply")?;
        }
        if self.grounds.is_empty() {
            f.write_str("\n  no rule matches")?;
        }
        for ground in &self.grounds {
            let caveat = match ground.standing {
                Standing::Applied => "",
                Standing::Observed => ", but it only observes",
                Standing::Excused => ", but the arguments satisfy its `unless`",
            };
            let (effect, source) = (ground.effect, ground.rule.source());
            write!(f, "\n  {effect} ({source}): {}{caveat}", ground.rule)?;
        }
        Ok(())
    }
}
