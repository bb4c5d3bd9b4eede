//! Letting the next run of a conversation past a cap.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::{RunRecord, after};
use crate::Refusal;
use crate::audit::{Actor, Draft, Effect, Kind};
use crate::caps::Cap;

/// How long an override of a cap waits for the next run of its conversation.
const OVERRIDE_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// Leave for the next run of a conversation to have twice one cap.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CapOverride {
    /// Its number.
    pub id: u32,
    /// The project.
    pub project_id: u32,
    /// The conversation.
    pub conversation_id: String,
    /// The answer that the cap stopped.
    pub message_id: String,
    /// The cap.
    pub cap: Cap,
    /// The user who gave it.
    pub granted_by: u32,
    /// When they did.
    #[schemars(with = "String")]
    pub granted_at: Timestamp,
    /// When it expires if it is not used.
    #[schemars(with = "String")]
    pub expires_at: Timestamp,
    /// The run that used it.
    pub used_by_run: Option<String>,
    /// When it was closed unused.
    #[schemars(with = "Option<String>")]
    pub lapsed_at: Option<Timestamp>,
}

/// What is known besides the run when someone asks for an override.
#[derive(Debug, Clone, Copy)]
pub struct OverrideFacts {
    /// Whether the answer has had an override.
    pub already_overridden: bool,
    /// Whether the conversation has an override that is neither used nor expired.
    pub unused_override: bool,
}

/// Why a cap is not overridden.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OverrideRefused {
    /// There is no cap to raise.
    #[error("no run cap stopped this answer")]
    NotStoppedByCap,
    /// There is no next run to raise it for.
    #[error("this run was admitted without a `conversation_id`, so it has no next run")]
    NoConversation,
    /// One override for each answer.
    #[error("this answer has already had its override")]
    AlreadyOverridden,
    /// One unused override for each conversation.
    #[error("this conversation already has an unused override")]
    Pending,
}

impl Refusal for OverrideRefused {
    fn code(&self) -> &'static str {
        match self {
            Self::NotStoppedByCap => "not_stopped_by_cap",
            Self::NoConversation => "no_conversation",
            Self::AlreadyOverridden => "already_overridden",
            Self::Pending => "override_pending",
        }
    }
}

impl RunRecord {
    /// The override of the cap that stopped this run, not yet numbered.
    pub fn grant_override(
        &self,
        facts: OverrideFacts,
        granted_by: u32,
        now: Timestamp,
    ) -> Result<CapOverride, OverrideRefused> {
        let cap = self.cap.ok_or(OverrideRefused::NotStoppedByCap)?;
        match self.conversation_id.clone() {
            None => Err(OverrideRefused::NoConversation),
            Some(_) if facts.already_overridden => Err(OverrideRefused::AlreadyOverridden),
            Some(_) if facts.unused_override => Err(OverrideRefused::Pending),
            Some(conversation_id) => Ok(CapOverride {
                id: 0,
                project_id: self.project_id,
                conversation_id,
                message_id: self.message_id.clone(),
                cap,
                granted_by,
                granted_at: now,
                expires_at: after(now, OVERRIDE_LIFETIME),
                used_by_run: None,
                lapsed_at: None,
            }),
        }
    }

    /// Uses an override: this run gets twice the cap.
    pub fn raise(&mut self, cap: Cap) {
        (self.raised_cap, self.run_caps) = (Some(cap), self.run_caps.doubled(cap));
    }
}

impl CapOverride {
    /// The event of this override of the run that a cap `stopped`.
    pub fn event(&self, stopped: &RunRecord) -> Draft {
        let (action, actor) = ("agent.cap.override.granted", Actor::User(self.granted_by));
        let mut event = Draft::new(Kind::CapOverride, action, self.project_id, actor)
            .about("chat_message", &self.message_id)
            .effect(Effect::Allow)
            .reason("cap", self.cap)
            .reason("raise", "double")
            .reason("ttl_seconds", OVERRIDE_LIFETIME.as_secs());
        event.data.execution_id = stopped.run_id.clone();
        event.data.decision_id = self.id.to_string();
        event
    }
}
