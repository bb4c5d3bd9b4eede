//! What the policy does to a check, and what the check says about the policy.

use elitea_policy::Tier;
use elitea_policy_lint::{Linter, Source};

use super::{CLEAN, QUIET, SENDS, front_matter, lines, linter, sources};

#[test]
fn a_files_tier_is_the_higher_of_the_option_and_its_match() {
    let linter = linter("agents: [{files: 'pay/**', tier: high}, {files: '**', tier: low}]");
    let tiers = |least| {
        let report = linter
            .clone()
            .with_tier(least)
            .lint(sources(&[("other/a.yaml", SENDS), ("pay/b.yaml", SENDS)]));
        report
            .findings
            .iter()
            .map(|it| (it.tier.unwrap(), it.severity.as_str()))
            .collect::<Vec<_>>()
    };
    assert_eq!(tiers(None), [(Tier::Low, "warning"), (Tier::High, "error")]);
    assert_eq!(
        tiers(Some(Tier::Medium)),
        [(Tier::Medium, "warning"), (Tier::High, "error")]
    );
}

#[test]
fn only_the_policy_in_force_silences_a_finding() {
    let ignore =
        "ignore: [{files: 'drafts/**', code: PIPELINE_HITL_REQUIRED, reason: not deployed}]\n";
    let own = format!(
        "{SENDS}{}risk_tier: low\n# elitea-policy: ignore\n",
        ignore.replace("drafts/", "")
    );
    let stray = format!("version: 1\n{}", ignore.replace("drafts/", ""));
    let files = [
        ("drafts/a.yaml", SENDS),
        ("live/b.yaml", &own),
        ("live/elitea-policy.yaml", &stray),
    ];
    let report = linter(ignore).lint(sources(&files));
    let expected = [
        "live/b.yaml:4:5 error PIPELINE_HITL_REQUIRED",
        "live/elitea-policy.yaml:1:1 warning POLICY_NOT_APPLIED",
    ];
    assert_eq!(lines(&report), expected);
    assert_eq!((report.files, report.ignored), (2, 1));
}

#[test]
fn a_policy_that_does_not_load_is_a_located_error() {
    let text = "version: 1\ntier: {}\n";
    let in_force = Linter::from_policy_file("p.yaml", text).unwrap_err();
    assert_eq!(lines(&in_force), ["p.yaml:2:1 error POLICY_INVALID"]);
    assert_eq!(
        lines(&linter("").lint([Source::new("p.yaml", text).chosen()])),
        lines(&in_force)
    );
}

#[test]
fn a_rule_for_a_mistyped_tool_is_a_warning() {
    let helps = |policy: &str| {
        let used = front_matter(
            "name: A\ntoolkits: [{toolkit: hr, type: mcp, tools: [hire]}, {toolkit: team chat, type: slack}]",
        );
        let policy = format!(
            "toolkits: {{crm-eu: {{type: mcp, tools: {{sync: write}}}}, ops: {{type: slack}}}}\n{policy}"
        );
        let findings = linter(&policy)
            .lint(sources(&[("a.agent.md", &used)]))
            .findings;
        assert!(
            findings
                .iter()
                .all(|finding| finding.code == "POLICY_MATCHES_NOTHING")
        );
        findings
            .into_iter()
            .map(|finding| finding.help.unwrap())
            .collect::<Vec<_>>()
    };
    let rule = |matches: &str| {
        helps(&format!(
            "rules: [{{name: r, effect: deny, match: {{{matches}}}}}]"
        ))
    };
    assert_eq!(
        rule("toolkit: crm-eu, tool: snyc"),
        ["did you mean `sync`?"]
    );
    assert_eq!(rule("toolkit: slakc"), ["did you mean `slack`?"]);
    for known in [
        "tool: sync",
        "toolkit: ops, tool: send_message",
        "toolkit: team chat, tool: send_message",
        "toolkit: hr, tool: hire",
        "toolkit: k8s",
        "categories: [payment]",
    ] {
        assert_eq!(rule(known), CLEAN, "{known}");
    }
    assert_eq!(
        helps("sensitive_tools: {'*': [delete_file], jira: [create_issue]}"),
        CLEAN
    );
    assert!(helps("sensitive_tools: {github: ['delete_*']}")[0].contains("no wildcards"));
}

#[test]
fn a_type_that_brings_no_categories_is_a_warning() {
    let found = |toolkits: &str| {
        let linter = linter(&format!("toolkits: {{{toolkits}}}"));
        lines(&linter.lint(sources(&[("a.yaml", QUIET)])))
    };
    for wrong in ["a: {type: gmail}", "a: {type: slak, tools: {b: read}}"] {
        assert_eq!(
            found(wrong),
            ["elitea-policy.yaml:3:22 warning POLICY_MATCHES_NOTHING/toolkit_type"]
        );
    }
    let right =
        "a: {type: k8s}, b: {type: mcp}, crm: {type: soap, tools: {c: read}}, eu: {type: crm}";
    assert_eq!(found(right), CLEAN);
}

#[test]
fn globs_that_match_nothing_are_warnings_when_every_file_is_checked() {
    let linter = linter(
        "agents: [{files: 'agnets/**', tier: high}, {files: 'agents/**', tier: high}]
ignore: [{files: '**', code: UNREACHABLE_NODE, reason: r}, {files: '**', code: UNREACHABLE, reason: r}]",
    );
    let found = |all_files| {
        lines(
            &linter
                .clone()
                .with_all_files(all_files)
                .lint(sources(&[("agents/a.yaml", QUIET)])),
        )
    };
    let unknown_code = "elitea-policy.yaml:4:80 warning POLICY_MATCHES_NOTHING/ignore";
    assert_eq!(found(false), [unknown_code]);
    assert_eq!(
        found(true),
        [
            "elitea-policy.yaml:3:18 warning POLICY_MATCHES_NOTHING/agents",
            "elitea-policy.yaml:4:18 warning POLICY_MATCHES_NOTHING/ignore",
            unknown_code
        ]
    );
}
