//! Overrides of run caps.

use elitea_policy::caps::Cap;
use elitea_policy::supervision::CapOverride;

use crate::column::params;
use crate::record::record;
use crate::{Reader, Result, Writer};

const UNUSED: &str =
    "project_id = $1 AND conversation_id = $2 AND used_by_run IS NULL AND lapsed_at IS NULL";

record! {
    CapOverride in "run_cap_overrides": id, project_id, conversation_id, message_id, cap,
    granted_by, granted_at, expires_at, used_by_run, lapsed_at
}

impl Reader {
    /// The override that was given on an answer.
    pub async fn override_of(
        &mut self,
        project_id: u32,
        message_id: &str,
    ) -> Result<Option<CapOverride>> {
        self.find(
            "WHERE project_id = $1 AND message_id = $2",
            params![project_id, message_id],
        )
        .await
    }
}

impl Writer {
    /// Closes a conversation's override if it has expired, and says whether one is left unused.
    pub async fn has_unused_override(
        &mut self,
        project_id: u32,
        conversation_id: &str,
    ) -> Result<bool> {
        let lapse = format!(
            "UPDATE run_cap_overrides SET lapsed_at = $3 WHERE {UNUSED} AND expires_at <= $3"
        );
        self.execute(&lapse, params![project_id, conversation_id, self.now()])
            .await?;
        let unused = format!("SELECT id FROM run_cap_overrides WHERE {UNUSED}");
        Ok(self
            .value::<u32>(&unused, params![project_id, conversation_id])
            .await?
            .is_some())
    }

    /// Saves a new override and returns its number.
    pub async fn add_override(&mut self, granted: &CapOverride) -> Result<u32> {
        self.insert_numbered(granted).await
    }

    /// Gives a conversation's unused override to a run, and returns its cap.
    pub async fn use_override(
        &mut self,
        project_id: u32,
        conversation_id: &str,
        run_id: &str,
    ) -> Result<Option<Cap>> {
        let sql = format!(
            "UPDATE run_cap_overrides SET used_by_run = $4 WHERE {UNUSED} AND expires_at > $3 RETURNING cap"
        );
        let params = params![project_id, conversation_id, self.now(), run_id];
        self.value(&sql, params).await
    }
}
