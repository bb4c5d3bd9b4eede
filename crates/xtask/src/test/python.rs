//! The Python package: its types and tests, and installs of it into empty folders.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::node;
use crate::Result;
use crate::install::{self, Venv};
use crate::shell::{Run, cargo, command, entries, path};

const PACKAGE: &str = "bindings/python";

fn tools() -> Result<Venv> {
    Venv::with("python", path(PACKAGE).join("tests/requirements.txt"))
}

/// The tools, with a debug build of the package among them.
pub(super) fn developed() -> Result<Venv> {
    let tools = tools()?;
    let mut develop = tools.command("maturin", "develop --quiet");
    develop.current_dir(path(PACKAGE)).run()?;
    Ok(tools)
}

/// Some tests talk to the real server, and one hands a run to Node.
pub(super) fn run() -> Result {
    cargo("build --quiet --target-dir target --package elitea-policy-server").run()?;
    install::npm("")?;
    command("node", "bindings/node/build.mjs --debug").run()?;
    let tools = developed()?;
    let tool = |program, arguments| {
        let mut tool = tools.command(program, arguments);
        tool.current_dir(path(PACKAGE)).run()
    };
    let types = tool("mypy", "python ../../examples/python-worker");
    let stubs = tool("python", "-m mypy.stubtest elitea_policy._native");
    tool("pytest", "--quiet").and(types).and(stubs)
}

/// Builds the optimised package, and returns the folder that it can be imported from.
pub(crate) fn release() -> Result<PathBuf> {
    let (wheels, unpacked) = (path("target/wheels"), path("target/python-package"));
    let tools = tools()?;
    let mut build = tools.command("maturin", "build --release --quiet --out");
    build.arg(&wheels).current_dir(path(PACKAGE)).run()?;
    let mut install = tools.command("pip", "install --quiet --upgrade --no-index elitea-policy");
    install
        .arg("--find-links")
        .arg(wheels)
        .arg("--target")
        .arg(&unpacked)
        .run()?;
    Ok(unpacked)
}

pub(super) fn packages() -> Result {
    node::in_scratch_folder(install_each_way)
}

fn install_each_way(scratch: &Path) -> Result {
    let (source, tools) = (scratch.join("source"), tools()?);
    node::snapshot(&source)?;

    // pip builds the wheel from the sdist, so one build proves both.
    let (sdists, wheels) = (scratch.join("sdist"), scratch.join("wheel"));
    let mut sdist = building(
        tools.command("maturin", "sdist --out"),
        &source.join(PACKAGE),
    );
    sdist.arg(&sdists).run()?;
    let mut wheel = building(tools.command("pip", "wheel --quiet --wheel-dir"), scratch);
    wheel.arg(&wheels).args(entries(sdists)?).run()?;
    for wheel in entries(wheels)? {
        use_from_pip(&wheel.display().to_string(), &scratch.join("from-wheel"))?;
    }
    let url = format!("git+file://{}", source.display());
    use_from_pip(&url, &scratch.join("from-git"))?;

    let project = scratch.join("from-git");
    command("git", "init --quiet").current_dir(&project).run()?;
    let mut hook = building(tools.command("pre-commit", "try-repo --verbose"), &project);
    hook.arg(source)
        .env("PRE_COMMIT_HOME", scratch.join("hooks"))
        .run()
}

fn building(command: Command, folder: &Path) -> Command {
    let mut command = node::building(command, folder);
    command.env("MATURIN_PEP517_ARGS", "--profile dev");
    command
}

fn use_from_pip(package: &str, folder: &Path) -> Result {
    command("cp", "-R examples").arg(folder).run()?;
    let environment = folder.with_extension("venv");
    command("python3", "-m venv").arg(&environment).run()?;
    let installed = |program, arguments| {
        building(
            command(environment.join("bin").join(program), arguments),
            folder,
        )
    };
    installed("pip", "install --quiet").arg(package).run()?;
    installed("elitea-policy", "check").run()?;
    let answer = folder.with_extension("answer");
    fs::write(&answer, "y")?;
    let mut worker = installed("python", "python-worker/worker.py");
    if !worker
        .stdin(fs::File::open(answer)?)
        .read()?
        .contains("I refunded")
    {
        return Err("the example did not make its refund".into());
    }
    Ok(())
}
