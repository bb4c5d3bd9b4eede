//! `init`, `decide` and `graph`.

use elitea_policy::{Policy, Tier};
use serde_json::json;

use crate::support::{Project, SENDS, repository, run_in};

#[test]
fn init_writes_a_policy_that_refuses_an_ungated_send() {
    let project = Project::with(&[]);
    assert_eq!(project.run("init").status, 0);
    assert_eq!(project.run("check --deny-warnings").status, 0);
    project.write("deep/er/a.yaml", SENDS);
    assert_eq!(
        project.run("check --format json").findings(),
        ["deep/er/a.yaml error PIPELINE_HITL_REQUIRED"]
    );

    let text = std::fs::read_to_string(project.path("elitea-policy.yaml")).unwrap();
    let policy = Policy::from_yaml(&text).unwrap();
    assert!(policy.requires_hitl(Tier::Critical));
    let key = format!("AKIA{}", "FAKE".repeat(4));
    for stage in [
        elitea_policy::guardrail::Stage::Input,
        elitea_policy::guardrail::Stage::Output,
    ] {
        assert!(
            policy
                .guardrail(stage, &Default::default())
                .check(&key)
                .text
                .starts_with("[REDACTED")
        );
    }
}

#[test]
fn the_commented_sections_of_the_new_policy_load() {
    let project = Project::with(&[]);
    project.run("init");
    let text = std::fs::read_to_string(project.path("elitea-policy.yaml")).unwrap();
    let uncommented = ["toolkits:", "rules:", "ignore:", "run_caps:", "- {", "  "]
        .iter()
        .fold(text.replace("#   elitea-policy", "#"), |text, start| {
            text.replace(&format!("# {start}"), start)
        });
    let policy = Policy::from_yaml(&uncommented).unwrap();
    assert_eq!(
        (
            policy.file().rules.len(),
            policy.file().ignore.len(),
            policy.file().agents.len()
        ),
        (1, 1, 2)
    );
}

#[test]
fn init_never_overwrites() {
    let project = Project::with(&[("elitea-policy.json", "{\"version\": 1}")]);
    assert_eq!(project.run("init").status, 2);
    assert!(!project.path("elitea-policy.yaml").exists());
}

#[test]
fn decide_uses_the_nearest_policy_and_the_arguments() {
    let folder = repository().join("examples/support-desk");
    let decide = |more: &str| {
        run_in(
            &folder,
            &format!("decide billing refund --tier low --format json {more}"),
        )
    };
    assert_eq!(
        decide("--arguments {\"amount\":20}").json()["effect"],
        "allow"
    );
    let denied = decide("--arguments {\"amount\":900}").json();
    assert_eq!(
        denied["approval_rule"],
        json!({"source": "rule", "name": "large-refunds"})
    );
    assert_eq!(
        (&denied["effect"], &denied["policy"]),
        (&json!("deny"), &json!("../elitea-policy.yaml"))
    );
    assert_eq!(decide("--arguments {amount:20}").status, 2);
}

#[test]
fn decide_needs_a_tier_and_a_policy_that_loads() {
    let project = Project::with(&[]);
    assert_eq!(project.run("decide slack send_message").status, 2);
    assert!(
        project
            .run("decide slack send_message --tier high")
            .stdout
            .starts_with("require_approval\n")
    );
    project.write("elitea-policy.yaml", "version: 1\nrule: []");
    let ran = project.run("decide slack send_message --tier high");
    assert!(
        ran.status == 2 && ran.stderr.starts_with("error: elitea-policy.yaml:2:1: "),
        "{ran:?}"
    );
}

#[test]
fn graph_marks_a_path_into_a_child_beside_the_file() {
    let parent = "entry_point: call\nnodes: [{id: call, type: agent, tool: child}]";
    let project = Project::with(&[("parent.yaml", parent), ("child.yaml", SENDS)]);
    assert!(
        project
            .run("graph parent.yaml")
            .stdout
            .contains("n0[\"call<br/>agent<br/>child\"]:::offending")
    );
}

#[test]
fn graph_says_why_it_draws_nothing() {
    let versions = json!({"name": "N", "versions": [{"name": "a", "instructions": SENDS}, {"name": "b", "instructions": SENDS}]});
    let project = Project::with(&[
        ("two.json", &versions.to_string()),
        ("bad.yaml", "nodes: ]"),
        ("other.yaml", "a: 1"),
    ]);
    assert!(project.run("graph two.json").stderr.contains("N@a, N@b"));
    assert_eq!(project.run("graph two.json --name N@b").status, 0);
    assert!(
        project
            .run("graph bad.yaml")
            .stderr
            .starts_with("error: bad.yaml:1:8: ")
    );
    assert_eq!(
        project.run("graph other.yaml").stderr,
        "error: other.yaml holds no pipeline\n"
    );
}
