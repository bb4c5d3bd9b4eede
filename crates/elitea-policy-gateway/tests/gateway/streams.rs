//! However texts are cut and interleaved, a client that joins the deltas gets each one masked whole.

use elitea_policy::guardrail::mask_secrets;
use elitea_policy_gateway::Identity;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::Scene;

const POLICY: &str = "version: 1
guardrails: [{name: g, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}]";

struct Format {
    route: &'static str,
    delta: fn(usize, &str) -> Value,
    /// JSON pointers to the index and the text of a delta.
    fields: [&'static str; 2],
    last: &'static str,
}

const FORMATS: [Format; 3] = [
    Format {
        route: "chat/completions",
        delta: |index, text| json!({"choices": [{"index": index, "delta": {"content": text}}]}),
        fields: ["/choices/0/index", "/choices/0/delta/content"],
        last: "[DONE]",
    },
    Format {
        route: "responses",
        delta: |index, text| json!({"type": "response.output_text.delta", "content_index": index, "delta": text}),
        fields: ["/content_index", "/delta"],
        last: r#"{"type":"response.completed"}"#,
    },
    Format {
        route: "messages",
        delta: |index, text| json!({"type": "content_block_delta", "index": index, "delta": {"type": "text_delta", "text": text}}),
        fields: ["/index", "/delta/text"],
        last: r#"{"type":"message_stop"}"#,
    },
];

#[test]
fn joined_deltas_equal_the_masked_whole() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let scene = runtime.block_on(Scene::new(POLICY, Identity::default()));
    let (key, token) = (
        ["AKIA", &"FAKE".repeat(4)].concat(),
        ["ghp_", &"FAKE".repeat(9)].concat(),
    );
    let word = prop_oneof![
        Just(key),
        Just(token),
        "AKIA|pwd=|[ \"\\\\\n雪🦊]{1,3}|[a-z0-9-]{1,9}"
    ];
    let text = prop::collection::vec(word, 0..9).prop_map(|words| words.concat());
    let cuts = prop::collection::vec((0..3usize, 1..14usize), 0..40);
    let config = Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let cases = (0..FORMATS.len(), prop::collection::vec(text, 3), cuts);
    let outcome = TestRunner::new(config).run(&cases, |(format, texts, cuts)| {
        let Format {
            route,
            delta,
            fields,
            last,
        } = FORMATS[format];
        let mut unsent: Vec<_> = texts.iter().map(|text| text.chars()).collect();
        let mut events = String::new();
        for (index, length) in cuts
            .into_iter()
            .chain((0..3).map(|index| (index, usize::MAX)))
        {
            let piece: String = unsent[index].by_ref().take(length).collect();
            events += &format!("data: {}\n\n", delta(index, &piece));
        }
        let (_, body) = runtime.block_on(scene.stream(route, format!("{events}data: {last}\n\n")));
        let mut joined = vec![String::new(); 3];
        for data in body
            .lines()
            .filter_map(|line| line.strip_prefix("data: "))
            .filter(|data| *data != last)
        {
            let event: Value = serde_json::from_str(data).unwrap();
            let [index, text] = fields.map(|field| event.pointer(field).unwrap());
            joined[index.as_u64().unwrap() as usize] += text.as_str().unwrap();
        }
        let expected: Vec<_> = texts.iter().map(|text| mask_secrets(text)).collect();
        prop_assert_eq!(joined, expected);
        Ok(())
    });
    outcome.unwrap();
}
