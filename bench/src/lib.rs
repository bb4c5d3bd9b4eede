//! Work that is both timed and tried at ten times its size.

pub mod runs;

use elitea_policy::guardrail::Guardrail;
use serde_json::{Value, json};

/// A toolkit of ten tools and a rule with an `unless`, `count` times.
pub fn with_toolkits(count: usize) -> String {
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

/// A guardrail entry with this one detector.
pub fn entry(detector: &Value) -> Value {
    json!({"name": "bench", "guardrail": {"stage": "output", "detectors": [detector]}})
}

/// Streams ASCII text that has no match, and gives the mean number of bytes held back.
pub fn stream(guardrail: &Guardrail, text: &str, chunk_bytes: usize) -> f64 {
    let (mut stream, mut released, mut held) = (guardrail.stream(), String::new(), 0);
    let ends = (chunk_bytes..text.len()).step_by(chunk_bytes);
    for end in ends.clone() {
        stream.feed(&text[end - chunk_bytes..end]);
        stream.release(&mut released).expect("nothing blocks");
        held += end - released.len();
    }
    held as f64 / ends.len() as f64
}
