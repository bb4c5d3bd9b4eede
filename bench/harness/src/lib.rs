//! Timing and reporting for the Rust benchmarks.

pub mod decisions;
pub mod secrets;
pub mod text;
pub mod tickets;

use std::fmt::Debug;
use std::hint::black_box;
use std::time::{Duration, Instant};

const SHORTEST_BATCH: Duration = Duration::from_millis(1);
const TIME_PER_MEASUREMENT: Duration = Duration::from_millis(400);
const FEWEST_BATCHES: usize = 5;

/// One side of one row of the table.
#[must_use]
pub struct Side {
    row: String,
    side: String,
    target: String,
    answer: String,
}

/// Our side of `row`.
pub fn ours(row: &str) -> Side {
    peer(row, "ours")
}

/// The side of `row` that the peer `name` takes.
pub fn peer(row: &str, name: &str) -> Side {
    Side {
        row: row.to_owned(),
        side: name.to_owned(),
        target: String::new(),
        answer: String::new(),
    }
}

impl Side {
    /// For a peer, the least ratio, such as `25x`. For us, a bound such as `<=30`.
    pub fn target(mut self, target: &str) -> Self {
        self.target = target.to_owned();
        self
    }

    /// What this side computed. The run fails unless all sides that give one agree.
    pub fn answer(mut self, answer: impl Debug) -> Self {
        self.answer = format!("{answer:?}");
        self
    }

    /// Reports the time of one call of `work`.
    pub fn time<T>(self, work: impl FnMut() -> T) {
        self.report(best_ns(work), "ns");
    }

    /// Reports any figure. More is better only for a unit that ends in `/s`.
    pub fn report(self, value: f64, unit: &str) {
        let Self {
            row,
            side,
            target,
            answer,
        } = self;
        println!("row\t{row}\t{side}\t{value}\t{unit}\t{target}\t{answer}");
    }
}

/// Nanoseconds for one call of `work`, in the batch of calls that was least disturbed.
pub fn best_ns<T>(mut work: impl FnMut() -> T) -> f64 {
    let mut batch = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box(work())));
        start.elapsed()
    };
    batch(1);
    let mut calls = 1;
    while batch(calls) < SHORTEST_BATCH {
        calls *= 2;
    }
    let start = Instant::now();
    let batches =
        (0..).take_while(|&done| done < FEWEST_BATCHES || start.elapsed() < TIME_PER_MEASUREMENT);
    let best = batches.map(|_| batch(calls)).min().unwrap_or_default();
    best.as_nanos() as f64 / f64::from(calls)
}
