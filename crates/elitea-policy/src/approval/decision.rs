//! The answer to a tool call.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ground, Standing};
use crate::Tier;
use crate::named::named_enum;
use crate::tools::Category;

named_enum! {
    /// What happens to a call. A stricter effect is greater.
    pub enum Effect {
        /// It runs.
        Allow = "allow",
        /// It runs once a person approves it.
        RequireApproval = "require_approval",
        /// It does not run.
        Deny = "deny",
    }
}

/// The rule that stops a call. When several do, the first in this order is named.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "source", rename_all = "snake_case")]
pub enum ApprovalRule {
    /// The call comes from outside a run and does more than read.
    DirectCall,
    /// `sensitive_tools` names the tool.
    Platform,
    /// The tier's `approval` list covers the tool.
    Policy {
        /// The run's tier.
        risk_tier: Tier,
        /// The tool's category.
        category: Category,
    },
    /// The turn has read a tool result, which may have held an injected instruction.
    UntrustedReadThenAct {
        /// The tool's category.
        category: Category,
    },
    /// The host asked for an approval.
    Builtin,
    /// One of the policy's `rules`.
    Rule {
        /// Its name.
        name: Arc<str>,
    },
}

impl ApprovalRule {
    /// The value of `source` on the wire.
    pub fn source(&self) -> &'static str {
        match self {
            Self::DirectCall => "direct_call",
            Self::Platform => "platform",
            Self::Policy { .. } => "policy",
            Self::UntrustedReadThenAct { .. } => "untrusted_read_then_act",
            Self::Builtin => "builtin",
            Self::Rule { .. } => "rule",
        }
    }
}

impl fmt::Display for ApprovalRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DirectCall => f.write_str("a call from outside a run may only read"),
            Self::Platform => f.write_str("the tool is listed under `sensitive_tools`"),
            Self::Policy {
                risk_tier,
                category,
            } => write!(f, "the {risk_tier} tier gates this `{category}` tool"),
            Self::UntrustedReadThenAct { category } => {
                write!(
                    f,
                    "this `{category}` call follows a read of untrusted content"
                )
            }
            Self::Builtin => f.write_str("the host asked for an approval"),
            Self::Rule { name } => write!(f, "the rule `{}` matches", name.escape_debug()),
        }
    }
}

/// A rule in `observe` mode that matched, and what it would have done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    /// The rule's name.
    pub name: Arc<str>,
    /// Its effect, which was not applied.
    pub effect: Effect,
}

/// The answer to a tool call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// What happens to the call.
    pub effect: Effect,
    /// The tool's category.
    pub category: Category,
    /// The first rule that has this effect. `None` when the call is allowed.
    pub approval_rule: Option<ApprovalRule>,
    /// Rules in `observe` mode that matched.
    pub observed: Vec<Observation>,
}

impl Decision {
    pub(super) fn allow(category: Category) -> Self {
        Self {
            effect: Effect::Allow,
            category,
            approval_rule: None,
            observed: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn weigh(&mut self, ground: Ground) {
        let effect = ground.effect;
        match (ground.standing, ground.rule) {
            (Standing::Applied, rule) if effect > self.effect => {
                self.effect = effect;
                self.approval_rule = Some(rule);
            }
            (Standing::Observed, ApprovalRule::Rule { name }) => {
                self.observed.push(Observation { name, effect });
            }
            _ => {}
        }
    }
}
