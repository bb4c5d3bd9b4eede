//! The throttle counters: always in memory, and also in NATS when replicas share one.

mod shared;

use std::sync::Mutex;

use elitea_policy::Timestamp;
use elitea_policy::scope::Caller;
use elitea_policy::throttle::{
    self, Admission, Counters, Minute, RateLimitSpec, RateLimited, Unit,
};
use prometheus_client::metrics::counter::Counter;

use self::shared::{Shared, SharedError};
use crate::locked;

/// The local counts never exceed the shared ones, so they can refuse a call without asking NATS,
/// and they are up to date when NATS fails.
#[derive(Debug)]
pub(crate) struct Limiter {
    local: Mutex<Counters>,
    shared: Option<Shared>,
    pub(crate) refused: Counter,
    /// Calls that were admitted without the shared count, or without their agent's throttle.
    pub(crate) degraded: Counter,
}

impl Limiter {
    pub(crate) fn new(nats: Option<async_nats::Client>) -> Self {
        Self {
            local: Mutex::default(),
            shared: nats.map(Shared::new),
            refused: Counter::default(),
            degraded: Counter::default(),
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    /// Counts a call. There is no admission when no limit applies.
    pub(crate) async fn admit(
        &self,
        entries: &[RateLimitSpec],
        caller: &Caller<'_>,
        now: Timestamp,
    ) -> Result<Option<Admission>, RateLimited> {
        let ceilings = throttle::ceilings(entries, caller);
        let mut degraded = ceilings.agent_unresolved;
        let mut admission = None;
        if !ceilings.ordered.is_empty() {
            let admitted = locked(&self.local).admit(ceilings.ordered, now);
            let admitted = admitted.inspect_err(|limited| self.report(limited))?;
            if let Some(shared) = &self.shared {
                match Box::pin(shared.admit(&admitted, now)).await {
                    Ok(()) => {}
                    Err(SharedError::Unreachable) => degraded = true,
                    Err(SharedError::Limited(limited)) => {
                        locked(&self.local).give_back(admitted);
                        self.report(&limited);
                        return Err(limited);
                    }
                }
            }
            admission = Some(admitted);
        }
        if degraded {
            self.degraded.inc();
        }
        Ok(admission)
    }

    /// Counts the tokens of a call here, and gives the work that is left for NATS.
    pub(crate) fn record_tokens(
        &self,
        admission: Admission,
        tokens: u64,
        now: Timestamp,
    ) -> Option<impl Future<Output = ()> + Send + use<>> {
        admission
            .counters(Unit::Tokens)
            .next()
            .filter(|_| tokens > 0)?;
        locked(&self.local).record_tokens(&admission, tokens, now);
        let shared = self.shared.clone()?;
        Some(async move { shared.add_tokens(&admission, tokens, Minute::of(now)).await })
    }

    fn report(&self, limited: &RateLimited) {
        self.refused.inc();
        let counter = &limited.ceiling.counter;
        tracing::info!(
            rule = counter.rule,
            class = %counter.class,
            unit = %counter.unit,
            project = counter.project_id,
            agent = counter.agent_id,
            user = counter.user_id,
            used = limited.used,
            limit = limited.ceiling.limit,
            "governance: authored rate limit refused the request",
        );
    }
}
