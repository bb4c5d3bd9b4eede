//! The `elitea-policy-server` command. It only wires the other crates together.

mod audit;
mod config;
mod gateway;
mod nats;
mod process;
mod serve;
mod token;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// glibc hands the buffers of a large call back to the system after each, and the next call pays
/// for fresh pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The control service and the LLM gateway of elitea-policy.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the control API and the gateway, on SQLite in the current folder unless told otherwise
    Serve(config::Config),
    /// Run the gateway alone, with no database
    #[command(mut_args = config::hide_if_of_serve)]
    Gateway(config::Config),
    /// Create, list and revoke API tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Verify and export the audit chains
    #[command(subcommand)]
    Audit(audit::Command),
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Serve(flags) => serve::run(flags).await,
        Command::Gateway(flags) => gateway::run(flags).await,
        Command::Token(command) => token::run(command).await,
        Command::Audit(command) => audit::run(command).await,
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
