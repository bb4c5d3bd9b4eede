//! `elitea-policy diff`.

use std::path::PathBuf;

use crate::{Failure, Outcome, policy_file, terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Diff {
    /// The policy in force
    old: PathBuf,
    /// The proposed policy
    new: PathBuf,
    /// How to print the changes
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    Json,
}

impl Diff {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        let diff = policy_file::load(&self.old)?.diff(&policy_file::load(&self.new)?);
        match self.format {
            Format::Text => terminal::print_lines(&diff.to_string()),
            Format::Markdown => terminal::print_lines(&diff.to_markdown()),
            Format::Json => terminal::print_json(&diff),
        }?;
        Ok(Outcome::failed_if(diff.loosens()))
    }
}
