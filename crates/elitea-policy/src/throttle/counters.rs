//! The counters of one process.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Ceiling, Counter, Minute, RateLimited, Unit};
use crate::Timestamp;

/// The counts of the current minute. Earlier minutes are forgotten.
#[derive(Debug, Clone, Default)]
pub struct Counters {
    minute: Minute,
    counts: HashMap<Counter, u64>,
}

/// The receipt for an admitted call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Admission {
    /// The minute in which the call was counted.
    pub minute: Minute,
    /// The ceilings that it passed.
    pub ceilings: Vec<Ceiling>,
}

impl Admission {
    /// The counters of the call that count `unit`.
    pub fn counters(&self, unit: Unit) -> impl Iterator<Item = &Counter> {
        let counters = self.ceilings.iter().map(|ceiling| &ceiling.counter);
        counters.filter(move |counter| counter.unit == unit)
    }
}

impl Counters {
    /// Counts a call under all of its ceilings, or under none.
    pub fn admit(
        &mut self,
        ceilings: Vec<Ceiling>,
        now: Timestamp,
    ) -> Result<Admission, RateLimited> {
        self.advance(now);
        for ceiling in &ceilings {
            let used = self.counts.get(&ceiling.counter).copied();
            ceiling.check(used.unwrap_or(0), now)?;
        }
        let minute = self.minute;
        let admission = Admission { minute, ceilings };
        self.add(&admission, Unit::Requests, 1);
        Ok(admission)
    }

    /// Uncounts a call that was never made. Once its minute is over, there is nothing to return.
    pub fn give_back(&mut self, admission: Admission) {
        if admission.minute != self.minute {
            return;
        }
        for counter in admission.counters(Unit::Requests) {
            if let Some(count) = self.counts.get_mut(counter) {
                *count = count.saturating_sub(1);
            }
        }
    }

    /// Counts the tokens of a call in the minute in which it ended.
    pub fn record_tokens(&mut self, admission: &Admission, tokens: u64, now: Timestamp) {
        self.advance(now);
        self.add(admission, Unit::Tokens, tokens);
    }

    fn add(&mut self, admission: &Admission, unit: Unit, amount: u64) {
        for counter in admission.counters(unit) {
            let count = self.counts.entry(counter.clone()).or_default();
            *count = count.saturating_add(amount);
        }
    }

    fn advance(&mut self, now: Timestamp) {
        let minute = Minute::of(now);
        // A caller that read the clock just before the minute turned must not reset the new one.
        let straggler = minute.0 + 1 == self.minute.0;
        if minute != self.minute && !straggler {
            self.minute = minute;
            self.counts.clear();
        }
    }
}
