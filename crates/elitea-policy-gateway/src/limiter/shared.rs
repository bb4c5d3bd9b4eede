//! Counters in a NATS key-value bucket. Each change is a compare-and-swap, so replicas that race
//! for the last call of a minute cannot both get it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::connection::State;
use async_nats::jetstream::kv::{Store, UpdateErrorKind};
use async_nats::jetstream::stream::{self, StorageType};
use elitea_policy::Timestamp;
use elitea_policy::throttle::{Admission, Counter, Minute, RateLimited, Unit};
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::locked;

const BUCKET: &str = "elitea_policy_rate_limits_v1";
const KEY_LIFETIME: Duration = Duration::from_secs(180);
const OPERATION_TIMEOUT: Duration = Duration::from_secs(1);
/// After a failure, calls do not wait for NATS again until this much later.
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) enum SharedError {
    Limited(RateLimited),
    Unreachable,
}

#[derive(Debug, Clone)]
pub(super) struct Shared {
    client: async_nats::Client,
    link: Arc<Mutex<Link>>,
    /// The calls of one replica queue for a key, so that only replicas race for it.
    turns: Arc<[tokio::sync::Mutex<()>]>,
}

#[derive(Debug, Clone)]
enum Link {
    Unopened,
    Open(Arc<Store>),
    Failed(Instant),
}

impl Shared {
    pub(super) fn new(client: async_nats::Client) -> Self {
        Self {
            client,
            link: Arc::new(Mutex::new(Link::Unopened)),
            turns: (0..=u8::MAX).map(|_| Default::default()).collect(),
        }
    }

    /// Counts the call under each ceiling in turn. One that refuses gives it back to the others.
    pub(super) async fn admit(&self, call: &Admission, now: Timestamp) -> Result<(), SharedError> {
        for (passed, ceiling) in call.ceilings.iter().enumerate() {
            let step = u64::from(ceiling.counter.unit == Unit::Requests);
            let count = |used| ceiling.check(used, now).map(|()| used + step);
            let counted = self.change(&ceiling.counter, call.minute, count).await;
            if let Err(SharedError::Limited(_)) = counted {
                let earlier = call
                    .ceilings
                    .iter()
                    .take(passed)
                    .map(|ceiling| &ceiling.counter);
                for counter in earlier.filter(|counter| counter.unit == Unit::Requests) {
                    // A call that cannot be given back stays counted, which is the safe side.
                    let uncount = |used: u64| Ok(used.saturating_sub(1));
                    self.change(counter, call.minute, uncount).await.ok();
                }
            }
            counted?;
        }
        Ok(())
    }

    pub(super) async fn add_tokens(&self, call: &Admission, tokens: u64, minute: Minute) {
        for counter in call.counters(Unit::Tokens) {
            // A failure is logged, and the tokens are in the local count.
            let add = |used: u64| Ok(used.saturating_add(tokens));
            self.change(counter, minute, add).await.ok();
        }
    }

    async fn change(
        &self,
        counter: &Counter,
        minute: Minute,
        change: impl Fn(u64) -> Result<u64, RateLimited>,
    ) -> Result<(), SharedError> {
        let digest: [u8; 32] = Sha256::digest(serde_json::json!(counter).to_string()).into();
        let key = format!("{}.{}", minute.0, hex::encode(digest));
        let [stripe, ..] = digest;
        let turn = self.turns.get(usize::from(stripe));
        let _turn = turn.ok_or(SharedError::Unreachable)?.lock().await;
        let store = self.store().await?;
        loop {
            let entry = self.attempt(store.entry(&key)).await?;
            let revision = entry.as_ref().map_or(0, |entry| entry.revision);
            let used = entry.and_then(|entry| serde_json::from_slice(&entry.value).ok());
            let used = used.unwrap_or(0);
            let changed = change(used).map_err(SharedError::Limited)?;
            let swap = async {
                match store
                    .update(&key, changed.to_string().into(), revision)
                    .await
                {
                    Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Ok(false),
                    updated => updated.map(|_| true),
                }
            };
            if changed == used || self.attempt(swap).await? {
                return Ok(());
            }
        }
    }

    async fn store(&self) -> Result<Arc<Store>, SharedError> {
        let link = locked(&self.link).clone();
        match link {
            _ if self.client.connection_state() == State::Disconnected => {
                // A server that restarts has lost the bucket.
                *locked(&self.link) = Link::Unopened;
                return Err(SharedError::Unreachable);
            }
            Link::Open(store) => return Ok(store),
            Link::Failed(at) if at.elapsed() < PAUSE => return Err(SharedError::Unreachable),
            Link::Failed(_) | Link::Unopened => {}
        }
        let jetstream = async_nats::jetstream::new(self.client.clone());
        self.attempt(jetstream.get_or_create_stream(bucket()))
            .await?;
        let store = Arc::new(self.attempt(jetstream.get_key_value(BUCKET)).await?);
        *locked(&self.link) = Link::Open(store.clone());
        Ok(store)
    }

    async fn attempt<T, E: ToString>(
        &self,
        operation: impl Future<Output = Result<T, E>>,
    ) -> Result<T, SharedError> {
        let cause = match timeout(OPERATION_TIMEOUT, operation).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        tracing::warn!(
            cause,
            "the shared rate counters failed; this replica counts alone"
        );
        *locked(&self.link) = Link::Failed(Instant::now());
        Err(SharedError::Unreachable)
    }
}

/// The stream behind the bucket. The client's own way to create one fails on NATS 2.9.
fn bucket() -> stream::Config {
    stream::Config {
        name: format!("KV_{BUCKET}"),
        subjects: vec![format!("$KV.{BUCKET}.>")],
        max_messages_per_subject: 1,
        max_age: KEY_LIFETIME,
        storage: StorageType::Memory,
        ..stream::Config::default()
    }
}
