//! A person's request for a suspension.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ResumeRule, Scope, Source, Suspension, Target};
use crate::Refusal;
use crate::access::{Forbidden, Permission, Principal};
use crate::request::is_id;
use crate::scope::MAX_ID;

const LONGEST_REASON: usize = 1024;
const LONGEST_TOOLKIT_TYPE: usize = 128;

/// A request to suspend. It takes only the keys of its scope.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SuspensionRequest")]
pub struct Request {
    /// How much to stop.
    pub scope: Scope,
    /// The project, for the `agent` and `project` scopes. A project's own route supplies it.
    pub project_id: Option<u32>,
    /// The agent, for the `agent` scope.
    pub application_id: Option<u32>,
    /// The toolkit type, for the `toolkit_type` scope.
    pub toolkit_type: Option<String>,
    /// Why, in 1 to 1024 bytes.
    pub reason: String,
    /// Who can resume. By default, any administrator.
    pub resume_requires: Option<ResumeRule>,
    /// `STOP`, for the `platform` scope.
    pub confirm: Option<String>,
}

/// Why a suspension is not created.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// The caller may not suspend here.
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    /// A project's route was asked to stop more than that project.
    #[error("a project can suspend only itself and its own agents")]
    OutsideProject,
    /// A key of the scope is missing.
    #[error("the `{0}` scope needs `{1}`")]
    Missing(Scope, &'static str),
    /// A key belongs to another scope.
    #[error("the `{0}` scope does not take `{1}`")]
    Unexpected(Scope, &'static str),
    /// An id is out of range.
    #[error("`{0}` must be from 1 to {MAX_ID}")]
    Id(&'static str),
    /// The toolkit type is no name.
    #[error("`toolkit_type` must be a name of at most {LONGEST_TOOLKIT_TYPE} bytes")]
    ToolkitType,
    /// The reason is blank or too long.
    #[error("`reason` must be 1 to {LONGEST_REASON} bytes long")]
    Reason,
    /// The platform scope was not confirmed.
    #[error("to stop the whole platform, set `confirm` to `STOP`")]
    Unconfirmed,
}

impl Refusal for RequestError {
    fn code(&self) -> &'static str {
        match self {
            Self::Forbidden(_) | Self::OutsideProject => "forbidden",
            Self::Unconfirmed => "confirmation_required",
            _ => "invalid_request",
        }
    }
}

impl Request {
    /// The suspension that this request creates, not yet numbered. `within` is the project on
    /// whose route it arrived, or `None` for the platform's.
    pub fn authorize(
        self,
        caller: &Principal,
        within: Option<u32>,
        now: Timestamp,
    ) -> Result<Suspension, RequestError> {
        caller.require(Permission::Suspend, within)?;
        let target = Target {
            scope: self.scope,
            project_id: self.project_id.or(within),
            application_id: self.application_id,
            toolkit_type: self.toolkit_type.map(|name| name.trim().to_owned()),
        };
        if within.is_some() && matches!(self.scope, Scope::ToolkitType | Scope::Platform) {
            return Err(RequestError::OutsideProject);
        }
        check_keys(&target)?;
        if within.is_some() && target.project_id != within {
            return Err(RequestError::OutsideProject);
        }
        let reason = Self::trim_reason(&self.reason)?.ok_or(RequestError::Reason)?;
        if self.scope == Scope::Platform && self.confirm.as_deref() != Some("STOP") {
            return Err(RequestError::Unconfirmed);
        }
        Ok(Suspension {
            actor_id: caller.user_id,
            resume_requires: self.resume_requires.unwrap_or_default(),
            ..Suspension::new(target, Source::Manual, reason.to_owned(), now)
        })
    }

    /// A reason to suspend or resume as it is kept. `None` if it is blank.
    pub fn trim_reason(reason: &str) -> Result<Option<&str>, RequestError> {
        match reason.trim() {
            "" => Ok(None),
            long if long.len() > LONGEST_REASON => Err(RequestError::Reason),
            reason => Ok(Some(reason)),
        }
    }
}

fn check_keys(target: &Target) -> Result<(), RequestError> {
    let scope = target.scope;
    let expect = |key, given: bool, needed: bool| match (given, needed) {
        (false, true) => Err(RequestError::Missing(scope, key)),
        (true, false) => Err(RequestError::Unexpected(scope, key)),
        _ => Ok(()),
    };
    let in_project = matches!(scope, Scope::Agent | Scope::Project);
    for (key, id, needed) in [
        ("project_id", target.project_id, in_project),
        (
            "application_id",
            target.application_id,
            scope == Scope::Agent,
        ),
    ] {
        expect(key, id.is_some(), needed)?;
        if id.is_some_and(|id| !is_id(id)) {
            return Err(RequestError::Id(key));
        }
    }
    let name = target.toolkit_type.as_deref();
    expect("toolkit_type", name.is_some(), scope == Scope::ToolkitType)?;
    match name {
        Some(name)
            if name.len() > LONGEST_TOOLKIT_TYPE || !name.contains(char::is_alphanumeric) =>
        {
            Err(RequestError::ToolkitType)
        }
        _ => Ok(()),
    }
}
