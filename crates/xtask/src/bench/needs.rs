//! What a benchmark can ask for, in a comment such as `# needs: cli hyperfine`.

use std::path::Path;
use std::process::Command;

use crate::shell::{Run, cargo, command, path};
use crate::{Result, install};

/// What a benchmark's file asks for. A peer's folder asks in its `main.rs`.
pub(super) fn of(benchmark: &Path) -> Result<Vec<String>> {
    let source = std::fs::read_to_string(match benchmark.is_dir() {
        true => benchmark.join("src/main.rs"),
        false => benchmark.to_owned(),
    })?;
    let lists = source.lines().filter_map(|line| {
        line.strip_prefix("# needs:")
            .or(line.strip_prefix("// needs:"))
    });
    Ok(lists
        .flat_map(str::split_whitespace)
        .map(String::from)
        .collect())
}

/// Installs or builds what `file` asks for, and tells `benchmark` where it is.
pub(super) fn provide(file: &Path, mut benchmark: Command) -> Result<Command> {
    for need in of(file)?.iter().map(String::as_str) {
        let location = match need {
            "cli" => release_binary("elitea-policy-cli", "elitea-policy")?,
            "server" => release_binary("elitea-policy-server", "elitea-policy-server")?,
            "python-package" => {
                let folder = crate::test::python::release()?;
                benchmark.env("PYTHONPATH", &folder);
                folder
            }
            "node-package" => node_package()?,
            "hyperfine" | "nats-server" | "nginx" | "wrk" => install::system(need, need)?,
            "time" => install::system(need, need)?,
            "conftest" => install::conda_forge(need)?,
            "libhyperscan-dev" => install::system("/usr/include/hs/hs.h", need)?,
            "postgresql" => install::system("pg_createcluster", need)?,
            _ => return Err(format!("`{need}` is not in {}", file!()).into()),
        };
        let variable = format!("BENCH_{}", need.to_uppercase().replace('-', "_"));
        benchmark.env(variable, location);
    }
    Ok(benchmark)
}

fn release_binary(package: &str, binary: &str) -> Result<std::path::PathBuf> {
    cargo("build --release --quiet --target-dir target --package")
        .arg(package)
        .run()?;
    Ok(path("target/release").join(binary))
}

fn node_package() -> Result<std::path::PathBuf> {
    command("node", "bindings/node/build.mjs").run()?;
    Ok(path("bindings/node/dist/index.js"))
}
