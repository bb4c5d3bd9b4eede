//! `cargo xtask test`: every linter and test.

mod browser;
mod gateway;
mod lint;
mod node;
pub(crate) mod python;
mod rust;

use crate::{Result, fuzz, jobs};

type Step = (&'static str, fn() -> Result);

/// In running order. Each step installs what it needs, so that it can also run alone.
const STEPS: &[Step] = &[
    ("rustfmt", lint::rustfmt),
    ("ruff", lint::ruff),
    ("biome", lint::biome),
    ("clippy", lint::clippy),
    ("rustdoc", lint::rustdoc),
    ("rust", rust::run),
    ("gateway", gateway::run),
    ("presidio", gateway::presidio),
    ("node", node::run),
    ("python", python::run),
    ("browser", browser::run),
    ("pip", python::packages),
    ("packages", node::packages),
    ("clippy-tools", lint::clippy_outside),
    ("fuzz", fuzz::replay_seeds),
];

pub(crate) fn step_names() -> Vec<&'static str> {
    STEPS.iter().map(|(name, _)| *name).collect()
}

/// Runs the `chosen` steps, or all of them.
pub(crate) fn run(chosen: &[&str]) -> Result {
    let result = jobs::run(&step_names(), chosen, |name| {
        let mut named = STEPS.iter().filter(|(step, _)| *step == name);
        named.try_for_each(|(_, step)| step())
    });
    if std::env::var_os("ELITEA_CONFORMANCE_DIR").is_none() {
        println!("The conformance tests did not run: ELITEA_CONFORMANCE_DIR is not set.");
    }
    result
}
