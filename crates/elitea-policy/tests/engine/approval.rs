use elitea_policy::approval::{Call, Effect};
use elitea_policy::tools::{self, Category, CategorySource, ToolRef};
use elitea_policy::{Policy, Tier};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{policy, seeded};

fn rule_of(policy: &Policy, call: Call) -> Value {
    json!(policy.decide(&call).approval_rule)
}

#[test]
fn by_default_only_high_tiers_gate_what_cannot_be_taken_back() {
    assert_eq!(tools::builtin_tools().count(), 659);
    for tool in tools::builtin_tools() {
        for tier in Tier::ALL {
            let decision = Policy::default().decide(&Call::new(tool.toolkit_type, tool.name, tier));
            let risky = tool.raw_request
                || matches!(tool.category, Category::Delete | Category::ExternalSend);
            assert_eq!(decision.category, tool.category, "{tool:?}");
            assert_eq!(
                decision.effect != Effect::Allow,
                risky && tier >= Tier::High,
                "{tool:?}"
            );
        }
    }
}

#[test]
fn names_match_through_case_punctuation_prefixes_and_aliases() {
    let policy = policy(
        "toolkits:
  ops-chat: {type: slack}
  slack: {tools: {post_blocks: external_send}}
  Касса: {type: mcp, tools: {возврат: payment, счёт: read}}",
    );
    let many_prefixes = "a:".repeat(100_000) + "send_message";
    let padded = "send_message".to_owned() + &"-".repeat(1000);
    for (toolkit, tool, category) in [
        ("SLACK", "Send-Message", Category::ExternalSend),
        (
            "Ops Chat",
            "kit___server:send_message",
            Category::ExternalSend,
        ),
        ("ops-chat", "post_blocks", Category::ExternalSend),
        ("slack", &many_prefixes, Category::ExternalSend),
        ("slack", &padded, Category::ExternalSend),
        ("slack", "slack.send_message", Category::Write),
        ("azure_devops_repos", "delete_file", Category::Delete),
        ("k8s", "kubernetes_integration_healthcheck", Category::Read),
        ("касса", "kit___возврат", Category::Payment),
        ("Касса", "счёт", Category::Read),
        ("Касса", "другое", Category::Write),
        ("", "", Category::Write),
    ] {
        assert_eq!(
            policy.tool(ToolRef::new(toolkit, tool)).category(),
            category,
            "{toolkit}"
        );
    }
}

#[test]
fn nothing_moves_a_declared_tool() {
    let policy =
        policy("toolkits: {billing: {type: mcp, tools: {refund: payment, send_message: read}}}");
    for (toolkit, name, category, source) in [
        (
            "slack",
            "send_message",
            Category::ExternalSend,
            CategorySource::Builtin,
        ),
        ("mcp", "refund", Category::Payment, CategorySource::Policy),
        ("mcp", "other", Category::Read, CategorySource::Pin),
    ] {
        let tool = policy.tool(ToolRef {
            toolkit,
            toolkit_name: Some("billing"),
            name,
            pinned: Some(Category::Read),
        });
        assert_eq!(
            (tool.category(), tool.category_source()),
            (category, source)
        );
    }
}

#[test]
fn the_first_source_that_applies_is_named() {
    let rule = "rules: [{name: chat, match: {toolkit: slack}, effect: require_approval}]\n";
    let open = format!("{rule}tiers: {{high: {{approval: []}}}}");
    let quiet = Call::new("slack", "send_message", Tier::High);
    let asked = Call {
        host_requires_approval: true,
        ..quiet
    };
    let all = Call {
        after_read: true,
        ..asked
    };
    for (sections, call, expected) in [
        (
            &*format!("{rule}sensitive_tools: {{'*': [SendMessage]}}"),
            all,
            json!({"source": "platform"}),
        ),
        (
            rule,
            all,
            json!({"source": "policy", "risk_tier": "high", "category": "external_send"}),
        ),
        (
            &open,
            all,
            json!({"source": "untrusted_read_then_act", "category": "external_send"}),
        ),
        (&open, asked, json!({"source": "builtin"})),
        (&open, quiet, json!({"source": "rule", "name": "chat"})),
    ] {
        assert_eq!(rule_of(&policy(sections), call), expected);
    }
}

#[test]
fn sensitive_tools_match_a_type_or_a_name_and_have_no_wildcards() {
    let policy = policy(
        "toolkits: {tracker: {type: jira}}
sensitive_tools: {jira: [create_issue], my-wiki: [create_page], github: ['*', 'delete_*'], k8s: [get_pods]}",
    );
    for (toolkit, toolkit_name, tool, gated) in [
        ("tracker", None, "tracker___create_issue", true),
        ("confluence", Some("My Wiki"), "create_page", true),
        ("kubernetes", None, "get_pods", true),
        ("confluence", None, "create_page", false),
        ("github", None, "create_issue", false),
        ("github", None, "delete_file", false),
    ] {
        let names = ToolRef {
            toolkit_name,
            ..ToolRef::new(toolkit, tool)
        };
        let effect = policy.decide(&Call::of(names, Tier::Low)).effect;
        assert_eq!(effect == Effect::RequireApproval, gated, "{toolkit} {tool}");
    }
}

#[test]
fn only_readable_arguments_that_fit_excuse_a_call() {
    let policy = policy(
        "rules:
  - name: large
    match: {toolkit: billing, tool: refund}
    effect: require_approval
    unless: {required: [amount], properties: {amount: {type: number, maximum: 500}}}",
    );
    let effect = |arguments| {
        policy
            .decide(&Call {
                arguments,
                ..Call::new("billing", "refund", Tier::Low)
            })
            .effect
    };
    assert_eq!(effect(Some(r#"{"amount": 500}"#)), Effect::Allow);
    assert_eq!(effect(None), Effect::RequireApproval);
    for arguments in [
        r#"{"amount": 500.01}"#,
        r#"{"amount": 500.00000000000000001}"#,
        r#"{"amount": "5"}"#,
        r#"{"amount": 9000, "amount": 5}"#,
        r#"{"amount": 5"#,
        "{}",
        "[]",
        "null",
    ] {
        assert_eq!(
            effect(Some(arguments)),
            Effect::RequireApproval,
            "{arguments}"
        );
    }
}

#[test]
fn deny_wins_and_observe_only_reports() {
    let policy = policy(
        "rules:
  - {name: trial, match: {categories: [read]}, effect: deny, mode: observe}
  - {name: keep, match: {categories: [delete], tiers: [high]}, effect: deny}",
    );
    for tool in ["delete_file", "generic_github_api_call"] {
        let explanation = policy.explain(&Call::new("github", tool, Tier::High));
        assert_eq!(explanation.decision.effect, Effect::Deny);
        assert_eq!(
            json!(explanation.decision.approval_rule),
            json!({"source": "rule", "name": "keep"})
        );
        assert_eq!(explanation.grounds.len(), 2);
    }
    assert_eq!(
        policy
            .decide(&Call::new("github", "delete_file", Tier::Low))
            .effect,
        Effect::Allow
    );
    let read = policy.explain(&Call::new("github", "get_issue", Tier::High));
    assert_eq!(
        json!(read.decision.observed),
        json!([{"name": "trial", "effect": "deny"}])
    );
    assert_eq!(
        read.to_string(),
        "allow\n  category: read (built in)\n  deny (rule): the rule `trial` matches, but it only observes"
    );
}

#[test]
fn a_direct_call_may_only_read_and_cannot_be_approved() {
    let policy = policy("sensitive_tools: {github: [read_file]}");
    for (tool, effect) in [
        ("get_issue", Effect::Allow),
        ("read_file", Effect::Deny),
        ("create_issue", Effect::Deny),
        ("undeclared", Effect::Deny),
    ] {
        let call = Call {
            direct: true,
            ..Call::new("github", tool, Tier::Low)
        };
        assert_eq!(policy.decide(&call).effect, effect, "{tool}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_rule_never_loosens_and_explaining_changes_nothing(
        tool in prop::sample::select(tools::builtin_tools().collect::<Vec<_>>()),
        tier in prop::sample::select(&Tier::ALL[..]),
        category in prop::sample::select(&Category::ALL[..]),
        effect in "deny|require_approval",
        mode in "enforce|observe",
        unless in "true|false",
        after_read: bool,
    ) {
        let ruled = policy(&format!(
            "rules: [{{name: r, match: {{categories: [{category}]}}, effect: {effect}, mode: {mode}, \
             unless: {{allOf: [{unless}]}}}}]"
        ));
        let call = Call { after_read, arguments: Some("{}"), ..Call::new(tool.toolkit_type, tool.name, tier) };
        prop_assert!(ruled.decide(&call).effect >= Policy::default().decide(&call).effect);
        prop_assert_eq!(ruled.decide(&call), ruled.explain(&call).decision);
    }
}
