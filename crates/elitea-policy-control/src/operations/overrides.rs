//! Letting the next run of a conversation past a cap.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::{Actor, Draft, Effect, Kind};
use elitea_policy::supervision::{OVERRIDE_LIFETIME, OverrideFacts};
use elitea_policy_store::CapOverride;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::control::{after, authorize};
use crate::{Control, Result};

/// A request to override the cap that stopped an answer.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OverrideRequest {
    /// The `message_id` of the stopped run.
    pub message_id: String,
}

impl Control {
    /// Gives the conversation's next run twice the cap that stopped this answer.
    pub async fn override_cap(
        &self,
        caller: &Principal,
        project_id: u32,
        request: OverrideRequest,
    ) -> Result<CapOverride> {
        authorize(caller, Permission::OverrideCap, project_id)?;
        let OverrideRequest { message_id } = request;
        let mut writer = self.write_alone().await?;
        let run = writer.capped_run(project_id, &message_id).await?;
        let (run_id, cap, conversation) = run
            .map(|run| (run.run_id, run.cap, run.conversation_id))
            .unwrap_or_default();
        let conversation_id = conversation.unwrap_or_default();
        let facts = OverrideFacts {
            cap,
            has_conversation: !conversation_id.is_empty(),
            already_overridden: writer.override_of(project_id, &message_id).await?.is_some(),
            unused_override: writer
                .has_unused_override(project_id, &conversation_id)
                .await?,
        };
        let mut granted = CapOverride {
            id: 0,
            project_id,
            conversation_id,
            message_id,
            cap: facts.grant()?,
            granted_by: caller.user_id,
            granted_at: writer.now(),
            expires_at: after(writer.now(), OVERRIDE_LIFETIME),
            used_by_run: None,
            lapsed_at: None,
        };
        granted.id = writer.add_override(&granted).await?;
        writer.audit(event(&granted, run_id));
        writer.commit().await?;
        Ok(granted)
    }

    /// The override that was given on an answer, if any.
    pub async fn cap_override(
        &self,
        caller: &Principal,
        project_id: u32,
        message_id: &str,
    ) -> Result<Option<CapOverride>> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        Ok(self
            .read()
            .await?
            .override_of(project_id, message_id)
            .await?)
    }
}

fn event(granted: &CapOverride, run_id: String) -> Draft {
    let (action, actor) = (
        "agent.cap.override.granted",
        Actor::User(granted.granted_by),
    );
    let mut event = Draft::new(Kind::CapOverride, action, granted.project_id, actor)
        .about("chat_message", &granted.message_id)
        .effect(Effect::Allow)
        .reason("cap", granted.cap)
        .reason("raise", "double")
        .reason("ttl_seconds", OVERRIDE_LIFETIME.as_secs());
    event.data.execution_id = run_id;
    event.data.decision_id = granted.id.to_string();
    event
}
