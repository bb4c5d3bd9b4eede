//! Hints between replicas. A message only says what to read again: the database is the truth,
//! so a lost or forged one changes nothing.

use std::time::Duration;

use async_nats::connection::State;
use futures_util::StreamExt;
use tokio::sync::{Notify, broadcast};

const SUBJECTS: &str = "elitea.rt.v1.safety.*";
const SUSPENSION: &str = "elitea.rt.v1.safety.suspension";
const POLICY: &str = "elitea.rt.v1.safety.policy";
const DECISION: &str = "elitea.rt.v1.safety.decision";

pub(crate) struct Bus {
    nats: Option<async_nats::Client>,
    /// The suspensions or the policy have changed on some replica.
    pub(crate) changed: Notify,
    decisions: broadcast::Sender<String>,
}

impl Bus {
    pub(crate) fn new(nats: Option<async_nats::Client>) -> Self {
        Self {
            nats,
            changed: Notify::new(),
            decisions: broadcast::Sender::new(1024),
        }
    }

    pub(crate) async fn announce_suspension(&self) {
        self.publish(SUSPENSION, "").await;
    }

    pub(crate) async fn announce_policy(&self) {
        self.publish(POLICY, "").await;
    }

    pub(crate) async fn announce_decision(&self, run_id: &str) {
        let _ = self.decisions.send(run_id.to_owned());
        self.publish(DECISION, run_id).await;
    }

    /// The ids of the runs that get a decision from now on.
    pub(crate) fn decisions(&self) -> broadcast::Receiver<String> {
        self.decisions.subscribe()
    }

    async fn publish(&self, subject: &'static str, payload: &str) {
        let connected = self
            .nats
            .as_ref()
            .filter(|nats| nats.connection_state() == State::Connected);
        if let Some(nats) = connected {
            let sending = nats.publish(subject, payload.to_owned().into());
            let _ = tokio::time::timeout(Duration::from_millis(100), sending).await;
        }
    }

    /// Passes the other replicas' hints on. The client resubscribes by itself after an outage.
    pub(crate) async fn listen(&self) {
        let Some(nats) = &self.nats else { return };
        let mut messages = match nats.subscribe(SUBJECTS).await {
            Ok(messages) => messages,
            Err(error) => return tracing::error!(%error, "cannot subscribe on NATS"),
        };
        while let Some(message) = messages.next().await {
            if message.subject.as_str() == DECISION {
                let _ = self
                    .decisions
                    .send(String::from_utf8_lossy(&message.payload).into());
            } else {
                self.changed.notify_one();
            }
        }
    }
}

impl crate::Control {
    /// The connection to NATS, if there is one.
    pub fn nats(&self) -> Option<&async_nats::Client> {
        self.bus.nats.as_ref()
    }
}
