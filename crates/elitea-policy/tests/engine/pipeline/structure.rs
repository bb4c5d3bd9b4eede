//! What is wrong with a pipeline at any tier.

use elitea_policy::pipeline::Pipeline;

use super::{SEND, check, policy, spec, yaml};

#[test]
fn a_target_that_names_no_node_is_an_error_with_a_suggestion() {
    let text = yaml(&["{id: a, type: llm, transition: Send}", SEND], "");
    let pipeline = Pipeline::from_yaml(&text).unwrap();
    let finding = &pipeline.findings()[0];
    assert_eq!(
        (finding.code, &text[finding.span.start..finding.span.end]),
        ("UNKNOWN_TARGET", "Send")
    );
    assert_eq!(finding.help.as_deref(), Some("did you mean `send`?"));
    assert_eq!(
        policy().admit_pipeline(&spec(text)).unwrap_err().code(),
        "UNKNOWN_TARGET"
    );
}

#[test]
fn a_duplicate_id_hides_neither_node() {
    let nodes = [
        "{id: a, type: llm, transition: send}",
        "{id: send, type: hitl, routes: {approve: END}}",
        SEND,
    ];
    assert_eq!(
        check(&nodes, ""),
        [
            "error DUPLICATE_NODE_ID",
            "error PIPELINE_HITL_REQUIRED a>send"
        ]
    );
}

#[test]
fn malformed_parts_are_named() {
    assert_eq!(
        check(&["{id: b, type: llm}"], ""),
        ["error UNKNOWN_TARGET/entry_point"]
    );
    assert_eq!(
        check(&["{id: a}", "just text"], ""),
        ["error PIPELINE_INVALID/no_id"]
    );
    assert_eq!(
        check(&["{id: a, type: toolkit}"], ""),
        ["error PIPELINE_INVALID/no_tool"]
    );
    assert_eq!(
        check(&["{id: a, transition: {to: b}}"], ""),
        ["error PIPELINE_INVALID/edge"]
    );
    assert_eq!(
        check(&["{id: a, type: hilt}"], ""),
        ["warning PIPELINE_INVALID/unknown_type"]
    );
    assert_eq!(
        check(&["{id: a, type: hitl, routes: {edit: a}}"], ""),
        ["warning PIPELINE_INVALID/no_action"]
    );
    assert_eq!(
        check(
            &["{id: a, type: hitl, routes: {approve: END, rejected: END}}"],
            ""
        ),
        ["warning PIPELINE_INVALID/unknown_action"]
    );
    assert_eq!(
        check(&["{id: a, transition: END}", "{id: stop, type: end}"], ""),
        [""; 0]
    );
}

#[test]
fn a_shape_that_only_the_current_runtime_refuses_is_a_warning() {
    for (wrong, right, reason) in [
        (
            "router, routes: [b, 'b!']",
            "router, routes: [b], default_output: b",
            "repeated_target",
        ),
        (
            "decision, nodes: [b, END, b]",
            "decision, nodes: [b, END]",
            "repeated_target",
        ),
        (
            "parallel, branches: [b]",
            "parallel, branches: [b, b]",
            "few_branches",
        ),
        (
            "printer, default_output: b",
            "printer, transition: b",
            "no_transition",
        ),
    ] {
        let found = |fields| check(&[&format!("{{id: a, type: {fields}}}"), "{id: b}"], "");
        assert_eq!(found(wrong), [format!("warning PIPELINE_INVALID/{reason}")]);
        assert_eq!(found(right), [""; 0]);
    }
}

#[test]
fn admission_refuses_text_that_it_cannot_trust() {
    let twice = yaml(
        &[&SEND.replace("id: send", "id: a")],
        "interrupt_before: []\ninterrupt_before: [a]",
    );
    for text in [
        twice.as_str(),
        "nodes: [",
        "",
        "plain words",
        "entry_point: a",
    ] {
        let refusal = policy().admit_pipeline(&spec(text.into())).unwrap_err();
        assert!(
            ["PIPELINE_INVALID", "UNKNOWN_TARGET"].contains(&refusal.code()),
            "{text}"
        );
    }
}

#[test]
fn each_size_limit_is_reported_just_past_its_edge() {
    let many = |item: &str, count: usize| {
        let items: Vec<_> = (0..count)
            .map(|n| item.replace('#', &n.to_string()))
            .collect();
        items.join(", ")
    };
    let node = |fields: String| yaml(&[&format!("{{id: a, {fields}}}")], "");
    let top = |more: String| yaml(&["{id: a}"], &more);
    type Writer<'a> = &'a dyn Fn(usize) -> String;
    let cases: [(&str, usize, Writer); 13] = [
        ("nodes", 128, &|n| {
            format!("entry_point: n0\nnodes: [{}]", many("{id: n#}", n))
        }),
        ("state", 256, &|n| {
            top(format!("state: {{{}}}", many("k#: str", n)))
        }),
        ("interrupt_after", 128, &|n| {
            top(format!("interrupt_after: [{}]", many("a", n)))
        }),
        ("interrupt_before", 128, &|n| {
            top(format!("interrupt_before: [{}]", many("a", n)))
        }),
        ("nodes", 64, &|n| {
            node(format!("type: decision, nodes: [{}]", many("a", n)))
        }),
        ("depth", 64, &|n| {
            top(format!("state: {}{}", "[".repeat(n - 1), "]".repeat(n - 1)))
        }),
        ("routes", 64, &|n| {
            node(format!("type: router, routes: [{}]", many("a", n)))
        }),
        ("branches", 16, &|n| {
            node(format!(
                "type: parallel, branches: [{}]",
                many("{node: a}", n)
            ))
        }),
        ("max_concurrency", 8, &|n| {
            node(format!("type: parallel, max_concurrency: {n}"))
        }),
        ("max_items", 64, &|n| {
            node(format!("type: map, max_items: {n}"))
        }),
        ("tool_names", 64, &|n| {
            node(format!("type: llm, tool_names: {{{}}}", many("k#: [t]", n)))
        }),
        ("tool_names", 256, &|n| {
            node(format!("type: llm, tool_names: {{k: [{}]}}", many("t#", n)))
        }),
        ("code", 256 << 10, &|n| {
            node(format!("type: code, code: {}", "x".repeat(n)))
        }),
    ];
    for (reason, most, write) in cases {
        let exceeded = |size| {
            let pipeline = Pipeline::from_yaml(&write(size)).unwrap();
            let limits = pipeline
                .findings()
                .iter()
                .filter(|it| it.code == "PIPELINE_LIMIT_EXCEEDED");
            limits.map(|it| it.reason.unwrap()).collect::<Vec<_>>()
        };
        assert_eq!((exceeded(most), exceeded(most + 1)), (vec![], vec![reason]));
    }
}
