//! The linter, tested through its public interface.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod archives;
mod children;
mod formats;
mod policy;
mod robustness;
mod rules;
mod secrets;
mod toolkit_files;

use elitea_policy::Tier;
use elitea_policy_lint::{Finding, Linter, Report, Source};

const STRICT: &str =
    "version: 1\ntiers: {high: {require_hitl: true, run_caps: {max_tool_calls: 80}}}\n";

/// Refused at line 4, column 5.
const SENDS: &str = "entry_point: draft
nodes:
  - {id: draft, type: llm, transition: post}
  - {id: post, type: toolkit, toolkit_name: chat, tool: send_message}
";

const QUIET: &str = "entry_point: draft\nnodes: [{id: draft, type: llm}]\n";
const CLEAN: [&str; 0] = [];

fn linter(more_policy: &str) -> Linter {
    let linter = Linter::from_policy_file("elitea-policy.yaml", &format!("{STRICT}{more_policy}"));
    linter.unwrap().with_tier(Some(Tier::High))
}

fn sources(files: &[(&str, &str)]) -> Vec<Source> {
    files
        .iter()
        .map(|&(name, text)| Source::new(name, text))
        .collect()
}

fn lint(files: &[(&str, &str)]) -> Report {
    linter("").lint(sources(files))
}

/// One line for each finding: place, severity, code and reason.
fn lines(report: &Report) -> Vec<String> {
    let line = |finding: &Finding| {
        let (at, severity) = (&finding.place, finding.severity.as_str());
        let reason = finding
            .reason
            .map(|reason| format!("/{reason}"))
            .unwrap_or_default();
        format!(
            "{}:{}:{} {severity} {}{reason}",
            at.file, at.line, at.column, finding.code
        )
    };
    report.findings.iter().map(line).collect()
}

fn check(name: &str, text: &str) -> Vec<String> {
    lines(&lint(&[(name, text)]))
}

/// The line and column, as `check` prints them, at which `needle` first stands.
fn at(text: &str, needle: &str) -> String {
    let position = elitea_policy::document::Position::of(text, text.find(needle).unwrap());
    format!("{}:{}", position.line, position.column)
}

fn front_matter(keys: &str) -> String {
    format!("---\n{keys}\n---\nBe kind.\n")
}
