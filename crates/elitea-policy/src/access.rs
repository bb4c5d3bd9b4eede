//! Who may do what, and the tokens that say who is calling.
//!
//! ```
//! use elitea_policy::access::{Permission, Principal, Role};
//!
//! let worker = Principal { user_id: 2, user: "ci".into(), role: Role::Worker, project_id: Some(7) };
//! assert!(worker.require(Permission::ExecuteRuns, Some(7)).is_ok());
//! assert!(worker.require(Permission::ExecuteRuns, Some(8)).is_err());
//! assert!(worker.require(Permission::DecideApprovals, Some(7)).is_err());
//! ```

mod run_token;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use run_token::{RUN_TOKEN_PREFIX, RunClaims, RunTokenError, RunTokenKey};

use crate::named::named_enum;
pub use crate::request::check_id;
use crate::request::{check_length, invalid};
use crate::{PolicyError, Refusal, sha256_digest};

const LONGEST_USER_NAME: usize = 128;

named_enum! {
    /// What a token is for. A role is held in one project, or on the whole platform.
    pub enum Role {
        /// The same rights as `admin`.
        SuperAdmin = "super_admin",
        /// Everything. Only on the platform does it include the policy.
        Admin = "admin",
        /// Reads runs, stops them, decides approvals and calls models.
        Editor = "editor",
        /// Reads runs and the audit chain.
        Viewer = "viewer",
        /// Executes runs and calls models. It never approves.
        Worker = "worker",
    }
}

named_enum! {
    /// Something that a role may do.
    pub enum Permission {
        /// List, create and resume suspensions.
        Suspend = "safety.suspend",
        /// Let the next run past a cap.
        OverrideCap = "safety.override_cap",
        /// Change the policy, the routines and maintenance mode.
        Governance = "configuration.governance",
        /// Change a project's settings and its agents' records.
        EditProject = "models.project_settings.edit",
        /// Read agents, runs, steps and approvals.
        ReadRuns = "runs.read",
        /// Admit runs and report on them.
        ExecuteRuns = "runs.execute",
        /// Stop one run.
        CancelRuns = "runs.cancel",
        /// Approve, edit or reject a paused step.
        DecideApprovals = "approvals.decide",
        /// Read and verify the audit chain.
        ReadAudit = "audit.read",
        /// Call models through the gateway.
        CallModels = "models.call",
    }
}

impl Role {
    fn grants(self, permission: Permission) -> bool {
        use Permission::*;
        match self {
            Self::SuperAdmin | Self::Admin => true,
            Self::Editor => matches!(
                permission,
                ReadRuns | CancelRuns | DecideApprovals | CallModels
            ),
            Self::Viewer => matches!(permission, ReadRuns | ReadAudit),
            Self::Worker => matches!(permission, ReadRuns | ExecuteRuns | CallModels),
        }
    }
}

/// A caller whose token is valid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Principal {
    /// The person or service. All tokens of one user share it.
    pub user_id: u32,
    /// The user's name.
    #[serde(default)]
    pub user: String,
    /// The token's role.
    pub role: Role,
    /// The one project where the role holds. Without it, the role holds on the whole platform.
    #[serde(default)]
    pub project_id: Option<u32>,
}

/// A caller lacks a permission.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("this needs the permission `{permission}` {}", match .project_id {
    Some(id) => format!("in project {id}"),
    None => "on the whole platform".to_owned(),
})]
pub struct Forbidden {
    permission: Permission,
    project_id: Option<u32>,
}

impl Refusal for Forbidden {
    fn code(&self) -> &'static str {
        "forbidden"
    }
}

impl Principal {
    /// Whether the caller has a permission in a project or, for `None`, on the whole platform.
    pub fn may(&self, permission: Permission, project_id: Option<u32>) -> bool {
        let reaches = match self.project_id {
            None => true,
            own => own == project_id && permission != Permission::Governance,
        };
        reaches && self.role.grants(permission)
    }

    /// As [`may`](Self::may), with a refusal that names what is missing.
    pub fn require(
        &self,
        permission: Permission,
        project_id: Option<u32>,
    ) -> Result<(), Forbidden> {
        let refusal = Forbidden {
            permission,
            project_id,
        };
        self.may(permission, project_id).ok_or(refusal)
    }
}

/// A user's name as it is kept: `Ada` and `ada` are one person.
pub fn user_name(written: &str) -> String {
    written.trim().to_lowercase()
}

/// The [name](user_name) of a token's holder, if it can be one.
pub fn new_user_name(written: &str) -> Result<String, PolicyError> {
    let name = user_name(written);
    check_length("user", Some(&name), LONGEST_USER_NAME)?;
    if name.contains(char::is_control) {
        return Err(invalid("`user` must not contain a control character"));
    }
    Ok(name)
}

/// The API token that is made of these random bytes.
pub fn api_token(random: &[u8; 32]) -> String {
    format!("ept_{}", hex::encode(random))
}

/// What is stored in place of an API token. Tokens are random, so a fast hash is enough.
pub fn token_digest(token: &str) -> String {
    sha256_digest(token)
}
