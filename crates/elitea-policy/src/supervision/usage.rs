//! What a run has used, as its worker and the gateway report it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Money;
use crate::caps::Used;

/// A worker's running totals. Sending them again changes nothing.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "UsageReport")]
pub struct Usage {
    /// Everything that the worker has counted.
    pub used: Used,
    /// The part of `used.spend` that did not pass the gateway, such as metered tools.
    pub spend_outside_gateway: Money,
}

/// A run's spend as two witnesses report it. Both see the model calls that pass the gateway.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spend {
    /// Everything that the worker counted.
    pub worker: Money,
    /// The part of that which did not pass the gateway, such as metered tools.
    pub outside_gateway: Money,
    /// What the gateway counted.
    pub gateway: Money,
}

impl Spend {
    /// The total, in which a call counts once whether one witness reports it or both.
    pub fn total(&self) -> Money {
        self.worker
            .max(self.gateway.saturating_add(self.outside_gateway))
    }

    /// Takes a worker's running totals. A repeated or late report changes nothing.
    pub fn report(&mut self, worker: Money, outside_gateway: Money) {
        self.worker = self.worker.max(worker);
        self.outside_gateway = self.outside_gateway.max(outside_gateway);
    }
}
