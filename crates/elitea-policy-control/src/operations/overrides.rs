//! Letting the next run of a conversation past a cap.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::supervision::{CapOverride, OverrideFacts, OverrideRefused};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::control::authorize;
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
        let run = run.ok_or(OverrideRefused::NotStoppedByCap)?;
        let conversation_id = run.conversation_id.as_deref().unwrap_or_default();
        let facts = OverrideFacts {
            already_overridden: writer.override_of(project_id, &message_id).await?.is_some(),
            unused_override: writer
                .has_unused_override(project_id, conversation_id)
                .await?,
        };
        let mut granted = run.grant_override(facts, caller.user_id, writer.now())?;
        granted.id = writer.add_override(&granted).await?;
        writer.audit(granted.event(&run));
        writer.commit().await?;
        Ok(granted)
    }

    /// The override that was given on an answer, if any.
    pub(crate) async fn cap_override(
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
