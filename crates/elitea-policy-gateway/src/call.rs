//! One call, from its arrival to its record. However it ends, it is counted exactly once.

use std::sync::Arc;
use std::time::Instant;

use elitea_policy::guardrail::Stage;
use elitea_policy::scope::Caller;
use elitea_policy::throttle::Admission;
use elitea_policy::{Policy, Timestamp};
use futures_util::future::BoxFuture;
use hyper::StatusCode;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::gateway::State;
use crate::inspector::Inspector;
use crate::room::{CALL_BYTES, NoRoom, Share};
use crate::route::Route;
use crate::usage::Tally;
use crate::{CallRecord, Denial, Identity, Permit};

/// The status that proxies log for a caller who left.
const CALLER_LEFT: u16 = 499;
const KEY_MARKER: &str = "[REDACTED:provider-key]";

pub(crate) struct Call {
    pub(crate) state: Arc<State>,
    pub(crate) policy: Policy,
    pub(crate) route: Route,
    pub(crate) identity: Identity,
    pub(crate) provider: Option<String>,
    /// The gateway's key for the provider, which an error may quote.
    pub(crate) provider_key: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) permit: Option<Box<dyn Permit>>,
    pub(crate) admission: Option<Admission>,
    pub(crate) inspector: Inspector,
    /// It exists while the provider may charge for the call.
    pub(crate) tally: Option<Tally>,
    /// The gateway asked for the usage chunk, and the caller did not.
    pub(crate) hides_usage: bool,
    pub(crate) has_strict_tools: bool,
    share: Share,
    occurred_at: Timestamp,
    started: Instant,
    error_code: Option<String>,
    is_recorded: bool,
}

impl Call {
    pub(crate) fn begin(state: Arc<State>, route: Route, identity: Identity) -> Self {
        let policy = state.host.policy();
        Self {
            inspector: Inspector::new(state.clone(), policy.clone()),
            state,
            policy,
            route,
            identity,
            provider: None,
            provider_key: None,
            model: None,
            permit: None,
            admission: None,
            tally: None,
            hides_usage: false,
            has_strict_tools: false,
            share: Share::default(),
            occurred_at: Timestamp::now(),
            started: Instant::now(),
            error_code: None,
            is_recorded: false,
        }
    }

    pub(crate) fn caller(&self) -> Caller<'_> {
        Caller {
            project_id: self.identity.project_id,
            provider: self.provider.as_deref(),
            model: self.model.as_deref(),
            agent: self.identity.agent,
            user_id: self.identity.user_id,
        }
    }

    /// From here on, the inspector applies the guardrails of `stage`.
    pub(crate) fn enter(&mut self, stage: Stage) {
        let embeds = stage == Stage::Input && self.route == Route::Embeddings;
        let guardrail = if embeds {
            self.policy.embeddings_guardrail(&self.caller())
        } else {
            self.policy.guardrail(stage, &self.caller())
        };
        self.inspector.enter(stage, guardrail);
    }

    /// Takes room for the call itself, and for the bytes that its stream holds.
    pub(crate) fn occupy(&mut self, held: usize) -> Result<(), NoRoom> {
        self.state.room.resize(&mut self.share, CALL_BYTES + held)
    }

    pub(crate) fn revoked(&self) -> BoxFuture<'static, Denial> {
        match &self.permit {
            Some(permit) => permit.revoked(),
            None => Box::pin(std::future::pending()),
        }
    }

    pub(crate) fn without_provider_key(&self, error: &str) -> String {
        match &self.provider_key {
            Some(key) => error.replace(key, KEY_MARKER),
            None => error.to_owned(),
        }
    }

    pub(crate) fn refused(&mut self, denial: &Denial) {
        self.error_code = Some(denial.code().to_owned());
    }

    /// Records the call, and waits until its tokens and cost count.
    pub(crate) async fn settle(&mut self, status: StatusCode) {
        if let Some(counting) = self.record(status.as_u16()) {
            counting.await.ok();
        }
    }

    /// The counting is a task of its own, so a caller cannot avoid it by leaving.
    fn record(&mut self, status: u16) -> Option<JoinHandle<()>> {
        if std::mem::replace(&mut self.is_recorded, true) {
            return None;
        }
        let (usage, usage_estimated) = self.tally.as_ref().map_or_default(Tally::total);
        let record = CallRecord {
            occurred_at: self.occurred_at,
            route: self.route.path(),
            identity: std::mem::take(&mut self.identity),
            provider: self.provider.take(),
            model: self.model.take(),
            status,
            error_code: self.error_code.take(),
            usage,
            usage_estimated,
            duration: self.started.elapsed(),
            verdicts: self.inspector.take_verdicts(),
        };
        self.state.metrics.count(&record);
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        let limiter = &self.state.limiter;
        let admission = self.admission.take();
        let sharing =
            admission.and_then(|call| limiter.record_tokens(call, tokens, Timestamp::now()));
        let charging = self.state.host.record(record);
        let permit = self.permit.take();
        if sharing.is_none() && charging.is_none() {
            return None;
        }
        Some(Handle::try_current().ok()?.spawn(async {
            if let Some(charging) = charging {
                charging.await;
            }
            drop(permit);
            if let Some(sharing) = sharing {
                sharing.await;
            }
        }))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.record(CALLER_LEFT);
    }
}
