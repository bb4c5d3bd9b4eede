//! Saved pipelines that run each other.

use elitea_policy::Tier;
use elitea_policy::pipeline::{ChildSpec, PipelineSpec};

use super::{SEND, policy, spec, summary, yaml};

const CLEAN: [&str; 0] = [];

fn child(name: &str, yaml: String) -> ChildSpec {
    ChildSpec {
        name: name.into(),
        yaml: Some(yaml),
        tier: Tier::Low,
        toolkits: Vec::new(),
    }
}

fn sender() -> ChildSpec {
    child(
        "Team Notifier",
        yaml(&["{id: a, type: llm, transition: send}", SEND], ""),
    )
}

fn calls(name: &str) -> String {
    yaml(&[&format!("{{id: a, type: agent, tool: {name}}}")], "")
}

fn with(yaml: String, children: Vec<ChildSpec>) -> PipelineSpec {
    PipelineSpec {
        children,
        ..spec(yaml)
    }
}

#[test]
fn the_path_goes_on_into_a_child() {
    for fields in [
        "type: agent, tool: Team Notifier",
        "type: agent, tool: team_notifier",
        "type: subgraph, tool: TeamNotifier",
        "type: function, tool: Team Notifier",
        "type: toolkit, toolkit_name: TeamNotifier, tool: run",
        "type: llm, tool_names: {Team Notifier: [run]}",
        "type: llm, tool_names: [TeamNotifier]",
    ] {
        let node = format!("{{id: a, {fields}}}");
        let after = |pause| summary(&with(yaml(&[&node], pause), vec![sender()]));
        assert_eq!(
            after("interrupt_after: [a]"),
            ["error PIPELINE_HITL_REQUIRED a>a>send"],
            "{fields}"
        );
        assert_eq!(after("interrupt_before: [a]"), CLEAN, "{fields}");
    }
    let withheld = yaml(&["{id: a, type: llm, tool_names: {Team Notifier: []}}"], "");
    assert_eq!(summary(&with(withheld, vec![sender()])), CLEAN);
}

#[test]
fn an_approval_inside_a_child_does_nothing_for_its_caller() {
    let asks = child(
        "asks",
        yaml(
            &["{id: a, type: hitl, routes: {approve: END, reject: END}}"],
            "",
        ),
    );
    let root = yaml(
        &["{id: a, type: agent, tool: asks, transition: send}", SEND],
        "",
    );
    assert_eq!(
        summary(&with(root, vec![asks])),
        ["error PIPELINE_HITL_REQUIRED a>send"]
    );
}

#[test]
fn a_child_that_no_node_names_is_checked_from_its_own_entry_point() {
    let refused = ["error PIPELINE_HITL_REQUIRED a>send"];
    let mut root = with(yaml(&["{id: a}"], "interrupt_before: [a]"), vec![sender()]);
    assert_eq!(summary(&root), refused);
    root.yaml = None;
    assert_eq!(summary(&root), refused);
}

#[test]
fn a_child_has_its_parents_tier_only_if_that_tier_requires_hitl() {
    let refused_at = |parent, own| {
        let mut root = with(
            calls("Team Notifier"),
            vec![ChildSpec {
                tier: own,
                ..sender()
            }],
        );
        root.tier = parent;
        let refusal = policy().admit_pipeline(&root).err();
        refusal.map(|refusal| refusal.details()["tier"].as_str().unwrap().to_owned())
    };
    assert_eq!(refused_at(Tier::High, Tier::Low).unwrap(), "high");
    assert_eq!(refused_at(Tier::High, Tier::Critical).unwrap(), "high");
    assert_eq!(refused_at(Tier::Low, Tier::Critical).unwrap(), "critical");
    assert_eq!(refused_at(Tier::Medium, Tier::Low), None);
}

#[test]
fn three_levels_start_and_four_do_not() {
    let chain = |levels: usize| {
        let level = |n: usize| {
            let body = if n == levels {
                yaml(&["{id: a}"], "")
            } else {
                calls(&format!("c{}", n + 1))
            };
            child(&format!("c{n}"), body)
        };
        with(calls("c1"), (1..=levels).map(level).collect())
    };
    assert_eq!(summary(&chain(3)), CLEAN);
    assert_eq!(
        summary(&chain(4)),
        ["error PIPELINE_COMPOSITION_INVALID/too_deep"]
    );
    assert_eq!(
        summary(&chain(3000)),
        ["error PIPELINE_COMPOSITION_INVALID/too_deep"]
    );
}

#[test]
fn a_cycle_does_not_start() {
    let cycle = || vec![child("b", calls("c")), child("c", calls("b"))];
    for root in [calls("b"), yaml(&["{id: a}"], "")] {
        assert_eq!(
            summary(&with(root, cycle())),
            ["error PIPELINE_COMPOSITION_INVALID/cycle"]
        );
    }
}

#[test]
fn sixty_five_references_are_too_many() {
    let wide = |count: usize| {
        let children = (0..count).map(|n| child(&format!("c{n}"), yaml(&["{id: a}"], "")));
        summary(&with(yaml(&["{id: a}"], ""), children.collect()))
    };
    assert_eq!(wide(64), CLEAN);
    assert_eq!(wide(65), ["error PIPELINE_LIMIT_EXCEEDED/references"]);
}

#[test]
fn a_missing_child_is_an_error_only_with_no_approval_at_a_tier_that_requires_one() {
    let warning = ["warning PIPELINE_CHILD_UNREADABLE/missing a"];
    assert_eq!(
        summary(&spec(calls("gone"))),
        ["error PIPELINE_CHILD_UNREADABLE/missing a"]
    );
    assert_eq!(
        summary(&spec(calls("gone") + "interrupt_before: [a]")),
        warning
    );
    assert_eq!(
        summary(&PipelineSpec {
            tier: Tier::Low,
            ..spec(calls("gone"))
        }),
        warning
    );
}

#[test]
fn a_broken_child_stops_the_run_and_an_agent_does_not() {
    let gated = calls("c") + "interrupt_before: [a]";
    let broken = with(gated, vec![child("c", "nodes: [".into())]);
    assert_eq!(
        summary(&broken),
        ["error PIPELINE_CHILD_UNREADABLE/invalid a"]
    );
    let agent = ChildSpec {
        yaml: None,
        ..child("c", String::new())
    };
    assert_eq!(summary(&with(calls("c"), vec![agent])), CLEAN);
}

#[test]
fn a_child_that_sends_for_each_item_is_a_loop() {
    let nodes = [
        "{id: a, type: map, worker: w}",
        "{id: w, type: agent, tool: Team Notifier}",
    ];
    let root = with(yaml(&nodes, "interrupt_before: [a]"), vec![sender()]);
    assert_eq!(summary(&root), ["warning SEND_IN_LOOP a>w>a>send"]);
}

#[test]
fn a_childs_own_warnings_are_not_repeated_in_its_parent() {
    let nodes = [
        "{id: a, type: hitl, routes: {approve: each, reject: send}}",
        "{id: each, type: loop, tool: send_message}",
        SEND,
    ];
    assert_eq!(summary(&spec(yaml(&nodes, ""))).len(), 2);
    assert_eq!(
        summary(&with(calls("c"), vec![child("c", yaml(&nodes, ""))])),
        CLEAN
    );
}
