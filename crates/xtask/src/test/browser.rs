//! The console in headless Chromium, with a Python worker that waits for it.

use super::python;
use crate::shell::{Run, cargo};
use crate::{Result, install};

pub(super) fn run() -> Result {
    install::system("chromium", "chromium")?;
    cargo("build --quiet --target-dir target --bin elitea-policy-server --example console-demo")
        .run()?;
    let tests = "--quiet crates/elitea-policy-control/browser";
    python::developed()?.command("pytest", tests).run()
}
