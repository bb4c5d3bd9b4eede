//! `test` and `diff`.

use crate::support::{Project, repository, run_in};

const DEFAULTS: &str = "version: 1\n";
const LOOSER: &str = "version: 1
tiers: {high: {approval: [delete, payment], run_caps: {max_tool_calls: 500}}}
sensitive_tools: {jira: [create_issue]}
";

/// The first block of the manual's page with this label and this beginning.
fn documented(label: &str, beginning: &str) -> String {
    let page = std::fs::read_to_string(repository().join("docs/testing-policies.md")).unwrap();
    let (_, rest) = page
        .split_once(&format!("```{label}\n{beginning}"))
        .unwrap();
    format!("{beginning}{}", rest.split_once("```").unwrap().0)
}

#[test]
fn the_documented_cases_pass_and_fail_as_the_manual_shows() {
    let cases = documented("yaml", "cases:");
    let project = Project::with(&[
        ("elitea-policy.yaml", DEFAULTS),
        ("elitea-policy.test.yaml", &cases),
    ]);
    let passed = project.run("test");
    assert_eq!(passed.status, 0, "{passed:?}");
    assert_eq!(
        passed.stdout,
        "elitea-policy.test.yaml: 2 of 2 passed, with elitea-policy.yaml\n2 passed, 0 failed\n"
    );

    project.write("looser.yaml", LOOSER);
    let failed = project.run("test --policy looser.yaml");
    assert_eq!(failed.status, 1);
    let shown = documented("text", "FAIL");
    assert!(
        shown.lines().all(|line| failed.stdout.contains(line)),
        "{}",
        failed.stdout
    );
    let report = project
        .run("test . elitea-policy.test.yaml --policy looser.yaml --format json")
        .json();
    assert_eq!(
        (&report["passed"], &report["failed"]),
        (&0.into(), &2.into())
    );
    assert_eq!(report["files"][0]["cases"][0]["result"]["effect"], "allow");
}

#[test]
fn each_test_file_meets_the_policy_nearest_to_it() {
    let cases = documented("yaml", "cases:");
    let project = Project::with(&[
        ("elitea-policy.yaml", DEFAULTS),
        ("tests/a.policy.test.yaml", &cases),
        ("team/elitea-policy.yaml", LOOSER),
        ("team/b.policy.test.yml", &cases),
        ("other.test.yaml", "not: ours"),
    ]);
    assert!(project.run("test").stdout.ends_with("2 passed, 2 failed\n"));
}

#[test]
fn tests_that_cannot_run_exit_with_2() {
    let project = Project::with(&[("bad.yaml", "cases:\n  - {name: a, decid: {}}\n")]);
    for (line, problem) in [
        ("test", "no file in . is named *policy.test.yaml"),
        ("test absent.yaml", "absent.yaml"),
        (
            "test bad.yaml",
            "bad.yaml:2:15: `cases[0].decid`: unknown key; did you mean `decide`?",
        ),
    ] {
        let ran = project.run(line);
        assert!(ran.status == 2 && ran.stderr.contains(problem), "{ran:?}");
    }
}

#[test]
fn a_failure_prints_no_secret_and_no_escape_code() {
    let key = ["AKIA", &"FAKE".repeat(4)].concat();
    let cases = format!(
        "cases: [{{name: \"\\e[2J\", guardrail: {{stage: output, text: {key}}}, expect: {{text: masked}}}}]"
    );
    let project = Project::with(&[("policy.test.yaml", &cases)]);
    for line in ["test", "test --format json"] {
        let ran = project.run(line);
        assert!(
            ran.status == 1 && !ran.stdout.contains(&key) && !ran.stdout.contains('\u{1b}'),
            "{ran:?}"
        );
    }
}

#[test]
fn the_repository_passes_its_own_policy_tests() {
    let ran = run_in(&repository(), "test examples testdata");
    assert_eq!(ran.status, 0, "{ran:?}");
}

#[test]
fn diff_fails_only_on_a_loosening() {
    let tighter = "version: 1\nmax_wall_seconds: 60\n";
    let project = Project::with(&[
        ("old.yaml", DEFAULTS),
        ("looser.yaml", LOOSER),
        ("tighter.yaml", tighter),
    ]);
    let looser = project.run("diff old.yaml looser.yaml");
    assert_eq!(
        (looser.status, looser.stdout),
        (1, documented("text", "Looser"))
    );
    let markdown = project.run("diff old.yaml tighter.yaml --format markdown");
    assert_eq!(markdown.status, 0);
    assert!(
        markdown
            .stdout
            .ends_with("- `max_wall_seconds`: set to 60; there was no limit\n")
    );
    let json = project
        .run("diff tighter.yaml old.yaml --format json")
        .json();
    assert_eq!(
        (&json["loosens"], &json["changes"][0]["direction"]),
        (&true.into(), &"looser".into())
    );
    assert_eq!(
        project.run("diff old.yaml old.yaml").stdout,
        "The policy is unchanged\n"
    );
    assert_eq!(project.run("diff old.yaml absent.yaml").status, 2);
}
