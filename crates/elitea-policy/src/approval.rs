//! Whether a tool call may run, needs a person, or is denied.
//!
//! ```
//! use elitea_policy::approval::{Call, Effect};
//! use elitea_policy::{Policy, Tier};
//!
//! let policy = Policy::default();
//! let decision = policy.decide(&Call::new("slack", "send_message", Tier::High));
//! assert_eq!(decision.effect, Effect::RequireApproval);
//! ```

mod decision;
mod explanation;
mod memo;
mod rules;

pub use decision::{ApprovalRule, Decision, Effect, Observation};
pub use explanation::{Explanation, Ground, Standing};
pub(crate) use rules::Approvals;
pub use rules::{Mode, RuleEffect, RuleMatch, RuleSpec};

use self::rules::Bearing;
use crate::tools::{Category, Tool, ToolRef};
use crate::{Policy, Tier};

/// A tool call that is about to be made.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// The tool.
    pub tool: ToolRef<'a>,
    /// The risk tier of the run's root agent.
    pub tier: Tier,
    /// The arguments as JSON text. Without them, no rule's `unless` is satisfied.
    pub arguments: Option<&'a str>,
    /// Whether a tool has returned a result earlier in this turn.
    pub after_read: bool,
    /// Whether the host has its own reason to ask a person.
    pub host_requires_approval: bool,
    /// Whether the call comes from outside any run. Nobody can approve such a call, so it may
    /// only read.
    pub direct: bool,
}

impl<'a> Call<'a> {
    /// A call inside a run, with nothing else known.
    pub fn new(toolkit: &'a str, tool: &'a str, tier: Tier) -> Self {
        Self::of(ToolRef::new(toolkit, tool), tier)
    }

    /// The same, for a tool with a toolkit name or a pin.
    pub fn of(tool: ToolRef<'a>, tier: Tier) -> Self {
        Self {
            tool,
            tier,
            arguments: None,
            after_read: false,
            host_requires_approval: false,
            direct: false,
        }
    }
}

impl Policy {
    /// Decides a tool call. After the first call of each tool, an everyday decision allocates
    /// nothing; reading arguments for an `unless` and reporting an observed rule do.
    pub fn decide(&self, call: &Call<'_>) -> Decision {
        let approvals = self.approvals();
        let worked_out;
        let bearing = match approvals.memo.get(self, call.tool) {
            Some(bearing) => bearing,
            None => {
                worked_out = approvals.bearing(&self.tool(call.tool));
                &worked_out
            }
        };
        let mut decision = Decision::allow(bearing.category);
        self.each_ground(call, bearing, |ground| decision.weigh(ground));
        decision
    }

    /// Decides a tool call, and lists every rule that bears on it.
    pub fn explain(&self, call: &Call<'_>) -> Explanation {
        let tool = self.tool(call.tool);
        let mut grounds = Vec::new();
        Explanation {
            decision: self.decide_tool(&tool, call, |ground| grounds.push(ground.clone())),
            toolkit_type: tool.toolkit_type().map(str::to_owned),
            category_source: tool.category_source(),
            raw_request: tool.is_raw_request(),
            grounds,
        }
    }

    /// Decides a call of a tool that is looked up already, and shows `note` each rule that matches.
    pub(crate) fn decide_tool(
        &self,
        tool: &Tool<'_>,
        call: &Call<'_>,
        mut note: impl FnMut(&Ground),
    ) -> Decision {
        let mut decision = Decision::allow(tool.category());
        self.each_ground(call, &self.approvals().bearing(tool), |ground| {
            note(&ground);
            decision.weigh(ground);
        });
        decision
    }

    #[inline]
    fn each_ground(&self, call: &Call<'_>, tool: &Bearing, mut visit: impl FnMut(Ground)) {
        if call.direct && tool.category != Category::Read {
            visit(Ground::applied(ApprovalRule::DirectCall, Effect::Deny));
        }
        self.approvals().each_ground(call, tool, |mut ground| {
            if call.direct {
                ground.effect = Effect::Deny;
            }
            visit(ground);
        });
    }
}
