//! What the approval decision allocates. Counting slows the allocator, so nothing is timed here.

use std::error::Error;
use std::hint::black_box;

use elitea_policy::Policy;
use elitea_policy::approval::Call;
use harness::decisions::Workload;

fn main() -> Result<(), Box<dyn Error>> {
    let workload = Workload::load()?;
    let policy = Policy::from_yaml(&workload.policy.to_string())?;
    let mut calls = Vec::new();
    for (tool, tier) in workload.requests() {
        calls.push(Call::new(&tool.toolkit, &tool.name, tier.parse()?));
    }
    let decide_all = || {
        calls
            .iter()
            .for_each(|call| drop(black_box(policy.decide(call))))
    };
    // The first decision of a process reads the built-in contract.
    decide_all();
    let count = allocation_counter::measure(decide_all).count_total;
    let row = format!(
        "Approval decision, Rust: allocations in {} decisions",
        calls.len()
    );
    harness::ours(&row)
        .target("<=0")
        .report(count as f64, "allocations");
    Ok(())
}
