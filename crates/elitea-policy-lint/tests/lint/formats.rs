//! Each file format, and the ways in which people save them.

use elitea_policy_lint::Source;
use serde_json::json;

use super::{CLEAN, QUIET, SENDS, at, check, front_matter, lines, lint, linter};

const REFUSED: &str = "error PIPELINE_HITL_REQUIRED";

fn indented(text: &str, spaces: usize) -> String {
    text.lines()
        .map(|line| format!("{:spaces$}{line}\n", ""))
        .collect()
}

#[test]
fn the_send_is_found_at_its_place_in_every_format() {
    let version = json!({"name": "base", "agent_type": "pipeline", "instructions": format!("# é 🦊 \"x\"\n{SENDS}")});
    let export =
        json!({"applications": [{"name": "N", "import_uuid": "a1", "versions": [version]}]});
    let ascii_export = export
        .to_string()
        .replace('é', "\\u00e9")
        .replace('🦊', "\\ud83e\\udd8a");
    let files = [
        (
            "odd-type.json",
            json!({"name": "N", "agent_type": "Pipeline ", "instructions": SENDS}).to_string(),
        ),
        ("bare.yaml", SENDS.to_owned()),
        (
            "n.pipeline.md",
            format!(
                "---\nname: N\nagent_type: pipeline\npipeline_settings: {{nodes: [{{id: x}}]}}\n{SENDS}---\n"
            ),
        ),
        ("renamed.md", format!("---\nname: N\n{SENDS}---\n")),
        (
            "sdk.agent.md",
            format!("---\nname: N\nagent_type: pipeline\n---\n{SENDS}"),
        ),
        ("export.json", format!("{export:#}")),
        ("tabs.json", format!("{export:#}").replace("\n  ", "\n\t")),
        ("one-line.json", ascii_export),
        (
            "cli.yaml",
            format!(
                "name: N\nversions:\n  - name: base\n    instructions: |\n{}",
                indented(SENDS, 6)
            ),
        ),
        (
            "flat.yml",
            format!(
                "name: N\ninstructions: |- # the graph\n{}",
                indented(SENDS, 2)
            ),
        ),
        (
            "quoted.yaml",
            format!(
                "name: N\ninstructions: '# it''s\n\n{}  '\n",
                indented(SENDS, 2).replace('\n', "\n\n")
            ),
        ),
        (
            "sdk.yaml",
            format!(
                "name: N\nagent_type: pipeline\nsystem_prompt: |\n{}",
                indented(SENDS, 2)
            ),
        ),
    ];
    for (name, text) in files {
        assert_eq!(
            check(name, &text),
            [format!("{name}:{} {REFUSED}", at(&text, "{id: post"))]
        );
    }
}

#[test]
fn toolkit_types_and_pins_are_read_from_every_format() {
    let pays =
        "entry_point: a\nnodes: [{id: a, type: mcp, toolkit_name: BillingAPI, tool: settle}]\n";
    let settings =
        json!({"pinned_tools": [{"name": "settle", "category": "payment"}, {"name": "other"}]});
    let toolkit =
        json!({"import_uuid": "t1", "name": "Billing API", "type": "mcp", "settings": settings});
    let version = |tools| json!({"name": "base", "agent_type": "pipeline", "instructions": pays, "tools": [tools]});
    let config = json!({"toolkit_name": "BillingAPI", "type": "mcp", "settings": settings});
    let markdown = format!(
        "name: N\n{pays}toolkits: [{{toolkit: Billing API, type: mcp, settings: {settings}}}]"
    );
    let files = [
        ("a.pipeline.md", front_matter(&markdown)),
        ("b.json", json!({"applications": [{"versions": [version(json!({"import_uuid": "t1"}))]}], "toolkits": [toolkit]}).to_string()),
        ("c.json", json!({"name": "N", "versions": [version(toolkit)]}).to_string()),
        ("d.json", json!({"name": "N", "system_prompt": pays, "toolkit_configs": [{"config": config}]}).to_string()),
    ];
    for (name, text) in files {
        let report = lint(&[(name, &text)]);
        assert_eq!(report.findings.len(), 1, "{name}");
        assert!(
            report.findings[0]
                .message
                .contains("in the payment category"),
            "{name}"
        );
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_findings() {
    let markdown = format!("---\nname: N\n{SENDS}---\nText\n---\nMore\n");
    for (name, text) in [("p.yaml", SENDS), ("p.pipeline.md", &markdown)] {
        let clean = check(name, text);
        assert_eq!(check(name, &format!("\u{feff}{text}")), clean);
        assert_eq!(check(name, &text.replace('\n', "\r\n")), clean);
        assert_eq!(check(name, &text.replace('\n', "\r")), clean);
    }
    assert_eq!(
        check("p.yaml", &format!("{SENDS}---\nunrelated: true\n")),
        check("p.yaml", SENDS)
    );
    assert_eq!(
        check("p.yaml", &format!("%YAML 1.2\n---\n{SENDS}")),
        [format!("p.yaml:6:5 {REFUSED}")]
    );
    assert_eq!(
        check("p.yaml", &format!("{QUIET}---\n{SENDS}")),
        [format!("p.yaml:7:5 {REFUSED}")]
    );
}

#[test]
fn a_merged_node_is_found_where_it_is_used() {
    let text = "templates:
  send: &send {type: toolkit, toolkit_name: chat, tool: send_message}
entry_point: post
nodes:
  - <<: *send
    id: post
";
    assert_eq!(check("p.yaml", text), [format!("p.yaml:5:5 {REFUSED}")]);
}

#[test]
fn yes_no_and_off_are_strings() {
    let text = "entry_point: a
nodes:
  - {id: a, type: router, routes: [yes, no]}
  - {id: no, type: llm}
  - {id: yes, type: toolkit, toolkit_name: chat, tool: send_message}
";
    assert_eq!(lint(&[("p.yaml", text)]).findings[0].path, ["a", "yes"]);
    assert_eq!(
        check("a.agent.md", &front_matter("name: A\ncitations: off")),
        CLEAN
    );
}

#[test]
fn placeholders_may_stand_where_yaml_allows_no_brace() {
    let text = SENDS.replace("chat", "${CHAT:ops}");
    assert_eq!(check("p.yaml", &text), [format!("p.yaml:4:5 {REFUSED}")]);
}

#[test]
fn unrelated_files_are_passed_over_even_when_broken() {
    let report = lint(&[
        (
            "README.md",
            "# Agents\nSet `entry_point` and `nodes`, and `toolkit_name`.\n",
        ),
        ("post.md", "---\ntitle: [unclosed\n---\nagent_type\n"),
        (
            "skill.md",
            "---\nname: review\ndescription: Reviews code\n---\n",
        ),
        (
            ".github/agents/plan.agent.md",
            "---\nname: Plan\ntools: [search]\n---\n",
        ),
        (".github/agents/broken.agent.md", "---\nname: [\n---\n"),
        ("plan.agent.md", "---\nname: Plan\nhandoffs: []\n---\n"),
        (
            "package.json",
            r#"{"name": "x", "versions": ["1"], "tools": []}"#,
        ),
        ("chart.yaml", "{{- if .Values.on }}\nkind: [\n"),
        ("kind.yaml", "nodes: [{role: worker}]\n"),
        ("function.yaml", "entry_point: main\n"),
        ("empty.yaml", ""),
        ("photos.zip", "not a zip"),
        ("notes.txt", SENDS),
    ]);
    assert_eq!((report.files, lines(&report)), (0, vec![]));
}

#[test]
fn a_broken_agent_file_is_reported_and_the_others_are_still_checked() {
    let report = lint(&[
        (
            "a.yaml",
            "entry_point: a\nnodes:\n  - id: a\n   type: llm\n",
        ),
        ("b.agent.md", "---\nname: B\n"),
        ("c.agent.md", "\n---\nname: C\n---\n"),
        (
            "d.json",
            r#"{"name": "D", "agent_type": "pipeline", "instructions": "nodes: ]"}"#,
        ),
        (
            "e.yaml",
            &QUIET
                .replace("entry_point", "entrypoint")
                .replace("llm", "hitl, routes: {approve: END}"),
        ),
        ("f.yaml", SENDS),
        ("g.pipeline.md", SENDS),
    ]);
    let expected = [
        "a.yaml:4:4 error SYNTAX_INVALID",
        "b.agent.md:1:1 error AGENT_FILE_INVALID/front_matter",
        "c.agent.md:2:1 error AGENT_FILE_INVALID/front_matter",
        "d.json:1:65 error SYNTAX_INVALID",
        "e.yaml:1:1 error PIPELINE_INVALID/no_entry_point",
        "f.yaml:4:5 error PIPELINE_HITL_REQUIRED",
        "g.pipeline.md:1:1 error AGENT_FILE_INVALID/front_matter",
    ];
    assert_eq!(
        (report.files, lines(&report)),
        (7, expected.map(String::from).to_vec())
    );
}

#[test]
fn a_pipeline_in_another_encoding_is_an_error() {
    let utf16: Vec<u8> = format!("\u{feff}{SENDS}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1 = [SENDS.as_bytes(), b"# caf\xe9\n"].concat();
    let report = linter("").lint([
        Source::new("a.yaml", utf16),
        Source::new("b.yaml", latin1),
        Source::new("c.yaml", *b"\xff"),
    ]);
    assert_eq!(
        lines(&report),
        [
            "a.yaml:1:1 error FILE_UNREADABLE/encoding",
            "b.yaml:5:6 error FILE_UNREADABLE/encoding"
        ]
    );
}
