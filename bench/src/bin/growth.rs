//! Time and peak heap at ten times the size, on ordinary input and on the worst that we know.

use std::error::Error;
use std::hint::black_box;

use bench::{entry, runs, stream, with_toolkits};
use elitea_policy::Policy;
use elitea_policy::arguments::argument_digest;
use elitea_policy::contract::OutputContract;
use elitea_policy::grounding::grounding;
use elitea_policy::guardrail::{
    Guardrail, mask_secrets, mask_secrets_in_arguments, secrets_masker,
};
use elitea_policy::tools::ToolRef;
use elitea_policy::untrusted::envelope;
use harness::text::{cited_answer, prose_with_code, repeated, sentences};
use harness::{best_ns, ours, tickets};
use serde_json::{Value, json};

type Outcome = Result<(), Box<dyn Error>>;

/// Reports what `work` needs for `input(10 * size)`, as a multiple of that for `input(size)`.
fn growth<I, T>(row: &str, size: usize, input: impl Fn(usize) -> I, work: impl Fn(&I) -> T) {
    let inputs = [size, 10 * size].map(input);
    let mut sizes = inputs.each_ref().map(|input| {
        // The first call fills caches, which are no part of one call's memory.
        drop(work(input));
        let heap = allocation_counter::measure(|| drop(work(input))).bytes_max;
        (f64::INFINITY, heap.max(1) as f64)
    });
    // The sizes take turns, so that a slow spell of the host does not fall on one alone.
    for _ in 0..3 {
        for ((time, _), input) in sizes.iter_mut().zip(&inputs) {
            *time = time.min(best_ns(|| work(black_box(input))));
        }
    }
    let [small, large] = sizes;
    // Linear work lands on either side of 10, as the larger input leaves a cache.
    ours(&format!("{row}: tenfold input"))
        .target("<=12")
        .report(large.0 / small.0, "times");
    ours(&format!("{row}: tenfold input, memory")).report(large.1 / small.1, "times");
}

fn main() -> Outcome {
    json_texts()?;
    prose();
    guardrails()?;
    policies_and_runs()
}

fn json_texts() -> Outcome {
    let list = json!({"type": "array", "items": tickets::SCHEMA.parse::<Value>()?});
    let schema = json!({"anyOf": [list, {"type": "null"}]});
    let contract = OutputContract::new(&json!({"type": "json_schema", "schema": schema}))?;
    let validate = |answer: &String| contract.validate(answer);
    growth("JSON Schema answer", 100_000, tickets::many, validate);
    let all_wrong = |bytes| tickets::many(bytes).replace("priority", "urgency");
    growth(
        "JSON Schema answer, every item wrong",
        100_000,
        all_wrong,
        validate,
    );
    growth("Argument digest", 100_000, tickets::many, |text| {
        argument_digest(text)
    });
    growth("Mask tool arguments", 100_000, tickets::many, |text| {
        mask_secrets_in_arguments(text).len()
    });
    Ok(())
}

fn prose() {
    let (policy, tool) = (
        Policy::default(),
        ToolRef::new("github", "comment_on_issue"),
    );
    let comment = |text: String| json!({"comment": text}).to_string();
    let disclose = |arguments: &String| policy.disclose(tool, arguments, "r1", None).map(drop);
    let code = |bytes| comment(prose_with_code(bytes));
    growth("Disclosure, with code", 400_000, code, disclose);
    let open_tags = |bytes| comment(repeated("<details><b style=x></i>", bytes));
    growth("Disclosure, open tags", 400_000, open_tags, disclose);

    let near_misses = |bytes| repeated("< / untruste", bytes);
    growth("Envelope, near misses", 100_000, near_misses, |text| {
        envelope("t", text)
    });

    let count = |text: &String| grounding(text, 4);
    growth("Grounding", 20_000, cited_answer, count);
    let brackets = |bytes| repeated(". [1, ", bytes);
    growth("Grounding, open brackets", 20_000, brackets, count);
    let emphasis = |bytes| repeated("*a ", bytes / 2) + &repeated(" a*", bytes / 2);
    growth("Grounding, nested emphasis", 20_000, emphasis, count);
}

fn guardrails() -> Outcome {
    let in_bytes = |text: &String| stream(secrets_masker(), text, 1);
    growth(
        "Stream prose",
        20_000,
        |bytes| sentences(bytes, &[". "]),
        in_bytes,
    );
    growth(
        "Stream an undecided token",
        6000,
        |bytes| repeated("eyJ", bytes),
        in_bytes,
    );

    let mask = |text: &String| mask_secrets(text).len();
    let near_misses = |bytes| {
        ["eyJ-", "://", "ab://a:", "pwd=$", "-----BEGIN"]
            .map(|unit| repeated(unit, bytes / 5))
            .join(" ")
    };
    growth("Mask secrets, near misses", 100_000, near_misses, mask);
    let secrets = |bytes| repeated("pwd=FAKE-0000 ", bytes);
    growth("Mask secrets, nothing else", 10_000, secrets, mask);

    for pattern in ["a.*b|c", ".{0,200}x"] {
        let detector = json!({"type": "regex", "action": "flag", "patterns": [pattern]});
        let guardrail = Guardrail::new(serde_json::from_value(entry(&detector))?)?;
        let row = format!("Find the pattern {}", pattern.replace('|', " or "));
        let input = |bytes| "x".to_owned() + &repeated("ac ", bytes);
        growth(&row, 50_000, input, |text| guardrail.check(text).blocked);
    }
    Ok(())
}

fn policies_and_runs() -> Outcome {
    growth("Policy load", 20, with_toolkits, |text| {
        Policy::from_yaml(text)
    });
    let (policy, reply) = (Policy::from_yaml(runs::POLICY)?, runs::text(500));
    growth("Run: a model call", 200, runs::conversation, |messages| {
        runs::model_step(&mut runs::start(&policy)?, messages, &reply)
    });
    growth(
        "Run: approvals in one run",
        10,
        |count| count,
        |&count| runs::with_approvals(&policy, count),
    );
    Ok(())
}
