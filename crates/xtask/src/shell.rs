//! Running programs in the checkout.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use crate::Result;

/// The absolute form of a path from the top of the checkout.
pub(crate) fn path(relative: impl AsRef<Path>) -> PathBuf {
    let manifest_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let root = manifest_folder.ancestors().nth(2);
    root.unwrap_or(manifest_folder).join(relative)
}

/// The entries of a folder, sorted.
pub(crate) fn entries(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(path(folder))?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// A command that starts at the top of the checkout. `arguments` is split at spaces, so add paths
/// with [`Command::arg`].
pub(crate) fn command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command
        .args(arguments.split_whitespace())
        .current_dir(path(""));
    // `cargo run` describes this package in these. Build scripts that watch them would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

pub(crate) fn cargo(arguments: &str) -> Command {
    command("cargo", arguments)
}

/// Cargo, for a package outside the workspace. Run it from the top with `--manifest-path`, so that
/// all such packages share one build folder.
pub(crate) fn cargo_outside(verb: &str, package: impl AsRef<Path>) -> Command {
    let mut cargo = cargo(verb);
    cargo
        .arg("--manifest-path")
        .arg(package.as_ref().join("Cargo.toml"));
    cargo.env("CARGO_TARGET_DIR", path("target/outside"));
    cargo
}

/// Makes a package outside the workspace build the engine on the workspace's dependency versions.
pub(crate) fn share_lock_file(package: &str) -> Result {
    std::fs::copy(path("Cargo.lock"), path(package).join("Cargo.lock"))?;
    Ok(())
}

/// Shows a command, runs it, and fails if it does.
pub(crate) trait Run {
    /// Its output goes to standard error, which keeps standard output for results.
    fn run(&mut self) -> Result;
    /// Returns its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result {
        let line = announce(self);
        let status = self.stdout(std::io::stderr()).status();
        check(&line, status.map_err(|error| cannot_start(&line, &error))?)
    }

    fn read(&mut self) -> Result<String> {
        let line = announce(self);
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.map_err(|error| cannot_start(&line, &error))?;
        check(&line, output.status)?;
        Ok(String::from_utf8(output.stdout)?)
    }
}

fn announce(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(OsStr::to_string_lossy).collect();
    let line = words.join(" ").replace(&*path("").to_string_lossy(), "");
    eprintln!("$ {line}");
    line
}

fn cannot_start(line: &str, error: &std::io::Error) -> String {
    format!("cannot start `{line}`: {error}")
}

fn check(line: &str, status: ExitStatus) -> Result {
    if status.success() {
        return Ok(());
    }
    Err(format!("`{line}` ended with {status}").into())
}
