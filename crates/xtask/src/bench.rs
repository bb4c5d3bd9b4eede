//! `cargo xtask bench`: runs the files under `bench/` and prints one table.

mod chart;
pub(crate) mod figures;
mod needs;
mod rounds;
mod table;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::install::{self, Venv};
use crate::shell::{cargo_outside, command, entries, path, share_lock_file};
use table::Table;

/// Gives the command that runs one benchmark, once all that it needs is there.
type Prepare = fn(&Path) -> Result<Command>;

const KEPT: &str = "target/figures";

/// Each folder of benchmarks, the extension that they have in it, and how to run one.
const KINDS: &[(&str, &str, Prepare)] = &[
    ("bench/src/bin", "rs", rust),
    ("bench/peers", "", peer),
    ("bench/python", "py", python),
    ("bench/node", "mjs", node),
];

/// Runs the benchmarks whose path holds one of `filters`, or all of them.
pub(crate) fn run(filters: &[&str]) -> Result {
    let chosen = choose(filters)?;
    if chosen.is_empty() {
        return Err("no benchmark under bench/ has that in its path".into());
    }
    share_lock_file("bench")?;
    std::fs::create_dir_all(path(KEPT))?;
    let mut table = Table::default();
    let mut problems = Vec::new();
    for (file, prepare) in chosen {
        let output = prepare(&file).and_then(|command| rounds::fastest(&file, command));
        let keep = |output: String| {
            table.add(&output)?;
            Ok(std::fs::write(kept_output(&file), output)?)
        };
        if let Err(error) = output.and_then(keep) {
            problems.push(format!(
                "{}: {error}",
                file.strip_prefix(path(""))?.display()
            ));
        }
    }
    print!("\n{table}");
    problems.extend(table.disagreements());
    if problems.is_empty() {
        return Ok(());
    }
    Err(problems.join("\n").into())
}

/// Where the last output of a benchmark is.
fn kept_output(benchmark: &Path) -> PathBuf {
    let name = benchmark.file_name().unwrap_or_default();
    path(KEPT).join(name).with_added_extension("tsv")
}

fn choose(filters: &[&str]) -> Result<Vec<(PathBuf, Prepare)>> {
    let mut chosen = Vec::new();
    for &(folder, extension, prepare) in KINDS {
        for file in entries(folder)? {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_benchmark =
                file.extension().unwrap_or_default() == extension && !name.starts_with(['_', '.']);
            let shown = format!("{folder}/{name}");
            if is_benchmark
                && (filters.is_empty() || filters.iter().any(|filter| shown.contains(filter)))
            {
                chosen.push((file, prepare));
            }
        }
    }
    Ok(chosen)
}

fn rust(file: &Path) -> Result<Command> {
    let mut cargo = cargo_outside("run --release --quiet", "bench");
    cargo.arg("--bin").arg(file.file_stem().unwrap_or_default());
    needs::provide(file, cargo)
}

fn peer(package: &Path) -> Result<Command> {
    let cargo = cargo_outside("run --release --quiet", package);
    needs::provide(package, cargo)
}

/// A benchmark with a `NAME.txt` beside it has an environment of its own.
fn python(file: &Path) -> Result<Command> {
    let own_requirements = file.with_extension("txt");
    let venv = if own_requirements.exists() {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        Venv::with(&format!("bench-{name}"), own_requirements)?
    } else {
        Venv::with("bench", "bench/python/requirements.txt")?
    };
    let mut python = venv.command("python", "");
    python.arg(file);
    needs::provide(file, python)
}

fn node(file: &Path) -> Result<Command> {
    install::npm("bench/node")?;
    let mut node = command("node", "");
    node.arg(file);
    needs::provide(file, node)
}
