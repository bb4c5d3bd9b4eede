//! Limits of `docs/limits.md` that no test of their own topic tries, each at its edge and past it.

use std::time::Duration;

use elitea_policy::approval::{Call, Effect};
use elitea_policy::guardrail::{Answer, Finding, Piece, PieceKind, Stage, mask_secrets};
use elitea_policy::pipeline::{Pipeline, PipelineSpec, shown};
use elitea_policy::run::{RunOptions, ToolCall};
use elitea_policy::{Money, Policy, Tier, Timestamp, document, sha256_digest};
use serde_json::json;

use crate::support::policy;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// An input entry with one detector.
fn entry(name: &str, settings: &str, detector: &str) -> String {
    format!(
        "guardrails: [{{name: {name}, guardrail: {{stage: input, {settings} \
         detectors: [{{action: flag, {detector}}}]}}}}]"
    )
}

fn loads(sections: &str) -> bool {
    Policy::from_yaml(&format!("version: 1\n{sections}")).is_ok()
}

#[test]
fn each_number_in_a_policy_has_its_range() {
    let breaker = |key: &str| format!("tiers: {{low: {{circuit_breaker: {{{key}: #}}}}}}");
    let guardrail = |key: &str| entry("g", &format!("{key}: #,"), "type: secrets");
    let cap = |key: &str| format!("tiers: {{low: {{run_caps: {{{key}: #}}}}}}");
    let plain = String::from;
    let ranges: [(String, i64, i64); 15] = [
        (cap("max_tool_calls"), 0, 100_000),
        (cap("max_model_turns"), 0, 100_000),
        (cap("max_spend"), 0, 1_000_000),
        (cap("max_records_read"), 0, 1_000_000_000),
        (plain("max_wall_seconds: #"), 60, 604_800),
        (plain("approvals: {unattended_wait_hours: #}"), 1, 720),
        (
            plain("circuit_breaker: {error_rate_window_runs: #}"),
            5,
            200,
        ),
        (plain("circuit_breaker: {storm_limit: #}"), 0, 10_000),
        (breaker("error_rate_percent"), 0, 99),
        (breaker("tool_failure_streak"), 2, 100),
        (breaker("runs_per_hour"), 0, 1_000_000),
        (breaker("spend_per_hour_usd"), 0, 1_000_000),
        (guardrail("timeout_ms"), 50, 30_000),
        (guardrail("stream_window_bytes"), 64, 8192),
        (
            plain("rate_limits: [{name: r, scope: {user_ids: [#]}, rate_limit: {}}]"),
            1,
            i32::MAX.into(),
        ),
    ];
    for (sections, least, most) in ranges {
        let loaded = [least - 1, least, most, most + 1]
            .map(|number| loads(&sections.replace('#', &number.to_string())));
        assert_eq!(loaded, [false, true, true, false], "{sections}");
    }
}

#[test]
fn names_and_lists_in_a_policy_have_a_longest_length() {
    let http = "type: http, url: 'https://c.example.test', auth_secret: '{{secret.#}}'";
    for (sections, most) in [
        (entry("#", "", "type: secrets"), 128),
        (entry("g", "", "type: secrets, name: #"), 64),
        (entry("g", "", http), 128),
    ] {
        let loaded = [most, most + 1].map(|n| loads(&sections.replace('#', &"a".repeat(n))));
        assert_eq!(loaded, [true, false], "{sections}");
    }
    let loaded = [100, 101].map(|most| {
        let ids: Vec<u32> = (1..=most).collect();
        let scope = format!("{{project_ids: [7], agent_ids: {ids:?}}}");
        loads(&format!(
            "rate_limits: [{{name: r, scope: {scope}, rate_limit: {{}}}}]"
        ))
    });
    assert_eq!(loaded, [true, false]);
}

#[test]
fn a_rules_unless_has_the_size_and_depth_of_a_contracts_schema() {
    let sized = |bytes: usize| json!({"const": "t".repeat(bytes - r#"{"const":""}"#.len())});
    let nested = |levels| (1..levels).fold(json!(true), |inner, _| json!({"items": inner}));
    for schemas in [[32 << 10, (32 << 10) + 1].map(sized), [32, 33].map(nested)] {
        let loaded = schemas.map(|unless| {
            loads(&format!(
                "rules: [{{name: r, match: {{}}, effect: deny, unless: {unless}}}]"
            ))
        });
        assert_eq!(loaded, [true, false]);
    }
}

#[test]
fn an_entry_has_up_to_16_detectors() {
    let loaded = [16, 17].map(|count| {
        let detector = |n| json!({"type": "secrets", "action": "flag", "name": format!("d{n}")});
        let guardrail =
            json!({"stage": "input", "detectors": Vec::from_iter((0..count).map(detector))});
        loads(&format!(
            "guardrails: [{{name: g, guardrail: {guardrail}}}]"
        ))
    });
    assert_eq!(loaded, [true, false]);
}

#[test]
fn a_guardrails_pattern_compiles_to_2_mib() {
    let loaded = [607, 608].map(|more| {
        let detector = format!("type: regex, patterns: ['(?s).{{1000}}.{{{more}}}']");
        loads(&entry("g", "", &detector))
    });
    assert_eq!(loaded, [true, false]);
}

#[test]
fn a_name_that_still_has_a_prefix_is_matched_up_to_256_bytes() {
    let matched = [256, 257].map(|bytes| {
        let name = format!("{}___pay", "k".repeat(bytes - "___pay".len()));
        let declared = policy(&format!("toolkits: {{b: {{tools: {{{name}: payment}}}}}}"));
        let called = format!("outer___{name}");
        declared.decide(&Call::new("b", &called, Tier::High)).effect != Effect::Allow
    });
    assert_eq!(matched, [true, false]);
}

#[test]
fn a_finding_shows_200_bytes_of_a_name() {
    let shown = [200, 201].map(|bytes| shown(&"n".repeat(bytes)));
    assert_eq!(shown, ["n".repeat(200), "n".repeat(200) + "..."]);
}

#[test]
fn an_amount_is_at_most_the_largest_count_of_billionths() {
    let largest = "18446744073.709551615".parse::<Money>().unwrap();
    assert_eq!(largest.nanos(), u64::MAX);
    assert!("18446744073.709551616".parse::<Money>().is_err());
}

#[test]
fn aliases_copy_at_most_262144_values_and_8_mib() {
    let copied = |value: &str, times: usize, more: &str| {
        // An anchor counts as one copy of its value.
        let aliases = "*a, ".repeat(times - 1);
        let text = format!("- &a {value}\n- [{aliases}{more}]");
        document::parse(&text).is_ok()
    };
    let of_512_values = format!("[{}]", "x, ".repeat(511));
    for (value, times) in [(of_512_values, 512), ("x".repeat(1 << 16), 128)] {
        assert!(copied(&value, times, ""));
        assert!(!copied(&value, times, "&one x"));
    }
}

#[test]
fn a_run_id_has_128_bytes_and_an_agents_name_256() {
    let refusal = |id: usize, name: usize| {
        let options = RunOptions {
            name: Some("n".repeat(name)),
            ..RunOptions::new("r".repeat(id), Tier::Low)
        };
        let error = Policy::default().start_run(options, NOW).err();
        error.map(|error| error.code().to_owned())
    };
    assert_eq!(refusal(128, 256), None);
    for (id, name) in [(0, 1), (129, 1), (1, 257)] {
        assert_eq!(refusal(id, name).as_deref(), Some("RUN_INVALID"));
    }
}

#[test]
fn a_step_record_holds_a_name_past_256_bytes_as_its_digest() {
    let policy = policy("rules: [{name: none, match: {}, effect: deny}]");
    let recorded = |tool: &str| {
        let options = RunOptions::new("r1", Tier::Low);
        let mut run = policy.start_run(options, NOW).unwrap();
        drop(run.before_tool(&ToolCall::new("c1", "kit", tool, "{}"), NOW));
        run.records()[0].name.clone()
    };
    let (longest, longer) = ("t".repeat(256), "t".repeat(257));
    assert_eq!(recorded(&longest), longest);
    assert_eq!(recorded(&longer), sha256_digest(&longer));
}

#[test]
fn a_verdict_keeps_64_labels_and_counts_every_finding() {
    let policy = policy(&entry("g", "", "type: http, url: 'https://c.example.test'"));
    let guardrail = policy.guardrail(Stage::Input, &Default::default());
    let pieces = [Piece {
        text: "text",
        kind: PieceKind::Message,
    }];
    let findings = (0..65).map(|n| Finding {
        label: format!("l{n}"),
        score: 1.0,
        span: None,
    });
    let mut check = guardrail.begin(&pieces);
    let batch = check.next_batch().unwrap();
    let answers = vec![Answer::Complete(findings.collect())];
    check.answer(batch, answers, Duration::ZERO);
    assert!(check.next_batch().is_none());
    let verdict = check.finish().report.verdicts().remove(0);
    assert_eq!((verdict.labels.len(), verdict.findings), (64, 65));
}

#[test]
fn each_classifier_has_its_own_size_of_call() {
    let (url, secret) = ("'https://c.example.test'", "'{{secret.NAME}}'");
    for (detector, most) in [
        (format!("type: presidio, url: {url}"), 100_000),
        (format!("type: llama_guard, url: {url}, model: m"), 16_000),
        (
            format!(
                "type: azure_content_safety, endpoint: {url}, api_key_secret: {secret}, \
                 categories: {{Hate: 2}}"
            ),
            10_000,
        ),
        (
            format!(
                "type: bedrock_guardrails, region: eu-west-1, guardrail_identifier: a, \
                 guardrail_version: DRAFT, access_key_id_secret: {secret}, \
                 secret_access_key_secret: {secret}"
            ),
            25_000,
        ),
        (
            format!(
                "type: model_armor, template: projects/p/locations/us-east1/templates/t, \
                 credentials_secret: {secret}"
            ),
            32_000,
        ),
    ] {
        let policy = policy(&entry("g", "", &detector));
        let guardrail = policy.guardrail(Stage::Input, &Default::default());
        let calls = [most, most + 1].map(|length| {
            let text = "x".repeat(length);
            let pieces = [Piece {
                text: &text,
                kind: PieceKind::Message,
            }];
            let mut check = guardrail.begin(&pieces);
            check.next_batch().unwrap().calls.len()
        });
        assert_eq!(calls, [1, 2], "{detector}");
    }
}

#[test]
fn a_password_in_a_url_is_masked_at_any_length_and_after_a_user_of_2_kib() {
    let masked = |user: usize, password: &str| {
        let user = "u".repeat(user);
        let url = format!("postgres://{user}:{password}@h/db");
        mask_secrets(&url).replace(&user, "")
    };
    let marker = "[REDACTED:connection-string-password]";
    let with_host = format!("postgres://:{marker}@h/db");
    assert_eq!(masked(2048, &"F".repeat(2045)), with_host);
    assert!(!masked(2049, "FAKE-0000").contains(marker));
    for long in ["F".repeat(2046), "F4@".repeat(9000)] {
        assert_eq!(masked(3, &long), with_host.replace("@h", ""));
    }
    let with_port = format!("http://localhost:8080#{}", "F".repeat(3000));
    assert_eq!(mask_secrets(&with_port), with_port);
}

#[test]
fn a_password_is_found_across_256_blanks_and_no_more() {
    let found = [(256, 256), (257, 0), (0, 257)].map(|(left, right)| {
        let text = format!("{}{:left$}={:right$}FAKE-pw-0000", "password", "", "");
        mask_secrets(&text).contains("[REDACTED:")
    });
    assert_eq!(found, [true, false, false]);
}

#[test]
fn a_quoted_password_is_masked_at_any_length() {
    for times in [1, 31, 32, 33, 9000] {
        let text = format!("pwd = '{}' next", r"F4KE; \'".repeat(times));
        let masked = "pwd = '[REDACTED:password-assignment]' next";
        assert_eq!(mask_secrets(&text), masked);
    }
    let is_whole = [255, 256].map(|bytes| {
        let text = format!("pwd='!{} 0'", "F".repeat(bytes - 3));
        mask_secrets(&text).ends_with("]'")
    });
    assert_eq!(is_whole, [true, false]);
    for closed in [
        r#"x="pwd="+p;"#,
        r#"{"q":"grep pwd='","n":["#,
        r#"<a title="Pwd:">"#,
    ] {
        let text = closed.to_owned() + &"1, b(c); ".repeat(40);
        assert_eq!(mask_secrets(&text), text);
    }
}

#[test]
fn a_pipelines_totals_are_reported_just_past_their_edge() {
    // Beside the state, the pipeline has 5 values, 4 bytes of text and 8 bytes in all.
    let with_state = |state: String| format!("entry_point: a\nnodes:\n  - id: a\nstate: {state}");
    let node = |kind: &str, bytes: usize| {
        let keys = format!("id: a\n  type: {kind}\n  task: ");
        let text = "x".repeat(bytes - keys.len());
        format!("entry_point: a\nnodes:\n- {keys}{text}")
    };
    let values = |count: usize| with_state(format!("[[{}]]", "x,".repeat(count - 7)));
    let scalars = |bytes: usize| {
        let (fifth, rest) = ("x".repeat(200_000), "x".repeat(bytes - 1_000_004));
        with_state(format!("[&a {fifth}, *a, *a, *a, *a, {rest}]"))
    };
    type Writer<'a> = &'a dyn Fn(usize) -> String;
    let cases: [(&str, usize, Writer); 5] = [
        ("document", 512 << 10, &|n| with_state("x".repeat(n - 8))),
        ("node", 64 << 10, &|n| node("llm", n)),
        ("node", 512 << 10, &|n| node("code", n)),
        ("values", 128 << 10, &values),
        ("scalars", 1 << 20, &scalars),
    ];
    for (reason, most, write) in cases {
        let exceeded = [most, most + 1].map(|size| {
            let pipeline = Pipeline::from_yaml(&write(size)).unwrap();
            let mut findings = pipeline.findings().iter();
            findings.any(|finding| finding.reason == Some(reason))
        });
        assert_eq!(exceeded, [false, true], "{reason}");
    }
}

#[test]
fn the_paths_of_one_pipeline_hold_65536_steps() {
    // A line of 254 nodes, a router, and then the sends: each path has 256 steps.
    let last_path = |sends: usize| {
        let link = |n: usize| json!({"id": n, "type": "llm", "transition": n + 1});
        let ids: Vec<_> = (0..sends).map(|n| format!("s{n}")).collect();
        let mut nodes: Vec<_> = (0..254).map(link).collect();
        nodes.push(json!({"id": 254, "type": "router", "routes": ids}));
        nodes.extend(
            ids.iter()
                .map(|id| json!({"id": id, "tool": "send_message"})),
        );
        let spec = PipelineSpec {
            yaml: Some(json!({"entry_point": 0, "nodes": nodes}).to_string()),
            tier: Tier::High,
            toolkits: Vec::new(),
            children: Vec::new(),
        };
        let findings = Policy::default().check_pipeline(&spec).unwrap();
        findings.last().unwrap().path.len()
    };
    assert_eq!([256, 257].map(last_path), [256, 1]);
}

#[test]
fn a_diff_tries_65536_pairs_of_toolkits() {
    // Each toolkit is paired with each other one, in both orders.
    let loosens = [256, 257].map(|count| {
        let toolkits = (0..count).map(|n| format!("k{n}: {{tools: {{pay: payment}}}},"));
        let new = policy(&format!("toolkits: {{{}}}", String::from_iter(toolkits)));
        Policy::default().diff(&new).loosens()
    });
    assert_eq!(loosens, [false, true]);
}

#[test]
fn past_128_hitl_nodes_a_send_after_a_rejection_can_become_an_error() {
    // The first node's approval and the second's rejection lead to the same send.
    let refusal = |count: usize| {
        let ask = |n: usize| {
            let routes = match n {
                0 => json!({"approve": "send", "reject": "END"}),
                1 => json!({"approve": "END", "reject": "send"}),
                _ => json!({"approve": "END", "reject": "END"}),
            };
            json!({"id": format!("h{n}"), "type": "hitl", "routes": routes})
        };
        let ids: Vec<_> = (0..count).map(|n| format!("h{n}")).collect();
        let mut nodes: Vec<_> = (0..count).map(ask).collect();
        nodes.push(json!({"id": "a", "type": "router", "routes": ids}));
        nodes.push(json!({"id": "send", "tool": "send_message"}));
        let spec = PipelineSpec {
            yaml: Some(json!({"entry_point": "a", "nodes": nodes}).to_string()),
            tier: Tier::High,
            toolkits: Vec::new(),
            children: Vec::new(),
        };
        let policy = policy("tiers: {high: {require_hitl: true}}");
        let error = policy.admit_pipeline(&spec).err();
        error.map(|error| error.code().to_owned())
    };
    assert_eq!(refusal(128), None);
    assert_eq!(refusal(129).as_deref(), Some("PIPELINE_HITL_REQUIRED"));
}
