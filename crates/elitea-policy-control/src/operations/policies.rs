//! Revisions of the policy and the preamble, and each project's disclosure settings.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::{Actor, Draft, Kind, PLATFORM_CHAIN};
use elitea_policy::preamble::Preamble;
use elitea_policy::{Policy, Timestamp, disclosure, sha256_digest};
use elitea_policy_store::{PolicyRevision, PreambleRevision, Reader, Writer};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Page;
use crate::control::authorize;
use crate::{Control, Error, Result};

/// Which revision of the policy to read.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevisionChoice {
    /// By default, the one in force.
    pub revision: Option<u32>,
}

impl Control {
    /// A revision of the policy: for a worker of the project `within`, or else for governance.
    pub async fn policy_revision(
        &self,
        caller: &Principal,
        within: Option<u32>,
        choice: RevisionChoice,
    ) -> Result<PolicyRevision> {
        let permission = within.map_or(Permission::Governance, |_| Permission::ExecuteRuns);
        authorize(caller, permission, within)?;
        read_revision(&mut self.read().await?, choice.revision).await
    }

    /// Lists the policy's revisions, newest first.
    pub async fn policy_revisions(
        &self,
        caller: &Principal,
        page: Page,
    ) -> Result<Vec<PolicyRevision>> {
        authorize(caller, Permission::Governance, None)?;
        Ok(self.read().await?.policy_revisions(page.before).await?)
    }

    /// Lists the preamble's revisions, newest first.
    pub async fn preamble_revisions(
        &self,
        caller: &Principal,
        page: Page,
    ) -> Result<Vec<PreambleRevision>> {
        authorize(caller, Permission::Governance, None)?;
        Ok(self.read().await?.preamble_revisions(page.before).await?)
    }

    /// Puts a policy file in force on every replica, if it loads.
    pub async fn save_policy(&self, caller: &Principal, text: &str) -> Result<PolicyRevision> {
        authorize(caller, Permission::Governance, None)?;
        let policy = Policy::from_yaml(text)?;
        let mut writer = self.write_alone().await?;
        let current = read_revision(&mut writer, None).await?;
        if current.text == text && current.revision != 0 {
            return Ok(current);
        }
        self.revise(writer, &policy, Actor::User(caller.user_id))
            .await
    }

    /// Puts the file given at start in force, unless it ever was: a replica that restarts must
    /// not undo a later change. Says whether it did.
    pub async fn import_policy(&self, policy: &Policy) -> Result<bool> {
        let mut writer = self.write_alone().await?;
        if writer.has_had_policy(policy.digest()).await? {
            drop(writer);
            return self.reread_policy().await.map(|()| false);
        }
        self.revise(writer, policy, Actor::Operator)
            .await
            .map(|_| true)
    }

    /// A project's own disclosure settings.
    pub async fn disclosure(
        &self,
        caller: &Principal,
        project_id: u32,
    ) -> Result<disclosure::Settings> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        Ok(self
            .read()
            .await?
            .setting(&disclosure_setting(project_id))
            .await?
            .unwrap_or_default())
    }

    /// Replaces a project's own disclosure settings, for the runs admitted from now on.
    pub async fn save_disclosure(
        &self,
        caller: &Principal,
        project_id: u32,
        settings: disclosure::Settings,
    ) -> Result<disclosure::Settings> {
        authorize(caller, Permission::EditProject, project_id)?;
        settings.validate().map_err(Error::invalid)?;
        let mut writer = self.write().await?;
        writer
            .set_setting(&disclosure_setting(project_id), &settings)
            .await?;
        let (action, actor) = ("config.ai_disclosure.changed", Actor::User(caller.user_id));
        let event = Draft::new(Kind::ConfigChanged, action, project_id, actor)
            .about("ai_disclosure", project_id);
        writer.audit(with_digest(
            event,
            &sha256_digest(serde_json::json!(settings).to_string()),
        ));
        writer.commit().await?;
        Ok(settings)
    }

    async fn revise(
        &self,
        mut writer: Writer,
        policy: &Policy,
        actor: Actor,
    ) -> Result<PolicyRevision> {
        let revision = writer.newest_policy_revision().await? + 1;
        let saved = PolicyRevision {
            revision,
            digest: policy.digest().to_owned(),
            text: policy.source().to_owned(),
            author_id: actor.user_id(),
            created_at: writer.now(),
            audit_event_id: writer.audit(revised("policy", revision, policy.digest(), actor)),
        };
        writer.add_policy_revision(&saved).await?;
        let current = writer.preamble_of(revision).await?;
        let current = current
            .map(|old| Preamble::new(old.revision, &old.text))
            .transpose()?;
        if let Some(next) = Preamble::revise(current.as_ref(), &policy.file().preamble)? {
            let event = revised("platform_preamble", next.revision(), next.sha256(), actor);
            let preamble = PreambleRevision {
                revision: next.revision(),
                sha256: next.sha256().to_owned(),
                text: next.text().to_owned(),
                policy_revision: revision,
                author_id: saved.author_id,
                created_at: saved.created_at,
                audit_event_id: writer.audit(event),
            };
            writer.add_preamble_revision(&preamble).await?;
        }
        writer.commit().await?;
        self.bus.announce_policy().await;
        self.reread_policy().await?;
        Ok(saved)
    }
}

pub(super) fn disclosure_setting(project_id: u32) -> String {
    format!("ai_disclosure/{project_id}")
}

async fn read_revision(reader: &mut Reader, revision: Option<u32>) -> Result<PolicyRevision> {
    let revision = match revision {
        Some(revision) => revision,
        None => reader.newest_policy_revision().await?,
    };
    if revision != 0 {
        return reader
            .policy_revision(revision)
            .await?
            .ok_or_else(|| Error::not_found("revision"));
    }
    let default = Policy::default();
    Ok(PolicyRevision {
        revision,
        digest: default.digest().to_owned(),
        text: default.source().to_owned(),
        author_id: None,
        created_at: Timestamp::UNIX_EPOCH,
        audit_event_id: String::new(),
    })
}

fn revised(what: &str, revision: u32, digest: &str, actor: Actor) -> Draft {
    let event = Draft::new(
        Kind::ConfigChanged,
        format!("config.{what}.revised"),
        PLATFORM_CHAIN,
        actor,
    );
    with_digest(
        event.about(what, revision).reason("revision", revision),
        digest,
    )
}

fn with_digest(event: Draft, digest: &str) -> Draft {
    event.reason("sha256", digest.trim_start_matches("sha256:"))
}
