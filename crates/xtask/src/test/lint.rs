//! Formatting and lints, over all the code in the repository.

use crate::install::{self, Venv};
use crate::shell::{Run, cargo, cargo_outside, command, entries, path, share_lock_file};
use crate::{Result, fuzz};

const LINTERS: &str = "crates/xtask/linters";

pub(super) fn rustfmt() -> Result {
    cargo("fmt --all --check").run()?;
    let outside = [path("bench"), path("bench/harness"), path("fuzz")];
    for package in outside.into_iter().chain(entries("bench/peers")?) {
        cargo_outside("fmt --check", package).run()?;
    }
    Ok(())
}

pub(super) fn clippy() -> Result {
    cargo("clippy --workspace --all-targets -- --deny warnings").run()
}

/// The peers of the benchmarks are left out: building them would take longer than all the tests.
pub(super) fn clippy_outside() -> Result {
    share_lock_file("bench")?;
    fuzz::prepare()?;
    for package in ["bench", "fuzz"] {
        cargo_outside("clippy --workspace", package)
            .args(["--", "--deny", "warnings"])
            .run()?;
    }
    Ok(())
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
