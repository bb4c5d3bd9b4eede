//! The signed token by which a gateway knows a run without asking a database.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::Refusal;

/// What every run token starts with. The digit is the version of the format.
pub const RUN_TOKEN_PREFIX: &str = "epr1.";

const SHORTEST_SECRET: usize = 32;

/// What a run token says about its bearer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunClaims {
    /// The run.
    pub run_id: String,
    /// The run's project.
    pub project_id: u32,
    /// The run's root agent, if it has one.
    pub agent_id: Option<u32>,
    /// The user that the run acts for.
    pub user_id: u32,
    /// When the token stops being valid, in whole seconds.
    pub expires_at: Timestamp,
}

/// A run token, or the secret for one, that cannot be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum RunTokenError {
    /// The secret could be guessed.
    #[error("a run-token key must be at least {SHORTEST_SECRET} bytes long")]
    ShortSecret,
    /// The token was not made with this key.
    #[error("the run token is malformed or was signed with another key")]
    Invalid,
    /// The token is too old.
    #[error("the run token has expired: use the one from the latest lease renewal")]
    Expired,
}

impl Refusal for RunTokenError {
    fn code(&self) -> &'static str {
        "run_token_invalid"
    }
}

/// Signs and verifies run tokens with HMAC-SHA-256.
#[derive(Clone)]
pub struct RunTokenKey(Hmac<Sha256>);

impl fmt::Debug for RunTokenKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RunTokenKey(..)")
    }
}

impl RunTokenKey {
    /// A key from a secret of at least 32 bytes.
    pub fn new(secret: &[u8]) -> Result<Self, RunTokenError> {
        let mac = Hmac::new_from_slice(secret).ok();
        let mac = mac.filter(|_| secret.len() >= SHORTEST_SECRET);
        mac.map(Self).ok_or(RunTokenError::ShortSecret)
    }

    /// The token for these claims.
    pub fn sign(&self, claims: &RunClaims) -> String {
        let signed = format!(
            "{RUN_TOKEN_PREFIX}{}.{}.{}.{}.{}",
            claims.project_id,
            claims.agent_id.unwrap_or(0),
            claims.user_id,
            claims.expires_at.as_second(),
            claims.run_id,
        );
        let signature = self.0.clone().chain_update(&signed).finalize();
        format!("{signed}.{}", hex::encode(signature.into_bytes()))
    }

    /// The claims of a token that this key signed and that has not expired.
    pub fn verify(&self, token: &str, now: Timestamp) -> Result<RunClaims, RunTokenError> {
        match self.open(token) {
            None => Err(RunTokenError::Invalid),
            Some(claims) if claims.expires_at <= now => Err(RunTokenError::Expired),
            Some(claims) => Ok(claims),
        }
    }

    fn open(&self, token: &str) -> Option<RunClaims> {
        let (signed, digits) = token.rsplit_once('.')?;
        let mut signature = [0; 32];
        hex::decode_to_slice(digits, &mut signature).ok()?;
        let mac = self.0.clone().chain_update(signed);
        mac.verify_slice(&signature).ok()?;
        let mut parts = signed.strip_prefix(RUN_TOKEN_PREFIX)?.splitn(5, '.');
        Some(RunClaims {
            project_id: parts.next()?.parse().ok()?,
            agent_id: Some(parts.next()?.parse().ok()?).filter(|&id| id != 0),
            user_id: parts.next()?.parse().ok()?,
            expires_at: Timestamp::from_second(parts.next()?.parse().ok()?).ok()?,
            run_id: parts.next()?.to_owned(),
        })
    }
}
