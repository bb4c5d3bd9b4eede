use elitea_policy::policy::{MAX_BYTES, PolicyFile};
use elitea_policy::{Policy, PolicyError, Tier};

use crate::support::{assert_generated, policy};

fn refusal(sections: &str) -> String {
    let error = Policy::from_yaml(&format!("version: 1\n{sections}")).unwrap_err();
    assert_eq!(PolicyError::from(error.clone()).code(), "POLICY_INVALID");
    error.to_string()
}

#[test]
fn errors_name_the_place_and_the_fix() {
    for (sections, expected) in [
        (
            "tiers:\n  hihg: {}",
            "line 3, column 3: `tiers.hihg`: unknown key; did you mean `high`?",
        ),
        (
            "tiers:\n  high:\n    approval: [delete, paymnt]",
            "line 4, column 24: `tiers.high.approval[1]`: unknown value; did you mean `payment`?",
        ),
        (
            "tiers: {high: {require_hitl: yes}}",
            "expected `true` or `false`, found text",
        ),
        ("tiers: {high: {approval: payment}}", "expected a list"),
        (
            "tiers: {low: {run_caps: {max_tool_calls: 100001}}}",
            "line 2, column 42: `tiers.low.run_caps.max_tool_calls`: must be a whole number up to 100000",
        ),
        (
            "tiers: {low: {run_caps: {max_tool_calls: -1}}}",
            "expected a whole number",
        ),
        (
            "tiers: {low: {run_caps: {max_spend: 0.00001}}}",
            "at most four decimals",
        ),
        (
            "tiers: {low: {run_caps: {max_spend: 1e-12}}}",
            "`tiers.low.run_caps.max_spend`",
        ),
        (
            "tiers: {low: {run_caps: {max_spend: .inf}}}",
            "amount of money",
        ),
        ("max_wall_seconds: 59", "must be from 60 to 604800, not 59"),
        (
            "preamble: a\npreamble: b",
            "line 3, column 1: duplicate key `preamble`, first given on line 2",
        ),
        ("---\nversion: 1", "a second one starts here"),
        ("tiers: [", "line 2"),
        (
            "toolkits:\n  crm-eu: {tools: {sync: read}}\n  crm_eu: {tools: {sync: payment}}",
            "line 4, column 3: `toolkits.crm_eu`: the same name as `crm-eu`",
        ),
        (
            "toolkits: {crm: {tools: {sync: read, Sync: payment}}}",
            "the same name as `Sync`",
        ),
        (
            "toolkits: {slack: {type: mcp}}",
            "`slack` is a built-in type and cannot be given another",
        ),
        ("toolkits: {chat: {type: slak}}", "did you mean `slack`?"),
        (
            "toolkits: {chat: {type: slack, tools: {send_message: read}}}",
            "is `external_send` and cannot be moved",
        ),
        (
            "rules: [{name: a, match: {}}]",
            "the key `effect` is missing",
        ),
        (
            "rules: [{name: a, match: {}, effect: allow}]",
            "expected one of `require_approval`, `deny`",
        ),
        (
            "rules: [{name: a, match: {tiers: []}, effect: deny}]",
            "an empty list matches nothing",
        ),
        (
            "rules: [{name: a, match: {}, effect: deny}, {name: a, match: {}, effect: deny}]",
            "`rules[1].name`",
        ),
        (
            "rules: [{name: a, match: {}, effect: deny, unless: {properties: {n: {maximun: 5}}}}]",
            "did you mean `maximum`?",
        ),
        ("agents: [{files: 'a/[', tier: high}]", "`agents[0].files`"),
        ("ignore: [{files: a, code: X, reason: ' '}]", "say why"),
        (
            "prices: {models: {m: {input_per_million: -1, output_per_million: 1}}}",
            "amount of money",
        ),
    ] {
        let refusal = refusal(sections);
        assert!(refusal.contains(expected), "{sections}\n{refusal}");
    }
}

#[test]
fn the_version_is_required_and_checked_first() {
    for (text, expected) in [
        ("", "the file is empty"),
        ("tiers: {}", "the key `version` is missing"),
        ("version: 2\nnew_key: 1", "must be the number 1"),
        ("- 1", "expected a mapping"),
    ] {
        let refusal = Policy::from_yaml(text).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_policy_is_refused_just_past_the_size_limit() {
    let padded = |length| format!("version: 1\n#{}", "x".repeat(length - 12));
    assert!(Policy::from_yaml(&padded(MAX_BYTES)).is_ok());
    let refusal = Policy::from_yaml(&padded(MAX_BYTES + 1)).unwrap_err();
    assert!(refusal.to_string().contains("at most 4 MiB"));
}

#[test]
fn the_digest_follows_content_not_spelling() {
    let digest = |text| Policy::from_yaml(text).unwrap().digest().to_owned();
    let clean = digest("version: 1\nmax_wall_seconds: 60\n");
    for same in [
        "\u{feff}%YAML 1.2\r\n---\r\n# ours\r\nmax_wall_seconds: 60 # a minute\r\nversion: 1\r\n---\r\n",
        "{\n\t\"version\": 1,\n\t\"max_wall_seconds\": 60\n}",
    ] {
        assert_eq!(digest(same), clean);
    }
    assert_ne!(digest("version: 1\nmax_wall_seconds: 61\n"), clean);
}

#[test]
fn a_section_that_is_commented_out_keeps_its_defaults() {
    let text =
        "version: 1\ntiers:\n  high:\n    approval:\n    #  - delete\n    run_caps:\nrules:\n";
    assert_eq!(
        Policy::from_yaml(text).unwrap().file(),
        Policy::default().file()
    );
}

#[test]
fn a_file_has_the_highest_tier_that_matches() {
    let policy = Policy::from_yaml(
        "version: 1
agents:
  - {files: 'agents/payments/**', tier: critical}
  - {files: ./agents/, tier: high}
  - {files: '*.agent.md', tier: medium}
ignore: [{files: 'agents/drafts/**', code: UNREACHABLE_NODE, reason: draft}]",
    )
    .unwrap();
    for (path, tier) in [
        ("agents/payments/eu/refund.yaml", Some(Tier::Critical)),
        ("agents/desk.yaml", Some(Tier::High)),
        ("agents-old/desk.yaml", None),
        ("top.agent.md", Some(Tier::Medium)),
        ("other/top.agent.md", None),
    ] {
        assert_eq!(policy.tier_of_file(path), tier, "{path}");
    }
    assert_eq!(
        policy.ignore_entry("agents/drafts/a.yaml", "UNREACHABLE_NODE"),
        Some(0)
    );
    assert_eq!(
        policy.ignore_entry("agents/drafts/a.yaml", "PIPELINE_HITL_REQUIRED"),
        None
    );
    assert_eq!(
        policy.ignore_entry("agents/a.yaml", "UNREACHABLE_NODE"),
        None
    );
}

#[test]
fn the_published_schema_is_current() {
    assert_generated("policy-v1.schema.json", &PolicyFile::json_schema());
}

#[test]
fn a_policy_can_be_shared_between_threads() {
    let policy = Policy::default();
    let shared = std::thread::scope(|scope| scope.spawn(|| policy.digest()).join().unwrap());
    assert_eq!(shared, policy.digest());
}

#[test]
fn a_setting_that_would_silently_protect_nothing_is_refused() {
    let deny = |rest| format!("rules: [{{name: a, effect: deny, {rest}}}]");
    for (sections, expected) in [
        (
            deny("match: {toolkit: github, tool: '*'}"),
            "`rules[0].match.tool`: names have no wildcards",
        ),
        (
            deny("match: {toolkit: 'crm-*'}"),
            "`rules[0].match.toolkit`: names have no wildcards",
        ),
        (deny("match: {tool: ''}"), "expected one name"),
        (deny("match: {}, unless: {}"), "excuses every call"),
        (
            deny("<<: {match: {tool: a}}, <<: {match: {}}"),
            "duplicate key `<<`",
        ),
        (
            deny("<<: {match: {tool: a}, match: {}}"),
            "duplicate key `match`",
        ),
    ]
    .into_iter()
    .chain(
        [
            (
                "toolkits: {pay: {tools: {'refund_*': payment}}}",
                "no wildcards",
            ),
            (
                "toolkits: {pay: {tools: {[refund, charge]: payment}}}",
                "expected one name",
            ),
            (
                "toolkits: {'*': {tools: {refund: payment}}}",
                "no wildcards",
            ),
            (
                "toolkits: {chat: {type: ''}}",
                "`toolkits.chat.type`: expected one name",
            ),
            (
                "toolkits: {ops: {type: slack}, alerts: {type: ops}}",
                "`toolkits.alerts.type`: this is another toolkit's name; give its type, `slack`",
            ),
            ("sensitive_tools: {'crm-*': [sync]}", "no wildcards"),
            ("prices: {tools: {'*': {search: 1}}}", "no wildcards"),
            ("prices: {tools: {web: {'*': 1}}}", "no wildcards"),
            ("preamble: !include preamble.txt", "has no meaning here"),
        ]
        .map(|(sections, expected)| (sections.to_owned(), expected)),
    ) {
        let refusal = refusal(&sections);
        assert!(refusal.contains(expected), "{sections}\n{refusal}");
    }
    policy(&deny("match: {toolkit: '*', tool: !!str 7}"));
}

#[test]
fn a_control_character_that_a_library_quotes_is_escaped() {
    let message = refusal(r#"agents: [{files: "[>-\n]", tier: high}]"#);
    assert!(message.ends_with(r"'>' > '\n'"), "{message:?}");
}

#[test]
fn a_glob_is_refused_just_past_the_size_limit() {
    let agents = |length| format!("agents: [{{files: '{}', tier: high}}]", "?".repeat(length));
    let tier = policy(&agents(1024)).tier_of_file(&"a".repeat(1024));
    assert_eq!(tier, Some(Tier::High));
    assert!(refusal(&agents(1025)).contains("at most 1024 bytes"));
}

#[test]
fn text_that_looks_like_a_number_keeps_its_spelling_in_the_digest() {
    let blocking = |term| {
        policy(&format!(
            "guardrails: [{{name: a, guardrail: {{stage: output, detectors: [{{type: regex, action: block, terms: [{term}]}}]}}}}]"
        ))
    };
    assert_ne!(blocking("007").digest(), blocking("7").digest());
    assert_eq!(blocking("007").digest(), blocking("'007'").digest());
    assert!(blocking("007").diff(&blocking("7")).loosens());
}
