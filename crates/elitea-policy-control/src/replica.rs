//! This replica's copy of the active suspensions and of the policy.

use std::sync::Arc;
use std::time::Duration;

use elitea_policy::Policy;
use elitea_policy::suspension::{self, Suspension, Work};
use elitea_policy_store::PreambleRevision;
use tokio::sync::{Mutex, watch};

use crate::{Control, Error, Result};

/// Well inside the ten seconds in which a stop must hold even if NATS is down.
const REREAD: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub(crate) struct PolicyInForce {
    pub(crate) revision: u32,
    pub(crate) policy: Policy,
    pub(crate) preamble: Option<Arc<PreambleRevision>>,
}

#[derive(Default)]
pub(crate) struct Replica {
    suspensions: watch::Sender<Option<Arc<[Suspension]>>>,
    policy: watch::Sender<PolicyInForce>,
    // Held from a read until its result is in place, so an older one cannot replace a newer.
    reading_suspensions: Mutex<()>,
    reading_policy: Mutex<()>,
}

impl Replica {
    pub(crate) fn policy(&self) -> PolicyInForce {
        self.policy.borrow().clone()
    }

    pub(crate) fn suspensions(&self) -> Option<Arc<[Suspension]>> {
        self.suspensions.borrow().clone()
    }
}

impl Control {
    /// Refuses work that this replica's copy says is suspended, and all work if it has no copy.
    pub(crate) fn check_suspensions(&self, work: &Work) -> Result<()> {
        let problem = "the server cannot tell yet whether this work is suspended; try again";
        let unavailable = || Error::new("suspension_state_unavailable", problem);
        let copy = self.replica.suspensions().ok_or_else(unavailable)?;
        Ok(suspension::admit(&copy, work)?)
    }

    /// Reads the suspensions and the policy again. What cannot be read stays as it was.
    pub async fn reread(&self) -> Result<()> {
        self.reread_suspensions()
            .await
            .and(self.reread_policy().await)
    }

    pub(crate) async fn reread_suspensions(&self) -> Result<()> {
        let _turn = self.replica.reading_suspensions.lock().await;
        let active = self.read().await?.active_suspensions().await?;
        self.replica.suspensions.send_replace(Some(active.into()));
        Ok(())
    }

    pub(crate) async fn reread_policy(&self) -> Result<()> {
        let _turn = self.replica.reading_policy.lock().await;
        let mut reader = self.read().await?;
        let revision = reader.newest_policy_revision().await?;
        if revision == self.replica.policy().revision {
            return Ok(());
        }
        let Some(saved) = reader.policy_revision(revision).await? else {
            return Ok(());
        };
        let policy = Policy::from_yaml(&saved.text).inspect_err(|error| {
            tracing::error!(revision, %error, "cannot load the newest policy; keeping the last");
        })?;
        let preamble = reader.preamble_of(revision).await?.map(Arc::new);
        tracing::info!(revision, digest = policy.digest(), "policy in force");
        self.replica.policy.send_replace(PolicyInForce {
            revision,
            policy,
            preamble,
        });
        Ok(())
    }

    /// Tells the other replicas, and updates this one's copy.
    pub(crate) async fn suspensions_changed(&self) {
        self.bus.announce_suspension().await;
        let _ = self.reread_suspensions().await;
    }

    pub(crate) async fn keep_current(&self) {
        loop {
            let pause = if self.reread().await.is_ok() {
                REREAD
            } else {
                RETRY
            };
            let _ = tokio::time::timeout(pause, self.bus.changed.notified()).await;
        }
    }
}
