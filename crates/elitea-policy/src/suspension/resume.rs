//! Who may end a suspension.

use jiff::Timestamp;

use super::{PLATFORM_ACTOR, Suspension};
use crate::Refusal;
use crate::access::{Forbidden, Permission, Principal};
use crate::named::named_enum;

named_enum! {
    /// Who can end a suspension, from the loosest rule to the strictest.
    #[derive(Default)]
    pub enum ResumeRule {
        /// Any administrator who can see it.
        #[default]
        AnyAdmin = "any_admin",
        /// A platform administrator.
        GovernanceRole = "governance_role",
        /// A platform administrator who did not create it; two of them if the platform did.
        TwoPerson = "two_person",
    }
}

named_enum! {
    /// What a permitted resume does.
    pub enum ResumeStep {
        /// It records the first of two people. The suspension stays active.
        Approve = "approve",
        /// It ends the suspension.
        Resume = "resume",
    }
}

/// Why a suspension is not resumed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ResumeError {
    /// The caller may not touch this suspension at all.
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    /// It has ended already.
    #[error("this suspension was already resumed")]
    AlreadyResumed,
    /// Its rule asks for a platform administrator.
    #[error("only a platform administrator can resume this suspension")]
    PlatformAdminRequired,
    /// Its rule asks for someone else.
    #[error("a second platform administrator must resume this suspension")]
    SecondPersonRequired,
}

impl Refusal for ResumeError {
    fn code(&self) -> &'static str {
        match self {
            Self::Forbidden(forbidden) => forbidden.code(),
            Self::AlreadyResumed => "already_resumed",
            Self::PlatformAdminRequired => "resume_forbidden",
            Self::SecondPersonRequired => "second_person_required",
        }
    }
}

impl Suspension {
    /// What happens when this caller asks to resume.
    pub fn resume_step(&self, caller: &Principal) -> Result<ResumeStep, ResumeError> {
        caller.require(Permission::Suspend, self.target.project_id)?;
        if !self.active {
            return Err(ResumeError::AlreadyResumed);
        }
        let first_person = match self.actor_id {
            PLATFORM_ACTOR => self.resume_approved_by,
            creator => Some(creator),
        };
        match (self.resume_requires, first_person) {
            (ResumeRule::AnyAdmin, _) => Ok(ResumeStep::Resume),
            _ if !caller.may(Permission::Suspend, None) => Err(ResumeError::PlatformAdminRequired),
            (ResumeRule::TwoPerson, None) => Ok(ResumeStep::Approve),
            (ResumeRule::TwoPerson, Some(first)) if first == caller.user_id => {
                Err(ResumeError::SecondPersonRequired)
            }
            _ => Ok(ResumeStep::Resume),
        }
    }

    /// Records a permitted step toward the suspension's end.
    pub fn take_step(
        &mut self,
        step: ResumeStep,
        actor_id: u32,
        reason: Option<&str>,
        now: Timestamp,
    ) {
        let by_and_at = (Some(actor_id), Some(now));
        match step {
            ResumeStep::Approve => (self.resume_approved_by, self.resume_approved_at) = by_and_at,
            ResumeStep::Resume => (self.resumed_by, self.resumed_at) = by_and_at,
        }
        self.active = self.resumed_at.is_none();
        if let Some(reason) = reason {
            self.resume_reason = Some(reason.to_owned());
        }
    }
}
