//! What a gateway asks about each model call.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use elitea_policy::access::{Permission, Principal, RUN_TOKEN_PREFIX, token_digest};
use elitea_policy::supervision::RunState;
use elitea_policy::suspension::{Work, suspended_toolkit_types};
use elitea_policy::{Money, SignedDuration, Timestamp};

use crate::operations::lock_run;
use crate::{Control, Error, Result};

/// How long a revoked token can still call models.
const CACHE_LIFETIME: SignedDuration = SignedDuration::from_secs(2);
/// How often a call in progress looks at this replica's copy of the suspensions.
const WATCH_EVERY: Duration = Duration::from_millis(250);

/// Who makes a model call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelCaller {
    /// The project. A platform-wide API token has none.
    pub project_id: Option<u32>,
    /// The run's owner, or else the holder of the token.
    pub user_id: u32,
    /// The run's root agent.
    pub agent_id: Option<u32>,
    /// The run, if the call came with a run token.
    pub run_id: Option<String>,
}

impl ModelCaller {
    fn work(&self) -> Work {
        Work {
            project_id: self.project_id,
            agent_id: self.agent_id,
            toolkit_type: None,
        }
    }
}

/// Valid tokens only, by digest, so it cannot outgrow the table of tokens.
#[derive(Default)]
pub(crate) struct TokenCache(Mutex<HashMap<String, (Principal, Timestamp)>>);

impl TokenCache {
    fn entries(&self) -> MutexGuard<'_, HashMap<String, (Principal, Timestamp)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Control {
    /// The sender of a run token or an API token.
    pub async fn identify_model_caller(&self, credential: &str) -> Result<ModelCaller> {
        let now = self.now();
        if credential.starts_with(RUN_TOKEN_PREFIX) {
            let claims = self.run_token_key.verify(credential, now)?;
            return Ok(ModelCaller {
                project_id: Some(claims.project_id),
                user_id: claims.user_id,
                agent_id: claims.agent_id,
                run_id: Some(claims.run_id),
            });
        }
        let digest = token_digest(credential);
        let cached = self.token_cache.entries().get(&digest).cloned();
        let holder = match cached {
            Some((holder, read_at)) if now.duration_since(read_at).abs() < CACHE_LIFETIME => holder,
            _ => {
                let holder = self.authenticate(credential).await?;
                let entry = (holder.clone(), now);
                self.token_cache.entries().insert(digest, entry);
                holder
            }
        };
        holder.require(Permission::CallModels, holder.project_id)?;
        Ok(ModelCaller {
            project_id: holder.project_id,
            user_id: holder.user_id,
            agent_id: None,
            run_id: None,
        })
    }

    /// Refuses a call that is suspended, or whose run has ended, is past its wall cap or cannot pay
    /// for `model`, and else gives what is left under the spend cap, if there is one. A call
    /// outside a run has no caps, and needs no database.
    pub async fn admit_model_call(
        &self,
        caller: &ModelCaller,
        model: &str,
    ) -> Result<Option<Money>> {
        self.check_suspensions(&caller.work())?;
        let (Some(project_id), Some(run_id)) = (caller.project_id, &caller.run_id) else {
            return Ok(None);
        };
        let run = self.find_run(project_id, run_id).await?;
        run.admit_model_call(&self.policy(), model, self.now())
            .map_err(Error::conflict)
    }

    /// Resolves once a suspension covers a call in progress, or has cancelled its run.
    pub async fn model_call_suspended(&self, caller: &ModelCaller) -> Error {
        let mut known_types = Vec::new();
        loop {
            tokio::time::sleep(WATCH_EVERY).await;
            if let Err(suspended) = self.check_suspensions(&caller.work()) {
                return suspended;
            }
            // Only the stored run says whether the suspension of a toolkit type has reached it.
            let types = suspended_toolkit_types(&self.replica.suspensions().unwrap_or_default());
            if types != known_types
                && let (Some(project_id), Some(run_id)) = (caller.project_id, &caller.run_id)
                && let Ok(run) = self.find_run(project_id, run_id).await
            {
                match run.require_running() {
                    Err(ended) if run.state == RunState::Cancelled => {
                        return Error::conflict(ended);
                    }
                    _ => known_types = types,
                }
            }
        }
    }

    /// Adds the cost of a call that passed the gateway to its run's total, which the spend cap and
    /// the breaker read.
    pub async fn add_gateway_spend(
        &self,
        project_id: u32,
        run_id: &str,
        cost: Money,
    ) -> Result<()> {
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        run.spend.gateway = run.spend.gateway.saturating_add(cost);
        self.settle(&mut writer, &mut run, None).await?;
        Ok(writer.commit().await?)
    }
}
