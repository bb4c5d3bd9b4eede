//! Toolkits that an agent keeps in files of their own.

use elitea_policy::Policy;
use elitea_policy_lint::Linter;

use super::{CLEAN, front_matter, lines, lint, sources};

const BILLING: &str = r#"{"toolkit_name": "billing", "type": "mcp", "selected_tools": ["wire"],
"settings": {"pinned_tools": [{"name": "settle", "category": "payment"}]}}"#;

fn agent(path: &str) -> String {
    front_matter(&format!("name: A\ntoolkit_configs: [{{file: '{path}'}}]"))
}

#[test]
fn a_pin_in_the_named_file_counts_wherever_the_path_starts() {
    for path in [
        "tools/billing.json",
        "../tools/./billing.json",
        r"..\tools\billing.json",
    ] {
        let pipeline = format!(
            "entry_point: a
nodes: [{{id: a, type: mcp, toolkit_name: billing, tool: settle}}]
toolkit_configs: [{{file: '{path}'}}]"
        );
        let report = lint(&[
            ("agents/a.yaml", &pipeline),
            ("tools/billing.json", BILLING),
        ]);
        assert_eq!(
            lines(&report),
            ["agents/a.yaml:2:9 error PIPELINE_HITL_REQUIRED"]
        );
        assert_eq!(report.files, 1);
    }
}

#[test]
fn a_selected_tool_is_reported_where_the_agent_names_the_file() {
    assert_eq!(
        lines(&lint(&[
            ("a.agent.md", &agent("b.json")),
            ("b.json", BILLING)
        ])),
        ["a.agent.md:3:19 warning UNCHECKED_SENDER/undeclared_tool"]
    );
}

#[test]
fn an_agent_with_no_name_is_known_by_its_toolkit_configs() {
    let files = [
        ("a.yaml", "toolkit_configs: [{file: b.json}]"),
        ("b.json", BILLING),
    ];
    assert_eq!(
        lines(&lint(&files)),
        ["a.yaml:1:19 warning UNCHECKED_SENDER/undeclared_tool"]
    );
}

#[test]
fn a_file_that_is_not_checked_is_a_warning_at_a_tier_that_gates_calls() {
    let files = [("a.agent.md", &*agent("b.json"))];
    assert_eq!(
        lines(&lint(&files)),
        ["a.agent.md:3:19 warning UNCHECKED_SENDER/toolkit_file"]
    );
    assert_eq!(
        lines(&Linter::new(Policy::default()).lint(sources(&files))),
        CLEAN
    );
}

#[test]
fn a_toolkit_file_has_findings_only_if_an_agent_names_it() {
    let twice = "toolkit_name: a\ntoolkit_name: b\n";
    assert_eq!(
        lines(&lint(&[
            ("a.agent.md", &agent("b.yaml")),
            ("b.yaml", twice),
            ("c.yaml", twice)
        ])),
        ["b.yaml:2:1 error DUPLICATE_KEY"]
    );
}

#[test]
fn a_toolkit_file_with_an_agents_key_or_a_syntax_error_is_not_passed_over() {
    let found = |toolkit| {
        lines(&lint(&[
            ("a.agent.md", &agent("b.yaml")),
            ("b.yaml", toolkit),
        ]))
    };
    assert_eq!(
        found("{name: billing, type: mcp, instructions: hi, selected_tools: [wire]}"),
        ["a.agent.md:3:19 warning UNCHECKED_SENDER/undeclared_tool"]
    );
    let broken = found("name: billing\nsettings: {pinned_tools: [").concat();
    assert!(broken.contains("b.yaml:2:26 error"), "{broken}");
}

#[test]
fn the_toolkit_files_of_a_check_hold_128_mib_in_all() {
    // Two names of 64 bytes' cost each make 1 MiB with their characters.
    let toolkit = format!("toolkit_name: {}\ntype: b", "a".repeat((1 << 20) - 129));
    let uses = |times| format!("toolkit_configs: [{}]", "{file: c.yaml},".repeat(times));
    let refused = [1, 2].map(|more| {
        let (first, second) = (uses(127), uses(more));
        let files = [
            ("a.yaml", &*first),
            ("b.yaml", &second),
            ("c.yaml", &toolkit),
        ];
        lines(&lint(&files)).concat()
    });
    assert_eq!(refused, ["", "b.yaml:1:34 error FILE_TOO_LARGE"]);
}
