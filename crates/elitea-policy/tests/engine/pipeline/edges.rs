//! Each kind of edge and of pause.

use super::{SEND, check};

const REFUSED: [&str; 1] = ["error PIPELINE_HITL_REQUIRED a>send"];
const CLEAN: [&str; 0] = [];

#[test]
fn every_edge_field_is_followed() {
    for fields in [
        "type: llm, transition: send",
        "type: printer, transition: send",
        "type: router, routes: [END, send]",
        "type: router, routes: [END], default_output: send",
        "type: router, routes: {yes: send, no: END}",
        "type: decision, nodes: [send]",
        "type: decision, nodes: [END], default_output: send",
        "type: parallel, branches: [{node: send}, {node: send}], transition: END",
        "type: map, worker: send, transition: END",
        "type: code, recovery: {on_failure: {route: send}}",
        "type: aggregate, settings: {on_error: error_output, error_transition: send}",
        "type: llm, decision: {nodes: [send]}",
        "type: llm, decision: {nodes: [], default_output: send}",
        "type: llm, condition: {conditional_outputs: [send]}",
        "type: llm, condition: {conditional_outputs: [END], default_output: send}",
        "type: llm, condition: {condition_definition: '{{ next }}'}",
    ] {
        assert_eq!(
            check(&[&format!("{{id: a, {fields}}}"), SEND], ""),
            REFUSED,
            "{fields}"
        );
    }
}

#[test]
fn what_no_runtime_follows_is_no_edge() {
    for fields in [
        "type: llm",
        "type: router, condition: '{{ send }}', routes: [END]",
        "type: aggregate, settings: {on_error: stop, error_transition: send}",
        "type: llm, transition: END, condition: {condition_definition: '{{ next }}'}",
    ] {
        let found = check(&[&format!("{{id: a, {fields}}}"), SEND], "");
        assert_eq!(found, ["warning UNREACHABLE_NODE"], "{fields}");
    }
}

#[test]
fn legacy_nodes_call_tools_too() {
    for fields in [
        "tool: send_message",
        "type: function, toolkit_name: billing, tool: send_message",
        "type: tool, tool: send_message",
        "type: loop, tool: send_message",
        "type: loop_from_tool, tool: list_files, loop_tool: send_message",
        "type: indexer, tool: list_files, indexer_tool: send_message",
    ] {
        let found = check(&[&format!("{{id: a, {fields}}}")], "");
        assert_eq!(found, ["error PIPELINE_HITL_REQUIRED a"], "{fields}");
    }
}

#[test]
fn names_resolve_as_either_runtime_would() {
    for (target, id) in [
        ("'notify!'", "notify"),
        ("LLM1", "LLM 1"),
        ("a.b", "a_b"),
        ("'16'", "0x10"),
    ] {
        let first = format!("{{id: a, type: llm, transition: {target}}}");
        let found = check(
            &[&first, &SEND.replace("id: send", &format!("id: {id}"))],
            "",
        );
        assert!(
            found.len() == 1 && found[0].starts_with("error PIPELINE_HITL"),
            "{target}: {found:?}"
        );
    }
    let twins = [
        "{id: a, type: llm, transition: 'se:nd'}",
        "{id: 'se:nd', type: llm}",
        SEND,
    ];
    assert_eq!(check(&twins, ""), ["warning DUPLICATE_NODE_ID", REFUSED[0]]);
}

#[test]
fn static_pauses_approve_what_comes_after_them() {
    let nodes = ["{id: a, type: llm, transition: send}", SEND];
    assert_eq!(check(&nodes, "interrupt_before: [send]"), CLEAN);
    assert_eq!(check(&nodes, "interrupt_before: [a]"), CLEAN);
    assert_eq!(check(&nodes, "interrupt_after: [a]"), CLEAN);
    assert_eq!(check(&nodes, "interrupt_after: [send]"), REFUSED);
    assert_eq!(
        check(&nodes, "interrupt_before: ['*']"),
        [REFUSED[0], "error UNKNOWN_TARGET/interrupt_before"]
    );
    assert_eq!(
        check(&nodes, "interrupt_before: send"),
        [REFUSED[0], "error PIPELINE_INVALID/pause_list"]
    );
}

#[test]
fn a_branch_runs_before_the_pause_after_its_owner() {
    let nodes = [
        "{id: a, type: parallel, branches: [{node: send}, {node: send}]}",
        SEND,
    ];
    assert_eq!(check(&nodes, "interrupt_after: [a]"), REFUSED);
    assert_eq!(check(&nodes, "interrupt_before: [a]"), CLEAN);
    let on_branch = check(&nodes, "interrupt_before: [send]");
    assert_eq!(
        on_branch,
        [REFUSED[0], "error PIPELINE_INVALID/pause_on_branch"]
    );
}

#[test]
fn a_rejection_is_not_an_approval() {
    let ask = |routes: &str| format!("{{id: a, type: hitl, routes: {{{routes}}}}}");
    assert_eq!(
        check(&[&ask("approve: send, reject: END"), SEND], ""),
        CLEAN
    );
    assert_eq!(check(&[&ask("approve: send, reject: a"), SEND], ""), CLEAN);
    let both = ask("approve: send, reject: send");
    assert_eq!(
        check(&[&both, SEND], ""),
        ["error PIPELINE_HITL_REQUIRED/rejection a>send"]
    );
    assert_eq!(check(&[&both, SEND], "interrupt_after: [a]"), CLEAN);
    let only_rejected = ["warning SEND_AFTER_REJECTION a>send"];
    assert_eq!(
        check(&[&ask("approve: END, reject: send"), SEND], ""),
        only_rejected
    );

    let second = "{id: b, type: hitl, routes: {approve: send, reject: END}}";
    let skips_second = check(&[&ask("approve: b, reject: send"), second, SEND], "");
    assert_eq!(
        skips_second,
        ["error PIPELINE_HITL_REQUIRED/rejection a>send"]
    );
    let second = "{id: b, type: hitl, routes: {approve: END, reject: send}}";
    assert_eq!(
        check(&[&ask("approve: b, reject: send"), second, SEND], ""),
        only_rejected
    );
}

#[test]
fn a_loop_after_one_approval_is_a_warning() {
    let ask = "{id: a, type: hitl, routes: {approve: send, reject: END}}";
    let send = |next: &str| SEND.replace('}', &format!(", transition: {next}}}"));
    assert_eq!(
        check(&[ask, &send("send")], ""),
        ["warning SEND_IN_LOOP a>send"]
    );
    assert_eq!(check(&[ask, &send("a")], ""), CLEAN);
    let each = "{id: send, type: loop, tool: send_message}";
    assert_eq!(check(&[ask, each], ""), ["warning SEND_IN_LOOP a>send"]);
}

#[test]
fn an_http_node_is_a_warning_until_someone_approves_it() {
    let nodes = ["{id: a, type: http}"];
    assert_eq!(check(&nodes, ""), ["warning UNCHECKED_SENDER/http a"]);
    assert_eq!(check(&nodes, "interrupt_before: [a]"), CLEAN);
}
