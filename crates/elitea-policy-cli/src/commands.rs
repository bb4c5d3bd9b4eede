//! The commands, one file each.

mod check;
mod decide;
mod graph;
mod init;

use crate::{Failure, Outcome};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Check agent, pipeline and policy files
    Check(check::Check),
    /// Write a hardened policy to start from
    Init(init::Init),
    /// Decide one tool call, and list every rule that bears on it
    Decide(decide::Decide),
    /// Draw a pipeline as a Mermaid flowchart
    Graph(graph::Graph),
}

impl Command {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        match self {
            Self::Check(command) => command.run(),
            Self::Init(command) => command.run(),
            Self::Decide(command) => command.run(),
            Self::Graph(command) => command.run(),
        }
    }
}
