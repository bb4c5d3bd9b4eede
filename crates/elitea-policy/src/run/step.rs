//! What a run answers to a tool call or a resume.

use serde::{Deserialize, Serialize};

use crate::approval::{ApprovalRule, Observation};
use crate::ledger::{Action, PauseKind};
use crate::tools::Category;
use crate::{PolicyError, Timestamp};

/// What the host does next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[must_use]
pub enum Step {
    /// Call the tool, then report it with [`Run::after_tool`](super::Run::after_tool).
    Proceed(Permit),
    /// Do not take the step. Give the model the message in place of a result.
    Refuse(Refused),
    /// Ask a person, then [`Run::resume`](super::Run::resume).
    Pause(Box<Pause>),
    /// A pause that held no tool call is over. This permits no tool call.
    Continue {
        /// What the person chose.
        action: Action,
        /// What they answered or edited.
        text: Option<String>,
    },
}

/// Leave to call one tool once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permit {
    /// Names this call to [`Run::after_tool`](super::Run::after_tool).
    pub ticket: u64,
    /// The host's id for the call.
    pub call_id: String,
    /// The JSON text to call the tool with: with any edit, and with the disclosure marker.
    pub arguments: String,
    /// The tool's category.
    pub category: Category,
    /// Rules in `observe` mode that matched.
    pub observed: Vec<Observation>,
}

/// A step that is not taken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refused {
    /// Why, for the host.
    pub error: PolicyError,
    /// Why, for the model.
    pub message: String,
}

/// A step that waits for a person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    /// The same in every copy of a saved run, and never used for a second decision.
    pub pause_id: String,
    /// Why the run paused.
    pub pause_kind: PauseKind,
    /// False for a wait on a credential, which approves nothing and belongs in no ledger.
    pub is_approval: bool,
    /// What the person can do.
    pub actions: Vec<Action>,
    /// The host's id for the call or node.
    pub call_id: String,
    /// The agents that led here, from the root down.
    pub callers: Vec<String>,
    /// When an unattended wait times out.
    pub expires_at: Option<Timestamp>,
    /// The toolkit of a paused tool call.
    pub toolkit: Option<String>,
    /// Its name, when `toolkit` is its type.
    pub toolkit_name: Option<String>,
    /// The tool.
    pub tool: Option<String>,
    /// The tool's category.
    pub category: Option<Category>,
    /// The rule that asks for the approval.
    pub approval_rule: Option<ApprovalRule>,
    /// The digest of the unmasked arguments, before the disclosure marker.
    pub argument_digest: Option<String>,
    /// The arguments to show, as JSON text with secrets masked. The run does not keep them.
    pub arguments: Option<String>,
    /// Set when an edit needs a further approval: the unmasked arguments to resume this pause with.
    /// The run does not keep them.
    pub edited_arguments: Option<String>,
}

impl Refused {
    pub(super) fn new(error: impl Into<PolicyError>) -> Self {
        let error = error.into();
        let reason = error.message().trim_end_matches('.');
        let message = format!("This call was not made ({}): {reason}.", error.code());
        Self { error, message }
    }
}
