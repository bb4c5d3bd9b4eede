//! `cargo xtask`: the project's test, benchmark and fuzz commands.

mod bench;
mod fuzz;
mod install;
mod jobs;
mod shell;
mod test;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let has_flag = arguments.iter().any(|argument| argument.starts_with('-'));
    let result = match arguments.as_slice() {
        ["test", steps @ ..] if !has_flag => test::run(steps),
        ["bench", filters @ ..] if !has_flag => bench::run(filters),
        ["figures"] => bench::figures::run(),
        ["fuzz", seconds, targets @ ..] if !has_flag => fuzz::run(seconds, targets),
        _ => {
            eprintln!("{}", usage());
            return ExitCode::from(2);
        }
    };
    if let Err(error) = result {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn usage() -> String {
    format!(
        "\
cargo xtask test [STEP...]            every linter and test; installs what they need
cargo xtask bench [FILTER...]         the benchmarks whose path under bench/ holds a FILTER
cargo xtask figures                   their last results, into docs/performance.md
cargo xtask fuzz SECONDS [TARGET...]  the targets under fuzz/, each for that long

steps: {}",
        test::step_names().join(", ")
    )
}
