//! One replica of the service.

use std::ops::Deref;
use std::sync::Arc;

use elitea_policy::access::{Permission, Principal, RunTokenKey, check_id, token_digest};
use elitea_policy::{Policy, Timestamp};
use elitea_policy_store::{Reader, Store, Writer};
use tokio::sync::watch;

use crate::bus::Bus;
use crate::metrics::Metrics;
use crate::model_calls::TokenCache;
use crate::replica::Replica;
use crate::{Error, Result, Webhook, tokens};

/// The source of the time.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// What a replica needs besides its database.
#[derive(Default)]
pub struct Options {
    /// Tells the other replicas of a change at once. Without it they learn from the database.
    pub nats: Option<async_nats::Client>,
    /// Where notifications go.
    pub webhook: Option<Webhook>,
    /// Signs run tokens. Without it, the replicas share a key through the database.
    pub run_token_key: Option<RunTokenKey>,
    /// The system's clock if not given.
    pub clock: Option<Clock>,
}

/// One replica of the service. Clones are the same replica.
#[derive(Clone)]
pub struct Control(Arc<Shared>);

/// The state that a replica's clones share.
pub struct Shared {
    pub(crate) store: Store,
    pub(crate) bus: Bus,
    pub(crate) replica: Replica,
    pub(crate) metrics: Metrics,
    pub(crate) token_cache: TokenCache,
    pub(crate) run_token_key: RunTokenKey,
    pub(crate) webhook: Option<Webhook>,
    pub(crate) started_at: Timestamp,
    stopping: watch::Sender<bool>,
    clock: Clock,
}

impl Deref for Control {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Control {
    /// A replica with the store's newest policy. It keeps itself current, and runs the routines,
    /// only while [`run_background`](Self::run_background) is polled.
    pub async fn open(store: Store, options: Options) -> Result<Self> {
        let clock = options.clock.unwrap_or_else(|| Arc::new(Timestamp::now));
        let run_token_key = match options.run_token_key {
            Some(key) => key,
            None => tokens::shared_run_token_key(&store, clock()).await?,
        };
        let control = Self(Arc::new(Shared {
            store,
            bus: Bus::new(options.nats),
            replica: Replica::default(),
            metrics: Metrics::new(),
            token_cache: TokenCache::default(),
            run_token_key,
            webhook: options.webhook,
            started_at: clock(),
            stopping: watch::Sender::new(false),
            clock,
        }));
        control.reread_policy().await?;
        // Without a copy the replica refuses runs, which is safer than not being there to ask.
        let _ = control.reread_suspensions().await;
        Ok(control)
    }

    /// Ends the background work and the waits for decisions.
    pub fn stop(&self) {
        self.stopping.send_replace(true);
    }

    /// Resolves once [`stop`](Self::stop) has been called.
    pub async fn stopped(&self) {
        let _ = self
            .stopping
            .subscribe()
            .wait_for(|&stopping| stopping)
            .await;
    }

    /// The policy in force on this replica.
    pub fn policy(&self) -> Policy {
        self.replica.policy().policy
    }

    /// The database.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The time, to the microsecond that the store keeps.
    pub fn now(&self) -> Timestamp {
        let now = (self.clock)();
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }

    /// The holder of an API token.
    pub async fn authenticate(&self, token: &str) -> Result<Principal> {
        let holder = self.read().await?.principal(&token_digest(token)).await?;
        holder.ok_or_else(|| Error::new("unauthenticated", "the API token is unknown or revoked"))
    }

    pub(crate) async fn read(&self) -> Result<Reader> {
        Ok(self.store.read().await?)
    }

    pub(crate) async fn write(&self) -> Result<Writer> {
        Ok(self.store.write(self.now()).await?)
    }

    pub(crate) async fn write_alone(&self) -> Result<Writer> {
        Ok(self.store.write_alone(self.now()).await?)
    }
}

/// Checks a project id from a caller, and the caller's permission there or on the platform.
pub(crate) fn authorize(
    caller: &Principal,
    permission: Permission,
    project_id: impl Into<Option<u32>>,
) -> Result<()> {
    let project_id = project_id.into();
    check_id("project_id", project_id)?;
    Ok(caller.require(permission, project_id)?)
}
