//! Reading and verifying the audit chains. `None` is the platform's chain.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::{Entry, PLATFORM_CHAIN};
use elitea_policy_store::ChainReport;

use super::Page;
use crate::control::authorize;
use crate::{Control, Result};

impl Control {
    /// Lists a chain's events, newest first.
    pub async fn audit_events(
        &self,
        caller: &Principal,
        project_id: Option<u32>,
        page: Page,
    ) -> Result<Vec<Entry>> {
        authorize(caller, Permission::ReadAudit, project_id)?;
        let (chain, before) = (
            project_id.unwrap_or(PLATFORM_CHAIN),
            page.before.map(u64::from),
        );
        let rows = self.read().await?.audit_rows(chain, before).await?;
        rows.iter().map(|row| Ok(row.decode()?)).collect()
    }

    /// Checks a chain from its first event to its head.
    pub async fn verify_audit(
        &self,
        caller: &Principal,
        project_id: Option<u32>,
    ) -> Result<ChainReport> {
        authorize(caller, Permission::ReadAudit, project_id)?;
        Ok(self
            .store
            .verify_chain(project_id.unwrap_or(PLATFORM_CHAIN), None)
            .await?)
    }
}
