//! Path analysis, through the call that admission makes.

mod children;
mod edges;
mod model_check;
mod structure;

use elitea_policy::pipeline::{Finding, PipelineSpec, Severity};
use elitea_policy::{Policy, Tier};
use serde_json::json;

const SEND: &str = "{id: send, type: toolkit, toolkit_name: chat, tool: send_message}";

fn policy() -> Policy {
    Policy::from_yaml(
        "version: 1
tiers: {high: {require_hitl: true}, critical: {require_hitl: true}}
toolkits: {billing: {type: mcp, tools: {refund: payment, send_preview: read}}}",
    )
    .unwrap()
}

/// A pipeline that starts at `a`.
fn yaml(nodes: &[&str], more: &str) -> String {
    let nodes: String = nodes.iter().map(|node| format!("  - {node}\n")).collect();
    format!("entry_point: a\nnodes:\n{nodes}{more}")
}

fn spec(yaml: String) -> PipelineSpec {
    PipelineSpec {
        yaml: Some(yaml),
        tier: Tier::High,
        toolkits: Vec::new(),
        children: Vec::new(),
    }
}

fn path(finding: &Finding) -> Vec<&str> {
    finding
        .path
        .iter()
        .map(|visit| visit.node_id.as_str())
        .collect()
}

/// One line for each finding: severity, code, reason and path.
fn summary(spec: &PipelineSpec) -> Vec<String> {
    let line = |finding: &Finding| {
        let reason = finding
            .reason
            .map(|reason| format!("/{reason}"))
            .unwrap_or_default();
        let (severity, path) = (finding.severity.as_str(), path(finding).join(">"));
        format!("{severity} {}{reason} {path}", finding.code)
            .trim_end()
            .to_owned()
    };
    policy()
        .check_pipeline(spec)
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

fn check(nodes: &[&str], more: &str) -> Vec<String> {
    summary(&spec(yaml(nodes, more)))
}

#[test]
fn the_refusal_has_the_specified_message() {
    let text = "entry_point: draft
nodes:
  - {id: draft, type: llm, transition: route}
  - {id: route, type: router, routes: [polish, post]}
  - {id: polish, type: llm, transition: post}
  - {id: post, type: toolkit, toolkit_name: chat, tool: send_message}";
    let refusal = policy().admit_pipeline(&spec(text.into())).unwrap_err();
    assert_eq!(
        serde_json::to_value(refusal).unwrap(),
        json!({
            "code": "PIPELINE_HITL_REQUIRED",
            "message": "Node \"post\" calls \"send_message\", which is a tool in the external_send category. \
                The approval policy requires a hitl node on every path to such a tool for high-tier agents, \
                and the path \"draft\" -> \"route\" -> \"post\" has none. Add a hitl node before \"post\".",
            "node_id": "post",
            "path": ["draft", "route", "post"],
            "tier": "high",
        })
    );
}

#[test]
fn a_tier_that_requires_no_hitl_is_admitted_with_a_warning() {
    let mut spec = spec(yaml(&["{id: a, type: llm, transition: send}", SEND], ""));
    spec.tier = Tier::Medium;
    assert_eq!(summary(&spec), ["warning PIPELINE_HITL_REQUIRED a>send"]);
    assert!(
        policy().check_pipeline(&spec).unwrap()[0]
            .message
            .contains("medium-tier")
    );
    assert_eq!(policy().admit_pipeline(&spec), Ok(()));
}

#[test]
fn a_tool_has_the_category_that_its_toolkit_gives_it() {
    let case = |toolkit_name: &str, tool: &str, toolkits| {
        let node = format!("{{id: a, type: mcp, toolkit_name: '{toolkit_name}', tool: '{tool}'}}");
        let spec = json!({"yaml": yaml(&[&node], ""), "tier": "high", "toolkits": toolkits});
        summary(&serde_json::from_value(spec).unwrap()).concat()
    };
    let (refused, undeclared) = (
        "error PIPELINE_HITL_REQUIRED a",
        "warning UNCHECKED_SENDER/undeclared_tool a",
    );
    let slack = json!([{"name": "Ops Chat", "type": "slack", "pinned": {"send_message": "read"}}]);
    let own = json!([{"name": "crm.eu", "type": "mcp", "pinned": {"settle": "payment"}}]);

    assert_eq!(case("${KIT}", "kit___Send-Message", json!([])), refused);
    assert_eq!(case("jira", "send_message", json!([])), refused);
    assert_eq!(case("ops_chat", "send_message", slack), refused);
    assert_eq!(case("crm_eu", "settle", own.clone()), refused);
    assert_eq!(case("unattached", "settle", own.clone()), refused);
    assert_eq!(case("crm_eu", "send_message", own), undeclared);
    assert_eq!(case("billing", "refund", json!([])), refused);
    assert_eq!(case("${KIT}", "refund", json!([])), refused);
    assert_eq!(case("billing", "send_preview", json!([])), "");
    assert_eq!(case("billing", "wireMoney", json!([])), undeclared);
    assert_eq!(case("billing", "get_refund_status", json!([])), "");
    assert_eq!(case("gh", "delete_file", json!([])), "");
    assert_eq!(
        case("gh", "generic_github_api_call", json!([])),
        "warning UNCHECKED_SENDER/raw_request a"
    );
    assert_eq!(
        case("gh", "${TOOL}", json!([])),
        "warning UNCHECKED_SENDER/placeholder a"
    );
}

#[test]
fn sixty_four_stacked_diamonds_are_analysed_past_the_node_limit() {
    let mut nodes = vec!["{id: a, type: llm, transition: d0}".to_owned()];
    for n in 0..64 {
        nodes.push(format!("{{id: d{n}, type: router, routes: [l{n}, r{n}]}}"));
        nodes.extend(
            ["l", "r"].map(|side| format!("{{id: {side}{n}, type: llm, transition: d{}}}", n + 1)),
        );
    }
    nodes.push(SEND.replace("id: send", "id: d64"));
    let nodes: Vec<&str> = nodes.iter().map(String::as_str).collect();
    let findings = policy().check_pipeline(&spec(yaml(&nodes, ""))).unwrap();
    let codes: Vec<_> = findings.iter().map(|finding| finding.code).collect();
    assert_eq!(codes, ["PIPELINE_LIMIT_EXCEEDED", "PIPELINE_HITL_REQUIRED"]);
    assert_eq!(findings[1].path.len(), 130);
    let paused = spec(yaml(&nodes, "interrupt_before: [d64]"));
    assert_eq!(policy().admit_pipeline(&paused), Ok(()));
}

#[test]
fn a_long_chain_of_sends_reports_each_with_a_bounded_total_of_steps() {
    let link = |n| format!("{{id: n{n}, tool: send_message, transition: n{}}}", n + 1);
    let mut nodes: Vec<String> = (0..5000).map(link).collect();
    nodes.extend(["{id: a, transition: n0}".into(), "{id: n5000}".into()]);
    let nodes: Vec<&str> = nodes.iter().map(String::as_str).collect();
    let mut findings = policy().check_pipeline(&spec(yaml(&nodes, ""))).unwrap();
    findings.retain(|it| it.code == "PIPELINE_HITL_REQUIRED" && it.severity == Severity::Error);
    assert_eq!(findings.len(), 5000);
    assert!(findings.iter().map(|it| it.path.len()).sum::<usize>() < 80_000);
    assert!(
        findings[4999]
            .message
            .contains("the path ... -> \"n4999\" has none")
    );
}
