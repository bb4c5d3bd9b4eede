//! The `elitea-policy` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    elitea_policy_cli::run(std::env::args_os()).into()
}
