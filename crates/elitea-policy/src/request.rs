//! The checks that requests to the control service share. Each refuses with `invalid_request`.

use crate::PolicyError;
use crate::scope::MAX_ID;

/// The longest id or name that a worker can choose, such as that of a conversation.
pub(crate) const LONGEST_ID: usize = 256;

pub(crate) fn invalid(problem: impl Into<String>) -> PolicyError {
    PolicyError::new("invalid_request", problem)
}

/// Whether a number can be a project, agent or user id.
pub(crate) fn is_id(id: u32) -> bool {
    (1..=MAX_ID).contains(&id)
}

/// Checks that a number, if there is one, can be a project, agent or user id.
pub fn check_id(name: &str, id: Option<u32>) -> Result<(), PolicyError> {
    if id.is_none_or(is_id) {
        return Ok(());
    }
    Err(invalid(format!("`{name}` must be from 1 to {MAX_ID}")))
}

pub(crate) fn check_length(
    name: &str,
    text: Option<&str>,
    longest: usize,
) -> Result<(), PolicyError> {
    if text.is_none_or(|text| (1..=longest).contains(&text.len())) {
        return Ok(());
    }
    Err(invalid(format!(
        "`{name}` must be 1 to {longest} bytes long"
    )))
}

pub(crate) fn check_digest(name: &str, digest: Option<&str>) -> Result<(), PolicyError> {
    let is_hash =
        |hex: &str| hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    if digest.is_none_or(|digest| digest.strip_prefix("sha256:").is_some_and(is_hash)) {
        return Ok(());
    }
    Err(invalid(format!(
        "`{name}` must be `sha256:` and 64 lower-case hex digits"
    )))
}
