//! Prometheus metrics. No series names a project or an agent.

use std::sync::{Mutex, PoisonError};

use elitea_policy::breaker::Rule;
use elitea_policy::caps::Cap;
use elitea_policy::suspension::{Scope, Source};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use crate::Control;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Metrics {
    suspensions_active: Family<Labels<2>, Gauge>,
    trips: Family<Labels<1>, Counter>,
    caps_reached: Family<Labels<1>, Counter>,
    pub(crate) storms: Counter,
    pub(crate) pass_failures: Counter,
    pub(crate) self_test_success: Gauge,
    pub(crate) notification_failures: Counter,
    registry: Mutex<Registry>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(format!("elitea_{name}"), help, metric.clone());
            metric
        }
        let mut registry = Registry::default();
        let to = &mut registry;
        let metrics = Self {
            suspensions_active: add(to, "safety_suspensions_active", "Active suspensions"),
            trips: add(to, "breaker_trips", "Agents that the breaker stopped"),
            caps_reached: add(to, "runtime_run_caps_reached", "Runs that a cap stopped"),
            storms: add(to, "breaker_storms", "Passes that hit the storm limit"),
            pass_failures: add(to, "breaker_pass_failures", "Breaker passes that failed"),
            self_test_success: add(
                to,
                "kill_switch_selftest_last_success_timestamp",
                "When the self-test last passed, in Unix seconds",
            ),
            notification_failures: add(to, "notification_failures", "Webhook calls that failed"),
            registry: Mutex::new(registry),
        };
        // `increase()` cannot see the first event of a series that did not start at zero.
        Rule::ALL.iter().for_each(|&rule| drop(metrics.trips(rule)));
        Cap::ALL
            .iter()
            .for_each(|&cap| drop(metrics.caps_reached(cap)));
        metrics
    }

    pub(crate) fn trips(&self, rule: Rule) -> Counter {
        self.trips.get_or_create_owned(&[("rule", rule.as_str())])
    }

    pub(crate) fn caps_reached(&self, cap: Cap) -> Counter {
        self.caps_reached
            .get_or_create_owned(&[("cap", cap.as_str())])
    }
}

impl Control {
    /// Gives access to the registry, to add other metrics to this replica's page.
    pub fn with_registry<T>(&self, work: impl FnOnce(&mut Registry) -> T) -> T {
        work(
            &mut self
                .metrics
                .registry
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }

    /// This replica's metrics, in the OpenMetrics text format.
    pub fn metrics_text(&self) -> String {
        let active = self.replica.suspensions().unwrap_or_default();
        for scope in Scope::ALL {
            for source in Source::ALL {
                let these = active
                    .iter()
                    .filter(|one| (one.target.scope, one.source) == (scope, source));
                let labels = [("scope", scope.as_str()), ("source", source.as_str())];
                self.metrics
                    .suspensions_active
                    .get_or_create(&labels)
                    .set(these.count() as i64);
            }
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self.with_registry(|all| prometheus_client::encoding::text::encode(&mut text, all));
        text
    }
}
