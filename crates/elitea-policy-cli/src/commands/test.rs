//! `elitea-policy test`.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use elitea_policy::guardrail::{mask_secrets, mask_secrets_in_arguments};
use elitea_policy::scenario::{CaseReport, TestReport};
use elitea_policy::{Policy, document};
use serde::Serialize;

use crate::format::TextOrJson;
use crate::policy_file::{self, PolicyOption, absolute, read_up_to, slashed};
use crate::terminal::{self, escape};
use crate::{Failure, Outcome, walk};

const ENDINGS: [&str; 3] = ["policy.test.yaml", "policy.test.yml", "policy.test.json"];
const LONGEST_RESULT: usize = 600;

#[derive(Debug, clap::Args)]
pub(crate) struct Test {
    /// Test files, or folders to search for files named *policy.test.yaml
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyOption,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(Serialize)]
struct Summary {
    passed: usize,
    failed: usize,
    files: Vec<FileReport>,
}

#[derive(Serialize)]
struct FileReport {
    file: String,
    policy: Option<String>,
    #[serde(flatten)]
    report: TestReport,
}

impl Test {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        let mut policies = BTreeMap::new();
        let files = self
            .test_files()?
            .into_values()
            .map(|file| self.run_file(&file, &mut policies));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let summary = Summary {
            passed: files.iter().map(|file| file.report.passed).sum(),
            failed: files.iter().map(|file| file.report.failed).sum(),
            files,
        };
        match self.format {
            TextOrJson::Text => terminal::print_with(|out| summary.write(out)),
            TextOrJson::Json => {
                let json = format!("{:#}\n", serde_json::json!(summary));
                terminal::print(&mask_secrets_in_arguments(&json))
            }
        }?;
        Ok(Outcome::failed_if(summary.failed > 0))
    }

    /// Each file once, as the user would write it.
    fn test_files(&self) -> Result<BTreeMap<PathBuf, PathBuf>, Failure> {
        let mut files = BTreeMap::new();
        for path in &self.paths {
            let root = absolute(path)?;
            let mut any = false;
            for found in walk::walk(path, &root) {
                let below = found
                    .absolute
                    .strip_prefix(&root)
                    .unwrap_or(&found.absolute);
                let file: PathBuf = path.iter().chain(below).collect();
                let is_named = ENDINGS
                    .iter()
                    .any(|ending| slashed(&file).ends_with(ending));
                // The walk gives a folder only when it cannot enter it, and reading it says so.
                if found.chosen || is_named || file.is_dir() {
                    files.insert(found.absolute, file);
                    any = true;
                }
            }
            if !any {
                let message = format!("no file in {} is named *policy.test.yaml", path.display());
                return Err(Failure::new("NO_INPUTS", message));
            }
        }
        Ok(files)
    }

    /// `policies` keeps each policy that is loaded, since many test files share one.
    fn run_file(
        &self,
        path: &Path,
        policies: &mut BTreeMap<PathBuf, Policy>,
    ) -> Result<FileReport, Failure> {
        let policy_file = self.policy.locate(path)?;
        let policy = match policy_file.clone().map(|file| policies.entry(file)) {
            Some(Entry::Occupied(loaded)) => loaded.get().clone(),
            Some(Entry::Vacant(slot)) => {
                let policy = policy_file::load(slot.key())?;
                slot.insert(policy).clone()
            }
            None => Policy::default(),
        };
        let bytes =
            read_up_to(path, document::MAX_BYTES).map_err(|error| Failure::file(path, error))?;
        let text = String::from_utf8(bytes).map_err(|error| Failure::file(path, error))?;
        let file = slashed(path);
        let report = policy
            .test(&text)
            .map_err(|error| Failure::in_file(&file, &error))?;
        let policy = policy_file.as_deref().map(slashed);
        Ok(FileReport {
            file,
            policy,
            report,
        })
    }
}

impl Summary {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut say = |line: &str| writeln!(out, "{}", escape(&mask_secrets(line)));
        for FileReport { file, report, .. } in &self.files {
            for case in report.cases.iter().filter(|case| !case.failures.is_empty()) {
                failure_lines(file, case)
                    .iter()
                    .try_for_each(|line| say(line))?;
            }
        }
        for FileReport {
            file,
            policy,
            report,
        } in &self.files
        {
            let policy = policy.as_deref().unwrap_or("the built-in defaults");
            let policy = if report.own_policy {
                "its own policy"
            } else {
                policy
            };
            say(&format!(
                "{file}: {} of {} passed, with {policy}",
                report.passed,
                report.cases.len()
            ))?;
        }
        say(&format!("{} passed, {} failed", self.passed, self.failed))
    }
}

fn failure_lines(file: &str, case: &CaseReport) -> Vec<String> {
    let failures = case.failures.iter();
    let places = failures.map(|failure| {
        format!(
            "  {file}:{}:{}: {}",
            failure.line, failure.column, failure.message
        )
    });
    let result = case
        .result
        .iter()
        .map(|result| match mask_secrets(&result.to_string()) {
            text if text.len() <= LONGEST_RESULT => format!("  result: {text}"),
            text => format!(
                "  result: {}...",
                &text[..text.floor_char_boundary(LONGEST_RESULT)]
            ),
        });
    let heading = format!("FAIL {}", case.name);
    [heading]
        .into_iter()
        .chain(places)
        .chain(result)
        .chain([String::new()])
        .collect()
}
