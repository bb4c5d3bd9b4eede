//! The sessions in the manual print what the manual shows.

use crate::support::{Project, repository};

/// A `yaml` block that starts with `# NAME` is written to that file. In a `console` block, each
/// `$ elitea-policy` line is run. Returns how many were.
fn run_page(page: &str) -> usize {
    let text = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let project = Project::with(&[]);
    let mut commands = 0;
    for block in text.split("\n```").skip(1).step_by(2) {
        if let Some(named) = block.strip_prefix("yaml\n# ") {
            project.write(named.lines().next().unwrap(), format!("# {named}\n"));
        }
        let session = block.strip_prefix("console").unwrap_or_default();
        for exchange in session.split("\n$ elitea-policy ").skip(1) {
            let (line, shown) = exchange.split_once('\n').unwrap();
            let ran = project.run(line);
            assert!(
                ran.stdout.trim_end() == shown.trim_end(),
                "{page}: `{line}` prints\n{}{}",
                ran.stdout,
                ran.stderr
            );
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_command_line_page_is_true() {
    assert_eq!(run_page("cli.md"), 5);
}

#[test]
fn the_pipelines_page_is_true() {
    assert_eq!(run_page("pipelines.md"), 3);
}

#[test]
fn the_guardrails_page_is_true() {
    assert_eq!(run_page("guardrails.md"), 1);
}
