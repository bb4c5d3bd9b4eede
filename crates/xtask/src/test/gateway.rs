//! The gateway, end to end: the real server, the official SDKs, NATS and the Presidio analyzer.

use std::path::PathBuf;

use crate::Result;
use crate::install::{self, Venv};
use crate::shell::{Run, cargo, command, path};

const SUITE: &str = "crates/elitea-policy-gateway/e2e";
const PRESIDIO_SUITE: &str = "crates/elitea-policy-gateway/e2e/test_presidio.py";
const NO_MICROMAMBA: &str = "`micromamba` is missing. Presidio needs spaCy's English model, which \
    comes from conda-forge. Install it as \
    https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html describes, \
    put it on PATH, and run `cargo xtask test presidio`";

pub(super) fn run() -> Result {
    install::npm(SUITE)?;
    let nats = install::system("nats-server", "nats-server")?;
    let mut pytest = pytest()?;
    pytest.env("ELITEA_TEST_NATS", nats);
    pytest.args([SUITE, "--ignore", PRESIDIO_SUITE]).run()
}

pub(super) fn presidio() -> Result {
    let python = presidio_python()?;
    let mut pytest = pytest()?;
    pytest.env("ELITEA_TEST_PRESIDIO_PYTHON", python);
    pytest.arg(PRESIDIO_SUITE).run()
}

fn pytest() -> Result<std::process::Command> {
    cargo("build --quiet --target-dir target --package elitea-policy-server").run()?;
    let venv = Venv::with("gateway", path(SUITE).join("requirements.txt"))?;
    let mut pytest = venv.command("pytest", "--quiet");
    pytest.env(
        "ELITEA_TEST_SERVER",
        path("target/debug/elitea-policy-server"),
    );
    Ok(pytest)
}

fn presidio_python() -> Result<PathBuf> {
    let (list, prefix) = (path(SUITE).join("presidio.yaml"), path("target/presidio"));
    install::when_changed(&list, &prefix, || {
        let micromamba = install::find("micromamba").ok_or(NO_MICROMAMBA)?;
        let mut create = command(micromamba, "create --quiet --yes --file");
        create.arg(&list).arg("--prefix").arg(&prefix).run()
    })?;
    Ok(prefix.join("bin/python"))
}
