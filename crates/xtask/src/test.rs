//! `cargo xtask test`: every linter and test.

mod lint;
mod rust;

use std::time::Instant;

use crate::Result;

type Step = (&'static str, fn() -> Result);

/// In running order. Each step installs what it needs, so that it can also run alone.
const STEPS: &[Step] = &[
    ("rustfmt", lint::rustfmt),
    ("ruff", lint::ruff),
    ("biome", lint::biome),
    ("clippy", lint::clippy),
    ("rustdoc", lint::rustdoc),
    ("rust", rust::run),
];

pub(crate) fn step_names() -> String {
    let names: Vec<_> = STEPS.iter().map(|(name, _)| *name).collect();
    names.join(", ")
}

/// Runs the `chosen` steps, or all of them. One that fails does not stop the others.
pub(crate) fn run(chosen: &[&str]) -> Result {
    let is_step = |word: &str| STEPS.iter().any(|(name, _)| *name == word);
    if let Some(unknown) = chosen.iter().find(|word| !is_step(word)) {
        return Err(format!("`{unknown}` is not a step; choose from {}", step_names()).into());
    }
    let mut summary = String::new();
    let mut failed = Vec::new();
    for (name, step) in STEPS {
        if !chosen.is_empty() && !chosen.contains(name) {
            continue;
        }
        eprintln!("\n=== {name}");
        let start = Instant::now();
        let outcome = match step() {
            Ok(()) => "ok".to_owned(),
            Err(error) => {
                failed.push(*name);
                format!("FAILED: {error}")
            }
        };
        summary += &format!("{name:<12}{:>5} s  {outcome}\n", start.elapsed().as_secs());
    }
    print!("\n{summary}");
    if std::env::var_os("ELITEA_CONFORMANCE_DIR").is_none() {
        println!("The conformance tests did not run: ELITEA_CONFORMANCE_DIR is not set.");
    }
    if failed.is_empty() {
        return Ok(());
    }
    Err(format!("these steps failed: {}", failed.join(" ")).into())
}
