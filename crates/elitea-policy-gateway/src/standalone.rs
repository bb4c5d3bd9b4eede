//! The host of a gateway that has no database.

use std::collections::HashMap;
use std::future::ready;
use std::net::SocketAddr;

use elitea_policy::Policy;
use elitea_policy::guardrail::{Outcome, Verdict};
use elitea_policy::scope::Scope;
use futures_util::future::BoxFuture;
use sha2::{Digest, Sha256};

use crate::{CallRecord, ConfigError, Denial, Host, Identity, StaticToken};

/// A fixed policy and fixed tokens. Verdicts go to the log, but for a clean pass.
#[derive(Debug)]
pub struct Standalone {
    policy: Policy,
    tokens: HashMap<[u8; 32], Identity>,
}

impl Standalone {
    /// Fails if anyone could reach `listen` without a token, or if an entry of the policy has a
    /// scope that these tokens cannot resolve, since that entry would silently never apply.
    pub fn new(
        policy: Policy,
        tokens: &[StaticToken],
        listen: SocketAddr,
    ) -> Result<Self, ConfigError> {
        if tokens.is_empty() && !listen.ip().is_loopback() {
            let problem = format!(
                "{listen} is not a loopback address, so the gateway needs `gateway.tokens`"
            );
            return Err(ConfigError(problem));
        }
        for (name, scope) in scopes(&policy) {
            if let Some((list, remedy)) = unresolvable(scope, tokens) {
                let name = name.escape_debug();
                return Err(ConfigError(format!(
                    "`{name}` selects by `{list}`, which this gateway cannot know: {remedy}"
                )));
            }
        }
        let mut identities = HashMap::new();
        for (token, position) in tokens.iter().zip(1..) {
            let error = |problem| ConfigError(format!("token {position}: {problem}"));
            let mut digest = [0; 32];
            hex::decode_to_slice(&token.sha256, &mut digest)
                .map_err(|_| error("`sha256` must be 64 hex digits"))?;
            let identity = Identity {
                project_id: token.project_id,
                user_id: token.user_id,
                ..Identity::default()
            };
            if identities.insert(digest, identity).is_some() {
                return Err(error("an earlier token has the same `sha256`"));
            }
        }
        Ok(Self {
            policy,
            tokens: identities,
        })
    }

    fn identity(&self, key: Option<&str>) -> Option<Identity> {
        if self.tokens.is_empty() {
            return Some(Identity {
                owns_provider_key: true,
                ..Identity::default()
            });
        }
        let digest: [u8; 32] = Sha256::digest(key?).into();
        self.tokens.get(&digest).cloned()
    }
}

/// The name and scope of every guardrail and rate limit.
pub(crate) fn scopes(policy: &Policy) -> impl Iterator<Item = (&str, &Scope)> {
    let file = policy.file();
    let guardrails = file
        .guardrails
        .iter()
        .map(|entry| (&*entry.name, &entry.scope));
    guardrails.chain(
        file.rate_limits
            .iter()
            .map(|entry| (&*entry.name, &entry.scope)),
    )
}

fn unresolvable(scope: &Scope, tokens: &[StaticToken]) -> Option<(&'static str, &'static str)> {
    if !scope.agent_ids.is_empty() {
        Some((
            "agent_ids",
            "agents are known from run tokens, so use `serve`",
        ))
    } else if !scope.project_ids.is_empty() && tokens.iter().all(|token| token.project_id.is_none())
    {
        Some(("project_ids", "add `gateway.tokens` with a `project_id`"))
    } else if !scope.user_ids.is_empty() && tokens.iter().all(|token| token.user_id.is_none()) {
        Some(("user_ids", "add `gateway.tokens` with a `user_id`"))
    } else {
        None
    }
}

impl Host for Standalone {
    fn policy(&self) -> Policy {
        self.policy.clone()
    }

    fn identify<'a>(&'a self, key: Option<&'a str>) -> BoxFuture<'a, Result<Identity, Denial>> {
        Box::pin(ready(
            self.identity(key).ok_or_else(Denial::unauthenticated),
        ))
    }

    fn record(&self, record: CallRecord) -> Option<BoxFuture<'static, ()>> {
        let is_news = |verdict: &&Verdict| {
            let is_partial = verdict.labels.iter().any(|it| it == "partial_coverage");
            verdict.outcome != Outcome::Pass || is_partial
        };
        for verdict in record.verdicts.iter().filter(is_news) {
            tracing::info!(
                route = record.route,
                project = record.identity.project_id,
                user = record.identity.user_id,
                verdict = %serde_json::json!(verdict),
                "guardrail verdict",
            );
        }
        None
    }
}
