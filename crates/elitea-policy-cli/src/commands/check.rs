//! `elitea-policy check`.

use std::path::PathBuf;

use elitea_policy::Tier;
use elitea_policy_lint::Severity;

use crate::format::Format;
use crate::policy_file::{PolicyOption, tier_parser};
use crate::{CheckOptions, Failure, Outcome, check_paths};

#[derive(Debug, clap::Args)]
pub(crate) struct Check {
    /// Files, folders and zips
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    policy: PolicyOption,
    /// The lowest risk tier of every file; the policy's `agents` can raise it
    #[arg(long, value_parser = tier_parser())]
    tier: Option<Tier>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with status 1 on a warning too
    #[arg(long)]
    deny_warnings: bool,
}

impl Check {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        let options = CheckOptions {
            policy: self.policy.policy,
            tier: self.tier,
        };
        let report = check_paths(&self.paths, &options)?;
        self.format.print(&report)?;
        let denied = if self.deny_warnings {
            report.findings.len()
        } else {
            report.count(Severity::Error)
        };
        Ok(Outcome::failed_if(denied > 0))
    }
}
