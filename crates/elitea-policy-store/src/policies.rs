//! Revisions of the policy and of the platform preamble. Both are append-only.

use elitea_policy::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::column::params;
use crate::record::record;
use crate::session::Filter;
use crate::{Reader, Result, Writer};

record! {
    /// One saved policy. The newest is in force.
    #[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
    pub struct PolicyRevision in "policy_revisions" {
        /// Its number, from 1. 0 is the default policy, which holds until one is saved.
        revision: u32,
        /// The digest of its content.
        digest: String,
        /// The file as it was given.
        text: String,
        /// The user who saved it. Null for a file imported at start.
        author_id: Option<u32>,
        /// When it was saved.
        #[schemars(with = "String")]
        created_at: Timestamp,
        /// The audit event of the save.
        audit_event_id: String,
    }
}

record! {
    /// One text of the platform preamble.
    #[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
    pub struct PreambleRevision in "platform_preamble_revisions" {
        /// Its number, from 1.
        revision: u32,
        /// The digest of the text.
        sha256: String,
        /// The text.
        text: String,
        /// The policy revision that brought it.
        policy_revision: u32,
        /// The user who saved it.
        author_id: Option<u32>,
        /// When it was saved.
        #[schemars(with = "String")]
        created_at: Timestamp,
        /// The audit event of the save.
        audit_event_id: String,
    }
}

impl Reader {
    /// The number of the policy in force.
    pub async fn newest_policy_revision(&mut self) -> Result<u32> {
        let sql = "SELECT revision FROM policy_revisions ORDER BY revision DESC LIMIT 1";
        Ok(self.value(sql, params![]).await?.unwrap_or(0))
    }

    /// One revision of the policy.
    pub async fn policy_revision(&mut self, revision: u32) -> Result<Option<PolicyRevision>> {
        self.find("WHERE revision = $1", params![revision]).await
    }

    /// A page of the policy's revisions, newest first.
    pub async fn policy_revisions(&mut self, before: Option<u32>) -> Result<Vec<PolicyRevision>> {
        self.page(Filter::default(), "revision", before).await
    }

    /// Whether any revision has had this digest.
    pub async fn has_had_policy(&mut self, digest: &str) -> Result<bool> {
        let sql = "SELECT revision FROM policy_revisions WHERE digest = $1 LIMIT 1";
        Ok(self.value::<u32>(sql, params![digest]).await?.is_some())
    }

    /// The preamble that belongs to a revision of the policy.
    pub async fn preamble_of(&mut self, policy_revision: u32) -> Result<Option<PreambleRevision>> {
        let clause = "WHERE policy_revision <= $1 ORDER BY revision DESC LIMIT 1";
        self.find(clause, params![policy_revision]).await
    }

    /// A page of the preamble's revisions, newest first.
    pub async fn preamble_revisions(
        &mut self,
        before: Option<u32>,
    ) -> Result<Vec<PreambleRevision>> {
        self.page(Filter::default(), "revision", before).await
    }
}

impl Writer {
    /// Saves a revision of the policy.
    pub async fn add_policy_revision(&mut self, revision: &PolicyRevision) -> Result<()> {
        self.insert(revision, "").await
    }

    /// Saves a revision of the preamble.
    pub async fn add_preamble_revision(&mut self, revision: &PreambleRevision) -> Result<()> {
        self.insert(revision, "").await
    }
}
