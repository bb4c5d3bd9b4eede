//! The Node.js package, and installs of the npm and cargo packages into empty folders.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::shell::{Run, cargo, command, path};
use crate::{Result, install};

/// Builds with tsc and cargo, then runs the tests.
pub(super) fn run() -> Result {
    install::npm("")?;
    command("npm", "test").run()
}

/// Installs from a snapshot of the working tree, so that files missing from git are noticed.
pub(super) fn packages() -> Result {
    in_scratch_folder(install_each_way)
}

pub(super) fn in_scratch_folder(work: fn(&Path) -> Result) -> Result {
    let scratch = std::env::temp_dir().join(format!("elitea-policy-{}", std::process::id()));
    let result = work(&scratch);
    fs::remove_dir_all(&scratch)?;
    result
}

fn install_each_way(scratch: &Path) -> Result {
    let source = scratch.join("source");
    snapshot(&source)?;
    let url = format!("file://{}", source.display());

    building(cargo("package --package elitea-policy"), &source).run()?;

    let mut install = building(cargo("install --debug --locked elitea-policy-cli"), scratch);
    install.args(["--git", &url, "--root"]).arg(scratch).run()?;
    command(
        scratch.join("bin/elitea-policy"),
        "check examples/node-tool",
    )
    .run()?;

    building(command("npm", "pack --loglevel=warn"), &source).run()?;
    let tarball = concat!(
        "../source/elitea-policy-",
        env!("CARGO_PKG_VERSION"),
        ".tgz"
    );
    use_from_npm(tarball, &scratch.join("from-tarball"))?;
    use_from_npm(&format!("git+{url}"), &scratch.join("from-git"))
}

/// Debug builds in one folder prove the same, and compile each dependency once.
pub(super) fn building(mut command: Command, folder: &Path) -> Command {
    command
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", path("target/packages"))
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("ELITEA_POLICY_DEBUG_BUILD", "1");
    command
}

pub(super) fn snapshot(source: &Path) -> Result {
    fs::create_dir_all(source)?;
    let git = |arguments| {
        let mut git = command("git", "-c user.name=xtask -c user.email=xtask@example.test");
        git.args(str::split_whitespace(arguments))
            .current_dir(source);
        git
    };
    git("init --quiet").run()?;
    git("add --all").env("GIT_WORK_TREE", path("")).run()?;
    git("commit --quiet --no-gpg-sign --no-verify --message snapshot").run()?;
    git("reset --quiet --hard").run()
}

fn use_from_npm(package: &str, folder: &Path) -> Result {
    command("cp", "-R examples/node-tool").arg(folder).run()?;
    fs::copy(
        path("bindings/node/test/installed.mjs"),
        folder.join("installed.mjs"),
    )?;
    fs::write(folder.join("package.json"), "{}")?;
    building(command("npm", "install --no-audit --no-fund"), folder)
        .arg(package)
        .run()?;
    command("node", "installed.mjs").current_dir(folder).run()
}
