//! The calls of each run that are not paid for yet, in the order of their arrival.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use elitea_policy::Money;
use tokio::sync::watch;

/// A run's project and id.
pub(super) type Run = (u32, String);
/// The most that each call could cost, by its run and its number.
type Calls = BTreeMap<(Run, u64), Money>;

#[derive(Clone, Default)]
pub(super) struct Line {
    calls: watch::Sender<Calls>,
    next_number: Arc<AtomicU64>,
}

/// One call's place. It waits only for earlier calls, so no two can wait for each other.
pub(super) struct Ticket {
    calls: watch::Sender<Calls>,
    place: (Run, u64),
}

impl Line {
    pub(super) fn join(&self, run: Run, most: Money) -> Ticket {
        let mut place = (run, 0);
        self.calls.send_if_modified(|calls| {
            place.1 = self.next_number.fetch_add(1, Ordering::Relaxed);
            calls.insert(place.clone(), most);
            // Nobody waits for a later call.
            false
        });
        let calls = self.calls.clone();
        Ticket { calls, place }
    }

    pub(super) async fn until_all_are_paid(&self) {
        self.calls.subscribe().wait_for(Calls::is_empty).await.ok();
    }
}

impl Ticket {
    /// The most that the earlier calls of the run could cost together.
    pub(super) fn ahead(&self) -> Money {
        let total = self.totals(&self.calls.borrow()).last();
        total.unwrap_or(Money::ZERO)
    }

    pub(super) async fn until_less_is_ahead(&self, than: Money) {
        let is_less = |calls: &Calls| self.totals(calls).all(|total| total < than);
        self.calls.subscribe().wait_for(is_less).await.ok();
    }

    /// The running total of the earlier calls.
    fn totals(&self, calls: &Calls) -> impl Iterator<Item = Money> {
        let earlier = calls.range((self.place.0.clone(), 0)..self.place.clone());
        earlier.scan(Money::ZERO, |total, (_, &most)| {
            *total = total.saturating_add(most);
            Some(*total)
        })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.calls.send_modify(|calls| {
            calls.remove(&self.place);
        });
    }
}
