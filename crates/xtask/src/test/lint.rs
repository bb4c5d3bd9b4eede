//! Formatting and lints, over all the code in the repository.

use crate::Result;
use crate::install::{self, Venv};
use crate::shell::{Run, cargo, cargo_outside, command, entries, path};

const LINTERS: &str = "crates/xtask/linters";

pub(super) fn rustfmt() -> Result {
    cargo("fmt --all --check").run()?;
    let outside = [path("bench"), path("bench/harness")];
    for package in outside.into_iter().chain(entries("bench/peers")?) {
        cargo_outside("fmt --check", package).run()?;
    }
    Ok(())
}

pub(super) fn clippy() -> Result {
    cargo("clippy --workspace --all-targets -- --deny warnings").run()
}

pub(super) fn rustdoc() -> Result {
    cargo("doc --no-deps --lib")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()
}

pub(super) fn ruff() -> Result {
    let venv = Venv::with("linters", path(LINTERS).join("requirements.txt"))?;
    let lints = venv.command("ruff", "check").run();
    lints.and(venv.command("ruff", "format --check").run())
}

pub(super) fn biome() -> Result {
    command(
        install::npm(LINTERS)?.join("biome"),
        "ci --error-on-warnings",
    )
    .run()
}
