//! Which files `check` reads, under which policy, and how it exits.

use std::process::Stdio;

use crate::support::{Project, SENDS, STRICT, command, repository, run_in};

#[test]
fn the_examples_pass_under_their_own_policy() {
    let ran = run_in(&repository(), "check examples --deny-warnings");
    assert_eq!(ran.status, 0, "{ran:?}");
    assert!(ran.stdout.ends_with(" accepted by the policy\n"), "{ran:?}");
}

#[test]
fn the_exit_status_tells_errors_from_warnings_and_from_not_running() {
    let project = Project::with(&[
        ("p/a.yaml", SENDS),
        ("docs/README.md", "# Hi"),
        ("rules/strict.yaml", STRICT),
        ("rules/bad.yaml", "version: 1\ntier: {}"),
    ]);
    for (line, status) in [
        ("check", 0),
        ("check --tier critical", 0),
        ("check --deny-warnings", 1),
        ("check p --policy rules/strict.yaml", 1),
        ("check p --policy rules/strict.yaml --format sarif", 1),
        ("check p --policy rules/bad.yaml", 1),
        ("check rules/strict.yaml", 0),
        ("check rules/bad.yaml", 1),
        ("check docs", 2),
        ("check docs/README.md --policy rules/strict.yaml", 2),
        ("check p gone", 2),
        ("check p --policy gone.yaml", 2),
        ("check --tier urgent", 2),
        ("", 2),
        ("--version", 0),
    ] {
        let ran = project.run(line);
        assert_eq!(ran.status, status, "{line}: {ran:?}");
        assert_eq!(ran.stderr.is_empty(), status != 2, "{line}: {ran:?}");
    }
}

#[test]
fn the_nearest_policy_at_or_above_each_path_applies() {
    let policy = STRICT.replace("'**'", "'team/pay/**'");
    let project = Project::with(&[
        ("elitea-policy.yaml", &policy),
        ("team/pay/a.yaml", SENDS),
        ("team/b.yaml", SENDS),
    ]);
    let from_below = run_in(
        &project.path("team/pay"),
        "check a.yaml ../b.yaml --format json",
    );
    assert_eq!(
        from_below.findings(),
        [
            "../b.yaml warning PIPELINE_HITL_REQUIRED",
            "a.yaml error PIPELINE_HITL_REQUIRED"
        ]
    );

    project.write("team/pay/elitea-policy.yaml", "version: 1");
    let expected = [
        "team/b.yaml warning PIPELINE_HITL_REQUIRED",
        "team/pay/a.yaml error PIPELINE_HITL_REQUIRED",
        "team/pay/elitea-policy.yaml warning POLICY_NOT_APPLIED",
    ];
    assert_eq!(project.run("check --format json").findings(), expected);
    assert_eq!(
        project
            .run("check team ./team/b.yaml --format json")
            .findings(),
        expected
    );

    project.write("elitea-policy.json", "{\"version\": 1}");
    assert!(project.run("check").stderr.contains("keep one"));
}

#[test]
fn a_walk_honours_gitignore_alone_and_looks_in_hidden_folders() {
    let project = Project::with(&[
        (".gitignore", "build/\n"),
        (".ignore", "*.yaml\n"),
        ("build/a.yaml", SENDS),
        ("node_modules/x/a.yaml", SENDS),
        (".elitea/agents/a.yaml", SENDS),
    ]);
    assert_eq!(
        project.run("check --format json").findings(),
        [".elitea/agents/a.yaml warning PIPELINE_HITL_REQUIRED"]
    );
    assert_eq!(
        project.run("check build/a.yaml --format json").json()["files"],
        1
    );
}

#[cfg(unix)]
#[test]
fn links_and_odd_names_neither_stop_nor_hide_anything() {
    use std::os::unix::fs::symlink;

    let project = Project::with(&[
        ("common/a.txt", SENDS),
        ("p/\u{1b}[2J\n::error::x.yaml", SENDS),
    ]);
    symlink("..", project.path("p/loop")).unwrap();
    symlink("self.yaml", project.path("p/self.yaml")).unwrap();
    symlink("gone", project.path("p/lost.agent.md")).unwrap();
    symlink("../common/a.txt", project.path("p/linked.yaml")).unwrap();
    let found = project.run("check p --format json").findings();
    assert_eq!(
        found[1..],
        [
            "p/linked.yaml warning PIPELINE_HITL_REQUIRED",
            "p/lost.agent.md error FILE_UNREADABLE"
        ]
    );
    assert!(
        project
            .run("check p")
            .stdout
            .contains("--> p/\\u{1b}[2J\\n::error::x.yaml:4:5")
    );
}

#[test]
fn a_closed_pipe_changes_neither_the_status_nor_standard_error() {
    let project = Project::with(&[("elitea-policy.yaml", STRICT)]);
    (0..200).for_each(|n| project.write(&format!("{n}.yaml"), SENDS));
    let mut child = command(&project.path(""), "check")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), vec![]));
}
