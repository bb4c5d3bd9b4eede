//! The `rate_limits` section of a policy file.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Class, Unit};
use crate::SettingError;
use crate::scope::Scope;

/// One rate limit. With `agent_ids` or `user_ids` in its scope it is a throttle, which adds to
/// the project's limit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RateLimitSpec {
    /// A name that no other rate limit has. Refusals quote it.
    pub name: String,
    /// The calls that it counts. The default is every call, with one counter for each project.
    #[serde(default)]
    pub scope: Scope,
    /// The ceilings.
    pub rate_limit: Limits,
}

/// The ceilings of a rate limit. At 0 this entry sets none, and that of a wider entry holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Model calls in one minute of the clock.
    pub requests_per_min: u64,
    /// Input and output tokens in one minute of the clock. The call that crosses it still runs.
    pub tokens_per_min: u64,
}

/// Checks a whole `rate_limits` list.
pub fn validate(entries: &[RateLimitSpec]) -> Result<(), SettingError> {
    let mut names = HashSet::new();
    for (index, entry) in entries.iter().enumerate() {
        let name_error = |problem| SettingError::new(problem).under("name").under(index);
        if entry.name.trim().is_empty() {
            return Err(name_error("must not be empty"));
        }
        if !names.insert(&entry.name) {
            return Err(name_error("another rate limit has this name"));
        }
        let scope = entry.scope.validate();
        scope.map_err(|error| error.under("scope").under(index))?;
    }
    Ok(())
}

impl RateLimitSpec {
    /// The group in which this entry competes with others.
    pub fn class(&self) -> Class {
        if !self.scope.agent_ids.is_empty() {
            Class::Agent
        } else if !self.scope.user_ids.is_empty() {
            Class::User
        } else {
            Class::Project
        }
    }

    pub(super) fn limits_something(&self) -> bool {
        self.rate_limit != Limits::default()
    }
}

impl Limits {
    /// The ceiling for `unit`, or 0.
    pub fn of(&self, unit: Unit) -> u64 {
        match unit {
            Unit::Requests => self.requests_per_min,
            Unit::Tokens => self.tokens_per_min,
        }
    }
}
