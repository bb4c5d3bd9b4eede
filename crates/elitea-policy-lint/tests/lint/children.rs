//! Finding a child in another file.

use elitea_policy::Tier;
use serde_json::json;

use super::{CLEAN, QUIET, SENDS, front_matter, lines, lint, linter, sources};

const CALLS: &str = "entry_point: call\nnodes: [{id: call, type: agent, tool: Team Notifier}]\n";

fn saved(version: &str, pipeline: &str) -> String {
    front_matter(&format!(
        "name: Team Notifier\nversion: {version}\n{pipeline}"
    ))
}

/// The findings in files whose name starts with `parent`, when only those are at the high tier.
fn in_parent(files: &[(&str, &str)]) -> Vec<String> {
    let linter = linter("agents: [{files: 'parent*', tier: high}]").with_tier(None);
    let mut found = lines(&linter.lint(sources(files)));
    found.retain(|line| line.starts_with("parent"));
    found
}

#[test]
fn the_finding_is_in_the_parent_and_its_path_leads_into_the_child() {
    let report = lint(&[
        ("parent.yaml", CALLS),
        ("team/n.pipeline.md", &saved("base", SENDS)),
    ]);
    let finding = &report.findings[0];
    assert_eq!(
        lines(&report)[0],
        "parent.yaml:2:9 error PIPELINE_HITL_REQUIRED"
    );
    assert_eq!(finding.path, ["call", "draft", "post"]);
    let steps: Vec<_> = finding
        .related
        .iter()
        .map(|it| (it.place.file.as_str(), it.place.line))
        .collect();
    assert_eq!(
        steps,
        [
            ("parent.yaml", 2),
            ("team/n.pipeline.md", 6),
            ("team/n.pipeline.md", 7)
        ]
    );
}

#[test]
fn a_named_version_is_the_child_and_otherwise_every_version_is() {
    let (safe, unsafe_version) = (saved("base", QUIET), saved("v2", SENDS));
    let found = |nested: &str| {
        let parent = front_matter(&format!("name: P\nnested_agents: [{nested}]"));
        in_parent(&[
            ("parent.agent.md", &parent),
            ("n.pipeline.md", &safe),
            ("n.v2.pipeline.md", &unsafe_version),
        ])
    };
    let refused = ["parent.agent.md:3:17 error PIPELINE_HITL_REQUIRED"];
    assert_eq!(found("{name: Team Notifier, version: base}"), CLEAN);
    assert_eq!(found("{name: Team Notifier, version: v2}"), refused);
    assert_eq!(found("{name: Team Notifier}"), refused);
    let missing = ["parent.agent.md:3:17 error PIPELINE_CHILD_UNREADABLE/missing"];
    assert_eq!(found("{name: Team Notifier, version: v3}"), missing);
}

#[test]
fn an_export_finds_its_child_by_uuid() {
    let paths = |wanted: &str| {
        let version = |uuid: &str, yaml: &str| json!({"import_version_uuid": uuid, "agent_type": "pipeline", "instructions": yaml});
        let mut parent = version("p1", CALLS);
        parent["tools"] = json!([{"import_uuid": "t1"}]);
        let export = json!({
            "applications": [
                {"name": "Parent", "import_uuid": "p", "versions": [parent]},
                {"name": "Renamed", "import_uuid": "c", "versions": [version("safe", QUIET), version("sends", SENDS)]},
            ],
            "toolkits": [{"import_uuid": "t1", "name": "Team Notifier", "type": "application",
                "settings": {"import_uuid": "c", "import_version_uuid": wanted}}],
        });
        let findings = lint(&[("export.json", &export.to_string())]).findings;
        findings
            .iter()
            .map(|finding| finding.path.join(">"))
            .collect::<Vec<_>>()
    };
    assert_eq!(paths("safe"), ["draft>post"]);
    assert_eq!(paths("sends"), ["call>draft>post", "draft>post"]);
}

#[test]
fn a_low_parent_is_refused_for_a_high_child() {
    let linter = linter("agents: [{files: n.pipeline.md, tier: high}]").with_tier(None);
    let report = linter.lint(sources(&[
        ("parent.yaml", CALLS),
        ("n.pipeline.md", &saved("base", SENDS)),
    ]));
    assert_eq!(
        lines(&report)[1],
        "parent.yaml:2:9 error PIPELINE_HITL_REQUIRED"
    );
    assert_eq!(report.findings[1].tier, Some(Tier::High));
    assert_eq!(
        report.findings[1].note.as_deref(),
        Some("checked at tier high, the child's own")
    );
}

#[test]
fn a_pipeline_behind_a_child_agent_is_checked() {
    let middle = front_matter("name: Team Notifier\nnested_pipelines: [{name: sender}]");
    let found = in_parent(&[
        ("parent.yaml", CALLS),
        ("m.agent.md", &middle),
        ("sender.yaml", SENDS),
    ]);
    assert_eq!(found, ["parent.yaml:2:9 error PIPELINE_HITL_REQUIRED"]);
}

#[test]
fn a_name_that_sixty_five_files_bear_is_not_followed() {
    let (child, names) = (
        saved("base", QUIET),
        (0..65).map(|n| format!("{n}.md")).collect::<Vec<_>>(),
    );
    let found = |count: usize| {
        let children = names[..count]
            .iter()
            .map(|name| (name.as_str(), child.as_str()));
        in_parent(&children.chain([("parent.yaml", CALLS)]).collect::<Vec<_>>())
    };
    assert_eq!(found(64), CLEAN);
    assert_eq!(
        found(65),
        ["parent.yaml:2:9 error PIPELINE_CHILD_UNREADABLE/ambiguous"]
    );
}

#[test]
fn among_many_namesakes_each_parent_finds_the_child_in_its_own_file() {
    let export = |n: usize| {
        let child = if n == 70 { SENDS } else { QUIET };
        let name = format!("{n}.yaml");
        (name, format!("{CALLS}\n---\nname: Team Notifier\n{child}"))
    };
    let exports: Vec<_> = (0..100).map(export).collect();
    let files: Vec<_> = exports
        .iter()
        .map(|(name, text)| (&**name, &**text))
        .collect();
    let report = lint(&files);
    let found = report.findings.iter().map(|it| (&*it.place.file, it.code));
    assert_eq!(
        Vec::from_iter(found),
        [("70.yaml", "PIPELINE_HITL_REQUIRED"); 2]
    );
}

#[test]
fn a_toolkit_is_not_taken_for_a_pipeline_of_the_same_name() {
    let uses_jira =
        "entry_point: a\nnodes: [{id: a, type: llm, tool_names: {jira: [list_projects]}}]\n";
    assert_eq!(lines(&lint(&[("jira.yaml", uses_jira)])), CLEAN);
    let attached = format!("{uses_jira}toolkits: [{{toolkit: jira, type: jira}}]");
    assert_eq!(
        in_parent(&[("parent.yaml", &attached), ("jira.yaml", SENDS)]),
        CLEAN
    );
}

#[test]
fn a_chain_of_agents_is_followed_eight_levels_down_and_refused_below() {
    let found = |levels: usize| {
        let agent = |n: usize| {
            front_matter(&format!(
                "name: c{n}\nnested_agents: [{{name: c{}}}]",
                n + 1
            ))
        };
        let mut files: Vec<_> = (1..levels)
            .map(|n| (format!("c{n}.agent.md"), agent(n)))
            .collect();
        files.extend([
            ("parent.agent.md".into(), agent(0)),
            (format!("c{levels}.yaml"), SENDS.into()),
        ]);
        in_parent(
            &files
                .iter()
                .map(|(name, text)| (name.as_str(), text.as_str()))
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        found(8),
        ["parent.agent.md:3:17 error PIPELINE_HITL_REQUIRED"]
    );
    assert_eq!(
        found(9),
        ["parent.agent.md:1:1 error PIPELINE_COMPOSITION_INVALID/too_deep"]
    );
}
