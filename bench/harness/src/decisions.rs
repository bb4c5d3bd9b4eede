//! The approval workload that every policy engine is given: `inputs/decisions.json`.

use std::hint::black_box;

use serde::Deserialize;

use crate::{Side, best_ns};

/// The name of the row.
pub const ROW: &str = "Approval decision, Rust";

/// 400 tools, the policy for them, and a mix of requests.
#[derive(Deserialize)]
pub struct Workload {
    /// The policy in our format. Peers read `tiers.*.approval` from it.
    pub policy: serde_json::Value,
    /// The tools.
    pub tools: Vec<Tool>,
    /// For each request, the position of its tool and the tier.
    pub requests: Vec<(usize, String)>,
}

/// One tool, with the facts that a general engine must be told.
#[derive(Deserialize)]
pub struct Tool {
    /// Its toolkit type.
    pub toolkit: String,
    /// Its name.
    pub name: String,
    /// Its category.
    pub category: String,
    /// Whether it needs approval at every tier.
    pub sensitive: bool,
}

impl Workload {
    /// Reads the workload.
    pub fn load() -> serde_json::Result<Self> {
        serde_json::from_str(include_str!("../../inputs/decisions.json"))
    }

    /// Each request as its tool and tier.
    pub fn requests(&self) -> impl Iterator<Item = (&Tool, &str)> {
        self.requests
            .iter()
            .map(|(tool, tier)| (&self.tools[*tool], tier.as_str()))
    }
}

/// Reports the mean time of `needs_approval` over `requests`, which each engine builds beforehand.
pub fn measure<R>(side: Side, requests: &[R], mut needs_approval: impl FnMut(&R) -> bool) {
    let answers: Vec<bool> = requests.iter().map(&mut needs_approval).collect();
    let all = best_ns(|| {
        requests
            .iter()
            .filter(|&request| needs_approval(black_box(request)))
            .count()
    });
    side.answer(answers)
        .report(all / requests.len() as f64, "ns");
}
