//! The rules about an agent's settings.

use elitea_policy_lint::RULES;

use super::{CLEAN, QUIET, SENDS, at, check, front_matter, lint};

fn agent(keys: &str) -> Vec<String> {
    let found = check("a.agent.md", &front_matter(&format!("name: A\n{keys}")));
    found
        .iter()
        .map(|line| line.trim_start_matches("a.agent.md:").to_owned())
        .collect()
}

#[test]
fn every_wrong_run_cap_is_reported_at_its_key() {
    let caps = "run_caps:\n  max_tool_calls: 81\n  max_spend: -1\n  max_wall_seconds: 60\n  max_model_turns: null";
    assert_eq!(
        agent(caps),
        [
            "4:3 error RUN_CAP_ABOVE_TIER",
            "5:3 error RUN_CAP_INVALID",
            "6:3 error RUN_CAP_INVALID"
        ]
    );
    assert_eq!(agent("run_caps: {max_tool_calls: 80}"), CLEAN);
    let json = r#"{"name": "A", "versions": [{"agent_type": "openai", "meta": {"run_caps": {"max_tool_calls": 81}}}]}"#;
    assert_eq!(
        check("a.json", json),
        [format!(
            "a.json:{} error RUN_CAP_ABOVE_TIER",
            at(json, "\"max_tool")
        )]
    );
}

#[test]
fn a_refused_pattern_is_pointed_at() {
    let found = agent(r#"output_contract: {type: regex, pattern: "\\d+(?=x)"}"#);
    assert_eq!(
        found,
        ["3:46 error OUTPUT_CONTRACT_INVALID/pattern_invalid"]
    );
    assert_eq!(
        agent("output_contract: {type: format, format: xml}"),
        ["3:41 error OUTPUT_CONTRACT_INVALID/format_unknown"]
    );
    assert_eq!(agent("output_contract: {type: format, format: csv}"), CLEAN);
}

#[test]
fn a_pipeline_has_contracts_on_plain_llm_nodes_only() {
    let text = "entry_point: a
output_contract: &csv {type: format, format: csv}
nodes:
  - {id: a, type: llm, output_contract: *csv, transition: b}
  - {id: b, type: llm, output_contract: *csv, structured_output: true, transition: c}
  - {id: c, type: code, output_contract: *csv}
";
    let findings = lint(&[("p.yaml", text)]).findings;
    let found: Vec<_> = findings
        .iter()
        .map(|it| (it.reason.unwrap(), it.node_id.as_deref()))
        .collect();
    assert_eq!(
        found,
        [
            ("pipeline_contract_on_node", None),
            ("structured_output", Some("b")),
            ("not_an_llm_node", Some("c"))
        ]
    );
}

#[test]
fn citations_are_off_required_or_null() {
    for valid in ["off", "required", "null", "'off'"] {
        assert_eq!(agent(&format!("citations: {valid}")), CLEAN);
    }
    for invalid in ["true", "on", "[required]"] {
        assert_eq!(
            agent(&format!("citations: {invalid}")),
            ["3:12 error CITATIONS_INVALID"]
        );
    }
}

#[test]
fn what_an_import_refuses_or_drops_is_reported() {
    assert_eq!(
        agent("schema: elitea.agent/v2"),
        ["3:9 error AGENT_FILE_INVALID/schema"]
    );
    assert_eq!(
        agent("meta: {run_caps: {max_spend: 1}}"),
        ["3:8 warning AGENT_FILE_INVALID/misplaced"]
    );
    let pin = "toolkits: [{toolkit: b, type: mcp, settings: {pinned_tools: [{name: x, category: paymnet}]}}]";
    assert_eq!(agent(pin), ["3:82 error AGENT_FILE_INVALID/pin"]);
    assert_eq!(
        check("a.md", &front_matter("schema: elitea.agent/v1")),
        ["a.md:2:1 error AGENT_FILE_INVALID/name"]
    );
}

#[test]
fn a_duplicate_key_names_both_lines_and_the_last_value_is_checked() {
    let report = lint(&[(
        "p.yaml",
        &format!("{SENDS}interrupt_before: [post]\ninterrupt_before: []\n"),
    )]);
    let codes: Vec<_> = report.findings.iter().map(|finding| finding.code).collect();
    assert_eq!(codes, ["PIPELINE_HITL_REQUIRED", "DUPLICATE_KEY"]);
    assert_eq!(
        report.findings[1].message,
        "`interrupt_before` is given on line 5 and again on line 6"
    );
    let embedded =
        serde_json::json!({"name": "N", "instructions": format!("{QUIET}nodes: [{{id: draft}}]")});
    assert_eq!(
        lint(&[("p.json", &embedded.to_string())]).findings[0].code,
        "DUPLICATE_KEY"
    );
}

#[test]
fn an_agents_undeclared_sender_is_a_warning() {
    let found = agent(
        "toolkits: [{toolkit: crm, type: mcp, tools: [find_lead, send_quote]}, {toolkit: s, type: slack, tools: [send_message]}]",
    );
    assert_eq!(found, ["3:57 warning UNCHECKED_SENDER/undeclared_tool"]);
}

#[test]
fn every_rule_has_a_section_in_the_manual() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md"))
            .unwrap();
    let sections: Vec<_> = manual
        .lines()
        .filter_map(|line| line.strip_prefix("### "))
        .collect();
    assert_eq!(
        sections,
        RULES.iter().map(|rule| rule.code).collect::<Vec<_>>()
    );
}
