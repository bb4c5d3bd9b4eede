//! Prometheus metrics. No series has a project, user or model label.

use elitea_policy::guardrail::Outcome;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use crate::CallRecord;
use crate::limiter::Limiter;

type Labelled<Labels> = Family<Labels, Counter>;

#[derive(Debug, Default)]
pub(crate) struct Metrics {
    requests: Labelled<RequestLabels>,
    verdicts: Labelled<[(&'static str, &'static str); 2]>,
    input_tokens: Counter,
    output_tokens: Counter,
    pub(crate) agent_unresolved: Counter,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, prometheus_client::encoding::EncodeLabelSet)]
struct RequestLabels {
    route: &'static str,
    status: u16,
}

impl Metrics {
    pub(crate) fn count(&self, record: &CallRecord) {
        let (route, status) = (record.route, record.status);
        self.requests
            .get_or_create(&RequestLabels { route, status })
            .inc();
        self.input_tokens.inc_by(record.usage.input_tokens);
        self.output_tokens.inc_by(record.usage.output_tokens);
        for verdict in record
            .verdicts
            .iter()
            .filter(|verdict| verdict.outcome != Outcome::Pass)
        {
            let labels = [
                ("stage", verdict.stage.as_str()),
                ("outcome", verdict.outcome.as_str()),
            ];
            self.verdicts.get_or_create(&labels).inc();
            if verdict.detector == "agent_scope" {
                self.agent_unresolved.inc();
            }
        }
    }

    pub(crate) fn register(&self, limiter: &Limiter, registry: &mut Registry) {
        let registry = registry.sub_registry_with_prefix("gateway");
        registry.register(
            "requests",
            "Calls by route and status",
            self.requests.clone(),
        );
        registry.register(
            "guardrail_verdicts",
            "Verdicts other than pass",
            self.verdicts.clone(),
        );
        for (name, help, counter) in [
            (
                "input_tokens",
                "Input tokens, estimates included",
                &self.input_tokens,
            ),
            (
                "output_tokens",
                "Output tokens, estimates included",
                &self.output_tokens,
            ),
            (
                "guardrail_agent_unresolved",
                "Agent entries that met an unknown agent",
                &self.agent_unresolved,
            ),
            (
                "rate_limiter_refused",
                "Calls that a rate limit refused",
                &limiter.refused,
            ),
            (
                "rate_limiter_degraded",
                "Calls admitted without the shared count or their agent",
                &limiter.degraded,
            ),
        ] {
            registry.register(name, help, counter.clone());
        }
    }
}
