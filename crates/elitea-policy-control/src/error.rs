//! Why an operation was refused, and the HTTP answer that says so.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use elitea_policy::PolicyError;
use elitea_policy_store::StoreError;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The result of an operation.
pub type Result<T> = std::result::Result<T, Error>;

/// The protocol gives these refusals a status and a message, but no code.
const UNCODED: [&str; 4] = [
    "invalid_request",
    "forbidden",
    "not_found",
    "already_resumed",
];

/// A refused or failed operation.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{refusal}")]
pub struct Error {
    status: StatusCode,
    refusal: PolicyError,
    /// What the request collided with, such as the suspension that is already active.
    existing: Option<(&'static str, Value)>,
}

impl Error {
    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The code, message and details.
    pub fn refusal(&self) -> &PolicyError {
        &self.refusal
    }

    /// An error whose status follows from its code.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self::from_refusal(PolicyError::new(code, message))
    }

    pub(crate) fn invalid(problem: impl ToString) -> Self {
        Self::new("invalid_request", problem.to_string())
    }

    pub(crate) fn not_found(what: &str) -> Self {
        Self::new("not_found", format!("there is no such {what}"))
    }

    pub(crate) fn from_refusal(refusal: PolicyError) -> Self {
        Self {
            status: status_of(refusal.code()),
            refusal,
            existing: None,
        }
    }

    /// A refusal that comes from the state of things, whatever its code.
    pub(crate) fn conflict(refusal: PolicyError) -> Self {
        Self {
            status: StatusCode::CONFLICT,
            ..Self::from_refusal(refusal)
        }
    }

    pub(crate) fn with(mut self, name: &'static str, existing: &impl Serialize) -> Self {
        self.existing = Some((name, json!(existing)));
        self
    }

    /// The JSON body of the HTTP answer.
    pub fn body(&self) -> Map<String, Value> {
        let (code, message) = (self.refusal.code(), self.refusal.message());
        let mut body = self.refusal.details().clone();
        body.insert("error".into(), message.into());
        if !UNCODED.contains(&code) {
            body.insert("code".into(), code.into());
            body.insert("message".into(), message.into());
        }
        body.extend(
            self.refusal
                .reason()
                .map(|reason| ("reason".into(), reason.into())),
        );
        body.extend(
            self.existing
                .clone()
                .map(|(name, value)| (name.into(), value)),
        );
        body
    }
}

fn status_of(code: &str) -> StatusCode {
    match code {
        "invalid_request"
        | "confirmation_required"
        | "circuit_breaker_override_invalid"
        | "approval_action_not_offered"
        | "approval_edit_invalid" => StatusCode::BAD_REQUEST,
        "unauthenticated" | "run_token_invalid" => StatusCode::UNAUTHORIZED,
        "forbidden" | "resume_forbidden" | "second_person_required" => StatusCode::FORBIDDEN,
        "not_found" => StatusCode::NOT_FOUND,
        "execution_suspended"
        | "already_suspended"
        | "already_resumed"
        | "already_overridden"
        | "override_pending"
        | "pause_id_reused"
        | "approval_already_decided"
        | "approval_not_granted"
        | "approval_already_claimed"
        | "approval_digest_mismatch"
        | "STEP_CHAIN_BROKEN" => StatusCode::CONFLICT,
        "request_too_large" => StatusCode::PAYLOAD_TOO_LARGE,
        "internal_error" | "self_test_failed" | "audit_chain_broken" => {
            StatusCode::INTERNAL_SERVER_ERROR
        }
        "database_unavailable" | "suspension_state_unavailable" => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}

/// Lets `?` turn the engine's refusals into errors.
macro_rules! from_refusals {
    ($($refusal:ty),+) => {$(
        impl From<$refusal> for Error {
            fn from(refusal: $refusal) -> Self {
                Self::from_refusal(refusal.into())
            }
        }
    )+};
}

from_refusals! {
    PolicyError,
    elitea_policy::SettingError,
    elitea_policy::access::Forbidden,
    elitea_policy::access::RunTokenError,
    elitea_policy::audit::Break,
    elitea_policy::document::DocumentError,
    elitea_policy::ledger::LedgerError,
    elitea_policy::run::ChainBreak,
    elitea_policy::supervision::OverrideRefused,
    elitea_policy::suspension::RequestError,
    elitea_policy::suspension::ResumeError,
    elitea_policy::suspension::Suspended
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::Nul) {
            return Self::invalid(error);
        }
        // The cause may name hosts and tables, so only the operator sees it.
        tracing::error!(%error, "a database call failed");
        if error.is_transient() {
            Self::new(
                "database_unavailable",
                "the database is not available; try again",
            )
        } else {
            Self::new(
                "internal_error",
                "the database refused; the server's log has the cause",
            )
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (self.status, advice, Json(self.body())).into_response()
    }
}
