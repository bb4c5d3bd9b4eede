//! Checks of agent, pipeline and policy files.

use std::path::PathBuf;

use elitea_policy::pipeline::PipelineSpec;
use elitea_policy::policy::PolicyFile;
use elitea_policy::{Policy, Tier};
use elitea_policy_cli::{CheckOptions, check_paths};
use elitea_policy_lint::{Linter, RULES, Source};
use serde::Deserialize;
use serde_json::json;

use crate::wire::{Answer, operations};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    text: String,
}

fn sources(files: Vec<File>) -> impl Iterator<Item = Source> {
    files
        .into_iter()
        .map(|file| Source::new(file.name, file.text).chosen())
}

pub(super) fn answer(policy: &Policy, operation: &str, request: &str) -> Answer<Option<String>> {
    let linter = |tier| Linter::new(policy.clone()).with_tier(tier);
    operations! { operation, request;
        "check_paths" { paths: Vec<PathBuf>, policy: Option<PathBuf>, tier: Option<Tier> } =>
            check_paths(&paths, &CheckOptions { policy, tier })?,
        "lint" { files: Vec<File>, tier: Option<Tier> } => linter(tier).lint(sources(files)),
        "lint_rules" {} => RULES,
        "graph" { files: Vec<File>, name: String, tier: Option<Tier> } => {
            let linter = linter(tier);
            linter.charts(sources(files).map(|source| linter.read(source)), &name)
        },
        "check_pipeline" { pipeline: PipelineSpec } => policy.check_pipeline(&pipeline)?,
        "admit_pipeline" { pipeline: PipelineSpec } => policy.admit_pipeline(&pipeline)?,
        "tier_of_file" { path: String } => policy.tier_of_file(&path),
        "diff" { new: String } => {
            let diff = policy.diff(&Policy::from_yaml(&new)?);
            json!({
                "loosens": diff.loosens(),
                "changes": diff.changes(),
                "text": diff.to_string(),
                "markdown": diff.to_markdown(),
            })
        },
        "test" { text: String } => policy.test(&text)?,
        "policy_schema" {} => PolicyFile::json_schema(),
    }
}
