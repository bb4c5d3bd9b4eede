//! The control service as the host of the gateway.

use std::time::Duration;

use axum::http::StatusCode;
use elitea_policy::scope::CallingAgent;
use elitea_policy::{Money, Policy};
use elitea_policy_control::{Control, Error, ModelCaller};
use elitea_policy_gateway::{CallRecord, Denial, Host, Identity};
use futures_util::future::BoxFuture;

use super::evidence::Log;

/// The seconds between attempts to store a cost while the database is away.
const RETRY_AFTER_SECONDS: [u64; 7] = [1, 2, 4, 8, 15, 30, 60];

pub(super) struct ControlHost {
    pub(super) control: Control,
    pub(super) log: Log,
}

impl Host for ControlHost {
    fn policy(&self) -> Policy {
        self.control.policy()
    }

    fn identify<'a>(&'a self, key: Option<&'a str>) -> BoxFuture<'a, Result<Identity, Denial>> {
        Box::pin(async move {
            let key = key.ok_or_else(Denial::unauthenticated)?;
            let caller = self
                .control
                .identify_model_caller(key)
                .await
                .map_err(denial)?;
            let agent = caller.project_id.zip(caller.agent_id);
            Ok(Identity {
                project_id: caller.project_id,
                user_id: Some(caller.user_id),
                agent: agent.map_or(CallingAgent::None, |(project_id, agent_id)| {
                    CallingAgent::Known {
                        project_id,
                        agent_id,
                    }
                }),
                run_id: caller.run_id,
                owns_provider_key: false,
            })
        })
    }

    fn admit<'a>(
        &'a self,
        identity: &'a Identity,
        model: Option<&'a str>,
    ) -> BoxFuture<'a, Result<(), Denial>> {
        Box::pin(async move {
            let caller = ModelCaller {
                project_id: identity.project_id,
                user_id: identity.user_id.unwrap_or_default(),
                agent_id: identity.agent_id(),
                run_id: identity.run_id.clone(),
            };
            let admitted = self
                .control
                .admit_model_call(&caller, model.unwrap_or_default());
            admitted.await.map_err(denial)
        })
    }

    fn record(&self, record: CallRecord) -> Option<BoxFuture<'static, ()>> {
        let policy = self.control.policy();
        let price = record
            .model
            .as_deref()
            .and_then(|model| policy.model_price(model));
        let cost = price.map(|price| price.cost(&record.usage));
        let run = record
            .identity
            .project_id
            .zip(record.identity.run_id.clone());
        self.log.add(record, cost);
        let ((project_id, run_id), cost) = run.zip(cost.filter(|&cost| cost > Money::ZERO))?;
        let charge = Charge {
            control: self.control.clone(),
            project_id,
            run_id,
            cost,
        };
        Some(Box::pin(async {
            if !charge.is_stored().await {
                tokio::spawn(charge.retry());
            }
        }))
    }
}

struct Charge {
    control: Control,
    project_id: u32,
    run_id: String,
    cost: Money,
}

impl Charge {
    async fn is_stored(&self) -> bool {
        let stored = self
            .control
            .add_gateway_spend(self.project_id, &self.run_id, self.cost);
        stored.await.is_ok()
    }

    async fn retry(self) {
        for seconds in RETRY_AFTER_SECONDS {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            if self.is_stored().await {
                return;
            }
        }
        tracing::error!(run = self.run_id, cost = %self.cost, "a cost is missing from its run's total");
    }
}

fn denial(error: Error) -> Denial {
    match error.status() {
        StatusCode::UNAUTHORIZED => Denial::unauthenticated(),
        status => Denial::new(status, error.refusal().clone()),
    }
}
