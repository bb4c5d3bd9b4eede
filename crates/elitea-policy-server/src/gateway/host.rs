//! The control service as the host of the gateway.

use std::time::Duration;

use axum::http::StatusCode;
use elitea_policy::prices::Usage;
use elitea_policy::scope::CallingAgent;
use elitea_policy::{Money, Policy};
use elitea_policy_control::{Control, Error, ModelCaller};
use elitea_policy_gateway::{CallRecord, Denial, Host, Identity, Permit};
use futures_util::future::BoxFuture;

use super::evidence::Log;
use super::line::{Line, Run, Ticket};

/// The seconds between attempts to store a cost while the database is away.
const RETRY_AFTER_SECONDS: [u64; 7] = [1, 2, 4, 8, 15, 30, 60];

pub(super) struct ControlHost {
    pub(super) control: Control,
    pub(super) log: Log,
    pub(super) line: Line,
}

struct Admitted {
    control: Control,
    caller: ModelCaller,
    _ticket: Option<Ticket>,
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
        most: Usage,
    ) -> BoxFuture<'a, Result<Option<Box<dyn Permit>>, Denial>> {
        Box::pin(async move {
            let caller = ModelCaller {
                project_id: identity.project_id,
                user_id: identity.user_id.unwrap_or_default(),
                agent_id: identity.agent_id(),
                run_id: identity.run_id.clone(),
            };
            let most = payable(identity, self.cost(model, &most));
            let ticket = most.map(|(run, most)| self.line.join(run, most));
            loop {
                // Read before the run's total, so that a call which settles meanwhile is in one of them.
                let ahead = ticket.as_ref().map_or(Money::ZERO, Ticket::ahead);
                let admitting = self
                    .control
                    .admit_model_call(&caller, model.unwrap_or_default());
                let left = admitting.await.map_err(denial)?;
                match (left.map(|left| left.max(Money::from_nanos(1))), &ticket) {
                    (Some(left), Some(ticket)) if ahead >= left => {
                        ticket.until_less_is_ahead(left).await;
                    }
                    _ => break,
                }
            }
            let permit: Box<dyn Permit> = Box::new(Admitted {
                control: self.control.clone(),
                caller,
                _ticket: ticket,
            });
            Ok(Some(permit))
        })
    }

    fn record(&self, record: CallRecord) -> Option<BoxFuture<'static, ()>> {
        let cost = self.cost(record.model.as_deref(), &record.usage);
        let due = payable(&record.identity, cost);
        self.log.add(record, cost);
        let ((project_id, run_id), cost) = due?;
        let charge = Charge {
            control: self.control.clone(),
            project_id,
            run_id,
            cost,
        };
        let line = self.line.clone();
        Some(Box::pin(async move {
            if !charge.is_stored().await {
                let ticket = line.join((project_id, charge.run_id.clone()), cost);
                tokio::spawn(charge.retry(ticket));
            }
        }))
    }
}

impl ControlHost {
    fn cost(&self, model: Option<&str>, usage: &Usage) -> Option<Money> {
        Some(self.control.policy().model_price(model?)?.cost(usage))
    }
}

impl Permit for Admitted {
    fn revoked(&self) -> BoxFuture<'static, Denial> {
        let (control, caller) = (self.control.clone(), self.caller.clone());
        Box::pin(async move { denial(control.model_call_suspended(&caller).await) })
    }
}

/// The run that pays a cost, if there is one of each.
fn payable(identity: &Identity, cost: Option<Money>) -> Option<(Run, Money)> {
    let cost = cost.filter(|&cost| cost > Money::ZERO)?;
    Some(((identity.project_id?, identity.run_id.clone()?), cost))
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

    /// The ticket holds the cost against the cap, and a shutdown waits for it.
    async fn retry(self, _ticket: Ticket) {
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
