//! The agent circuit breaker: rules that stop an agent which keeps failing or overspends.
//!
//! ```
//! use elitea_policy::breaker::{Activity, Override, Rule, judge};
//! use elitea_policy::{Policy, Tier};
//!
//! let limits = Policy::default().breaker_limits(Tier::High, &Override::default());
//! let latest_runs_failed = [vec![true; 11], vec![false; 9]].concat();
//! let trip = judge(&limits, &Activity { latest_runs_failed, ..Activity::default() });
//! assert_eq!(trip.map(|trip| (trip.rule, trip.observed)), Some((Rule::ErrorRate, 55.into())));
//! ```

mod judge;
mod limits;
mod period;
mod trip;

pub use judge::{Activity, Streak, ToolCall, is_storm, judge, longest_streak};
pub use limits::{Limits, Override, OverrideError, Settings, TierLimits};
pub use period::Period;
pub use trip::{Rule, Trip, Unit};

use crate::{Policy, Tier};

impl Policy {
    /// The breaker's limits for an agent of this tier with this override.
    pub fn breaker_limits(&self, tier: Tier, own: &Override) -> Limits {
        let file = self.file();
        let of_tier = &file.tiers.get(tier).circuit_breaker;
        Limits::new(&file.circuit_breaker, tier, of_tier).tightened(own)
    }

    /// As [`judge`], unless this policy turns the breaker off.
    pub fn judge_agent(&self, limits: &Limits, activity: &Activity) -> Option<Trip> {
        judge(limits, activity).filter(|_| self.file().circuit_breaker.enabled)
    }
}
