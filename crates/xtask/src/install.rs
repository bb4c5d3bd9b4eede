//! Installing what a step needs, once.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::shell::{Run, command, path};

/// Finds a program, or a file given by its absolute path. If it is missing, root gets the Debian
/// `package` installed, and anyone else is told how.
pub(crate) fn system(name: &str, package: &str) -> Result<PathBuf> {
    if let Some(found) = find(name) {
        return Ok(found);
    }
    if find("apt-get").is_some() && command("id", "-u").read()?.trim() == "0" {
        command("apt-get", "update --quiet").run()?;
        command("apt-get", "install --quiet --yes --no-install-recommends")
            .args(package.split_whitespace())
            .env("DEBIAN_FRONTEND", "noninteractive")
            .run()?;
    }
    let advice = || {
        format!("`{name}` is missing; on Debian or Ubuntu, run `sudo apt-get install {package}`")
    };
    Ok(find(name).ok_or_else(advice)?)
}

/// Finds a program that Debian lacks, or installs conda-forge's build of it under `target/`.
pub(crate) fn conda_forge(name: &str) -> Result<PathBuf> {
    let prefix = path("target/conda").join(name);
    let program = find(name).unwrap_or_else(|| prefix.join("bin").join(name));
    if !program.exists() {
        let advice = || format!("`{name}` is missing; install it, or micromamba to fetch it");
        command(
            find("micromamba").ok_or_else(advice)?,
            "create --yes --quiet --channel conda-forge",
        )
        .arg(name)
        .arg("--prefix")
        .arg(prefix)
        .run()?;
    }
    Ok(program)
}

pub(crate) fn find(name: &str) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&search_path).chain(["/usr/sbin".into()]);
    folders
        .map(|folder| folder.join(name))
        .find(|file| file.exists())
}

/// A Python virtual environment under `target/`.
pub(crate) struct Venv(PathBuf);

impl Venv {
    /// The environment `name`, with the pinned packages of the file `requirements`.
    pub(crate) fn with(name: &str, requirements: impl AsRef<Path>) -> Result<Self> {
        let venv = Self(path("target/venv").join(name));
        let requirements = path(requirements);
        when_changed(&requirements, &venv.0, || {
            command(system("python3", "python3-venv")?, "-m venv")
                .arg(&venv.0)
                .run()?;
            let mut pip = venv.command(
                "python",
                "-m pip install --quiet --disable-pip-version-check",
            );
            pip.arg("--requirement").arg(&requirements).run()
        })?;
        Ok(venv)
    }

    /// The path of one of its programs, such as `python`.
    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(name)
    }

    /// One of its programs, run as if the environment were activated.
    pub(crate) fn command(&self, program: &str, arguments: &str) -> Command {
        let mut search_path = self.0.join("bin").into_os_string();
        search_path.push(":");
        search_path.push(std::env::var_os("PATH").unwrap_or_default());
        let mut command = command(self.program(program), arguments);
        command.env("VIRTUAL_ENV", &self.0).env("PATH", search_path);
        command
    }
}

/// Installs the locked packages of the npm project in `folder`. Returns the folder of its programs.
pub(crate) fn npm(folder: impl AsRef<Path>) -> Result<PathBuf> {
    let folder = path(folder);
    let modules = folder.join("node_modules");
    when_changed(&folder.join("package-lock.json"), &modules, || {
        let mut npm = command(
            system("npm", "npm")?,
            "ci --ignore-scripts --no-audit --no-fund",
        );
        npm.current_dir(&folder).run()
    })?;
    Ok(modules.join(".bin"))
}

/// Runs `install` unless `destination` was last filled from the same `list` of packages.
pub(crate) fn when_changed(
    list: &Path,
    destination: &Path,
    install: impl FnOnce() -> Result,
) -> Result {
    let wanted = fs::read(list).map_err(|error| format!("{}: {error}", list.display()))?;
    let stamp = destination.join(".installed");
    if fs::read(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    install()?;
    fs::create_dir_all(destination)?;
    Ok(fs::write(stamp, wanted)?)
}
