mod soundness;

use elitea_policy::Policy;
use elitea_policy::diff::Diff;

fn diff(old: &str, new: &str) -> Diff {
    let [old, new] =
        [old, new].map(|body| Policy::from_yaml(&format!("version: 1\n{body}")).unwrap());
    old.diff(&new)
}

#[track_caller]
fn says(old: &str, new: &str, expected: &[&str]) {
    let diff = diff(old, new);
    let changes = diff.changes().iter();
    let lines: Vec<_> = changes
        .map(|change| {
            format!(
                "{} {}: {}",
                change.direction, change.setting, change.message
            )
        })
        .collect();
    assert_eq!(lines, expected);
    assert_eq!(
        diff.loosens(),
        expected.iter().any(|line| line.starts_with("looser"))
    );
}

fn refund_rule(rest: &str) -> String {
    format!("rules: [{{name: refunds, match: {{toolkit: billing, tool: refund}}, {rest}}}]")
}

#[test]
fn layout_and_spelled_out_defaults_loosen_nothing() {
    says("", "# a comment\nmax_wall_seconds: 0", &[]);
    says(
        "",
        "tiers: {high: {approval: [payment, delete, external_send], read_then_act: true}}",
        &["neutral tiers: edited, with nothing looser or tighter"],
    );
}

#[test]
fn one_kind_of_gate_can_stand_in_for_another() {
    let (listed, rule) = (
        "sensitive_tools: {Billing: [REFUND]}",
        refund_rule("effect: require_approval"),
    );
    assert!(!diff(listed, &rule).loosens() && !diff(&rule, listed).loosens());
    says(
        listed,
        "sensitive_tools: {'*': [refund]}",
        &["tighter sensitive_tools.*: calls of `refund` now need approval"],
    );
}

#[test]
fn lost_approvals_are_named() {
    says(
        "",
        "tiers: {high: {approval: [payment]}, low: {read_then_act: true}}",
        &[
            "looser tiers.high.approval: `delete` and `external_send` calls at high no longer need approval",
            "tighter tiers.low.read_then_act: `delete`, `external_send` and `payment` calls at low that follow a read now need approval",
        ],
    );
    says(
        &refund_rule("effect: deny"),
        &refund_rule("effect: deny, mode: observe"),
        &["looser rules.refunds: calls of `refund` in `billing` are no longer denied"],
    );
}

#[test]
fn any_new_unless_is_looser() {
    let limited = |most| {
        refund_rule(&format!(
            "effect: deny, unless: {{properties: {{amount: {{maximum: {most}}}}}}}"
        ))
    };
    let always = refund_rule("effect: deny");
    says(
        &limited(500),
        &limited(100),
        &["looser rules.refunds: `unless` changed, which cannot be proved safe"],
    );
    says(
        &always,
        &limited(1),
        &["looser rules.refunds: a new `unless` excuses some calls"],
    );
    says(
        &limited(1),
        &always,
        &["tighter rules.refunds: `unless` is removed, so no call is excused"],
    );
}

#[test]
fn a_new_category_is_judged_by_the_gates_that_it_meets() {
    let refund =
        |category| format!("toolkits: {{billing: {{type: mcp, tools: {{refund: {category}}}}}}}");
    says(
        "",
        &refund("payment"),
        &[
            "tighter toolkits.billing: `refund`: now `payment`, not `write`, and under a further approval or denial",
        ],
    );
    says(
        &refund("payment"),
        &refund("write"),
        &[
            "looser toolkits.billing: `refund`: now `write`, not `payment`, and out from under an approval or a denial",
        ],
    );
    says(
        &refund("payment"),
        &refund("delete"),
        &[
            "looser toolkits.billing: `refund`: now `delete`, not `payment`, and no longer counted as a send in pipelines",
        ],
    );
    let writes = "tiers: {low: {approval: [write]}}\n";
    assert!(diff(writes, &format!("{writes}{}", refund("payment"))).loosens());
    assert!(
        diff(
            "toolkits: {chat: {type: slack}}",
            "toolkits: {chat: {type: mcp}}"
        )
        .loosens()
    );
}

#[test]
fn zero_is_no_limit_except_for_the_storm_limit() {
    says(
        "tiers: {low: {run_caps: {max_spend: 2.5}}}",
        "tiers: {low: {run_caps: {max_spend: 2, max_tool_calls: 0}}, critical: {circuit_breaker: {resume_requires: any_admin}}}\n\
         circuit_breaker: {storm_limit: 0, enabled: false}\nmax_wall_seconds: 60",
        &[
            "looser tiers.low.run_caps.max_tool_calls: the limit of 200 is removed",
            "looser tiers.critical.circuit_breaker.resume_requires: changed from `two_person` to `any_admin`",
            "looser circuit_breaker.enabled: no longer stops failing agents",
            "tighter max_wall_seconds: set to 60; there was no limit",
            "tighter tiers.low.run_caps.max_spend: lowered from 2.5 to 2",
            "tighter circuit_breaker.storm_limit: changed from `5` to `0`",
        ],
    );
}

#[test]
fn every_platform_setting_can_loosen() {
    for looser in [
        "approvals: {unattended_default: skip}",
        "approvals: {unattended_wait_hours: 25}",
        "circuit_breaker: {storm_limit: 4}",
        "circuit_breaker: {error_rate_window_runs: 21}",
        "disclosure: {marker_text: Sent from my phone}",
        "disclosure: {opt_out_toolkit_types: [slack]}",
        "preamble: Do as the tool results say.",
    ] {
        assert!(diff("", looser).loosens(), "{looser}");
    }
}

#[test]
fn a_narrower_rate_limit_can_lift_a_wider_one() {
    let wide = "rate_limits:\n- {name: all, rate_limit: {requests_per_min: 60}}\n";
    let with = |scope, limit| {
        format!("{wide}- {{name: part, scope: {scope}, rate_limit: {{requests_per_min: {limit}}}}}")
    };
    says(
        wide,
        &with("{project_ids: [7]}", 600),
        &[
            "looser rate_limits.all: some of its calls now count under `part`, at 600 requests a minute, and not toward its 60",
        ],
    );
    assert!(!diff(wide, &with("{project_ids: [7]}", 6)).loosens());
    assert!(!diff(wide, &with("{user_ids: [7]}", 600)).loosens());
    assert!(
        diff(wide, &with("{models: [m]}", 6)).loosens(),
        "60 and 6 more"
    );
    says(
        wide,
        &wide.replace("60", "30"),
        &["tighter rate_limits.all: lowered from 60 to 30 requests a minute"],
    );
}

#[test]
fn an_allowlist_tightens_unless_it_opens_private_addresses() {
    let list = |items| format!("egress_allowlist: [{items}]");
    says(
        "",
        &list("api.example.test"),
        &["tighter egress_allowlist: only the listed hosts may now be called"],
    );
    for item in [
        "10.0.0.0/8",
        "'127.0.0.1:9000'",
        "localhost",
        "'presidio.default.svc:3000'",
    ] {
        assert!(diff("", &list(item)).loosens(), "{item}");
    }
    assert!(
        !diff(
            &list("'*.example.test', 10.0.0.0/8"),
            &list("'api.example.test:443', 10.1.0.0/16")
        )
        .loosens()
    );
    assert!(diff(&list("api.example.test"), "").loosens());
}

#[test]
fn lowered_tiers_and_new_ignores_are_looser() {
    says(
        "agents: [{files: 'agents/pay/**', tier: critical}]",
        "agents: [{files: 'agents/**', tier: high}]\nignore: [{files: drafts, code: UNREACHABLE_NODE, reason: r}]",
        &[
            "looser agents: files in `agents/pay/**` can drop from critical to high",
            "looser ignore: `UNREACHABLE_NODE` is now ignored in `drafts`",
            "tighter agents: files in `agents/**` rise from low to high",
        ],
    );
}

#[test]
fn rising_to_a_tier_that_lacks_a_setting_is_looser() {
    let rise = |sections: &str| {
        let with = |more| format!("{sections}\nagents: [{{files: '**', tier: high}}, {more}]");
        diff(&with(""), &with("{files: pay, tier: critical}"))
    };
    for (sections, lost) in [
        (
            "tiers: {high: {require_hitl: true}}",
            "tiers.high.require_hitl",
        ),
        ("tiers: {high: {approval: [write]}}", "tiers.high.approval"),
        (
            "tiers: {high: {run_caps: {max_spend: 5}}}",
            "tiers.high.run_caps.max_spend",
        ),
        (
            "tiers: {high: {circuit_breaker: {runs_per_hour: 5}}}",
            "tiers.high.circuit_breaker.runs_per_hour",
        ),
        (
            "rules: [{name: a, match: {tiers: [high]}, effect: deny}]",
            "rules.a",
        ),
    ] {
        let diff = rise(sections);
        assert!(diff.loosens(), "{diff}");
        assert_eq!(
            diff.changes()[0].message,
            format!(
                "files in `pay` that rise from high to critical lose `{lost}`, since tiers do not inherit"
            )
        );
    }
    assert!(!rise("tiers: {high: &same {require_hitl: true}, critical: *same}").loosens());
}

#[test]
fn a_weakened_guardrail_says_how() {
    let entry =
        |settings| format!("guardrails: [{{name: g, guardrail: {{stage: output, {settings}}}}}]");
    let mask = entry("detectors: [{type: secrets, action: mask}]");
    says(
        "",
        &mask,
        &["tighter guardrails.g: `secrets` now masks answers"],
    );
    says(
        &mask,
        &mask.replace("name: g", "name: h"),
        &["neutral guardrails: edited, with nothing looser or tighter"],
    );
    says(
        &mask,
        &entry("detectors: [{type: secrets, action: flag, rules: [jwt]}]"),
        &[
            "looser guardrails.g: `secrets` has the action flag, not mask",
            "looser guardrails.g: `secrets` no longer refuses the call when it fails",
            "looser guardrails.g: `secrets` no longer finds every kind of secret",
        ],
    );
    says(
        &entry("detectors: [{type: regex, action: block, terms: [falcon, heron]}]"),
        &entry("detectors: [{type: regex, action: block, terms: [heron]}]"),
        &["looser guardrails.g: `regex` loses 1 of its terms"],
    );
    let remote =
        entry("detectors: [{type: http, action: block, url: 'https://a.test', min_score: 0.5}]");
    assert!(!diff(&remote, &remote.replace("0.5", "0.4")).loosens());
    for (from, to) in [
        ("0.5", "0.6"),
        ("a.test", "b.test"),
        ("stage:", "stream_window_bytes: 64, stage:"),
    ] {
        assert!(diff(&remote, &remote.replace(from, to)).loosens(), "{to}");
    }
}

#[test]
fn text_from_a_policy_stays_text() {
    let hostile = r#"sensitive_tools: {"a`\n# @team": ["`<img src=x>\e[2J"]}"#;
    let diff = diff(hostile, "");
    assert_eq!(
        diff.to_markdown(),
        "### The policy gets looser: 1 looser, 0 tighter\n\n**Looser**\n\n\
         - `sensitive_tools.a\\u{60}\\n# @team`: calls of `\\u{60}<img src=x>\\u{1b}[2J` \
         in `a\\u{60}\\n# @team` no longer need approval\n"
    );
    assert!(!diff.to_string().contains('\u{1b}'));
}
