//! Loading a policy: parsing, checking and compiling it.

use std::error::Error;
use std::hint::black_box;

use bench::with_toolkits;
use elitea_policy::Policy;
use harness::decisions::Workload;
use harness::ours;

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
    Ok(())
}
