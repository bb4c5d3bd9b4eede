//! The `elitea-policy` command as a library, so that the Python and Node packages can ship it.
//!
//! [`run`] is the whole command. [`check_paths`] is `check` without the printing.

#![forbid(unsafe_code)]

mod commands;
mod failure;
mod format;
mod inputs;
mod policy_file;
mod terminal;
mod walk;

use std::ffi::OsString;

use clap::Parser;

use self::commands::Command;
pub use self::failure::Failure;
pub use self::inputs::{CheckOptions, check_paths};
pub use self::policy_file::read as read_policy_file;

/// Checks what AI agents may do: approvals, run caps, output contracts and guardrails.
#[derive(Debug, Parser)]
#[command(name = "elitea-policy", bin_name = "elitea-policy", version)]
#[command(after_help = "Exit status: 0 clean or warnings only, 1 errors found, 2 could not run.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// How a command that could run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Passed,
    Failed,
}

impl Outcome {
    pub(crate) fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Passed }
    }
}

/// Runs the command line `args`, whose first item is the program's name, and returns the exit
/// status. It never ends the process.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    const COULD_NOT_RUN: u8 = 2;
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            // With the stream closed, there is nowhere left to say so.
            let _ = usage.print();
            return if usage.use_stderr() { COULD_NOT_RUN } else { 0 };
        }
    };
    match cli.command.run() {
        Ok(Outcome::Passed) => 0,
        Ok(Outcome::Failed) => 1,
        Err(failure) => {
            terminal::complain(&failure.to_string());
            COULD_NOT_RUN
        }
    }
}
