//! The commands, one file each.

mod check;
mod decide;
mod diff;
mod graph;
mod init;
mod scan;
mod test;

use crate::{Failure, Outcome};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Check agent, pipeline and policy files
    Check(check::Check),
    /// Write a hardened policy to start from
    Init(init::Init),
    /// Decide one tool call, and list every rule that bears on it
    Decide(decide::Decide),
    /// Stream text through the guardrails to standard output; exit 1 if it is blocked
    Scan(scan::Scan),
    /// Run a policy's tests
    Test(test::Test),
    /// Say what a change of policy loosens; exit 1 if it loosens anything
    Diff(diff::Diff),
    /// Draw a pipeline as a Mermaid flowchart
    Graph(graph::Graph),
}

impl Command {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        match self {
            Self::Check(command) => command.run(),
            Self::Init(command) => command.run(),
            Self::Decide(command) => command.run(),
            Self::Scan(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Diff(command) => command.run(),
            Self::Graph(command) => command.run(),
        }
    }
}
