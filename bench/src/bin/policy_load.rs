//! Loading a policy: parsing, checking and compiling it.

use std::error::Error;
use std::hint::black_box;

use elitea_policy::Policy;
use harness::decisions::Workload;
use harness::{growth, ours};

/// A toolkit of ten tools and a rule with an `unless`, `count` times.
fn with_toolkits(count: usize) -> String {
    let mut toolkits = String::from("version: 1\ntoolkits:\n");
    let mut rules = String::from("rules:\n");
    for kit in 0..count {
        toolkits += &format!("  kit{kit}:\n    type: mcp\n    tools:\n");
        toolkits.extend((0..10).map(|tool| format!("      pay{tool}: payment\n")));
        rules += &format!(
            "  - name: rule{kit}\n    match: {{toolkit: kit{kit}, tool: pay0}}\n    effect: deny\n    \
             unless: {{required: [amount], properties: {{amount: {{type: number, maximum: {kit}}}}}}}\n"
        );
    }
    toolkits + &rules
}

fn main() -> Result<(), Box<dyn Error>> {
    let secrets = |stage| {
        format!(
            "{{name: {stage}, guardrail: {{stage: {stage}, detectors: [{{type: secrets, action: mask}}]}}}}"
        )
    };
    for (size, text) in [
        ("50 sensitive tools", Workload::load()?.policy.to_string()),
        (
            "secrets masked both ways",
            format!(
                "version: 1\nguardrails: [{}, {}]",
                secrets("input"),
                secrets("output")
            ),
        ),
        ("1,000 own tools and 100 rules", with_toolkits(100)),
    ] {
        Policy::from_yaml(&text)?;
        ours(&format!("Policy load, {size}")).time(|| Policy::from_yaml(black_box(&text)));
    }
    growth("Policy load", 20, with_toolkits, |text| {
        Policy::from_yaml(text)
    });
    Ok(())
}
