//! `cargo xtask fuzz`: runs the targets under `fuzz/`.

use crate::shell::{Run, cargo, cargo_outside, command, entries, path, share_lock_file};
use crate::{Result, install, jobs};

const CARGO_FUZZ_VERSION: &str = "0.13.2";
const BUILD: &str = "--sanitizer none --codegen-units 16 --target-dir target/outside";

/// Fuzzes the `chosen` targets, or all of them, for `seconds` each.
pub(crate) fn run(seconds: &str, chosen: &[&str]) -> Result {
    let seconds: std::num::NonZeroU32 = seconds
        .parse()
        .map_err(|_| format!("`{seconds}` is not a number of seconds"))?;
    prepare()?;
    cargo("install cargo-fuzz --quiet --locked --debug --root target/tools --version")
        .arg(CARGO_FUZZ_VERSION)
        .run()?;
    let targets = targets()?;
    let names: Vec<_> = targets.iter().map(String::as_str).collect();
    jobs::run(&names, chosen, |name| {
        std::fs::create_dir_all(path("fuzz/corpus").join(name))?;
        let inputs = format!("fuzz/corpus/{name} fuzz/seeds/{name}");
        let limits =
            format!("-max_total_time={seconds} -timeout=10 -verbosity=0 -print_final_stats=1");
        let arguments =
            format!("run {BUILD} {name} {inputs} -- {limits} -dict=fuzz/dictionaries/{name}.dict");
        command(path("target/tools/bin/cargo-fuzz"), &arguments).run()
    })
}

/// The test step: builds every target without instrumentation, and gives it its seeds.
pub(crate) fn replay_seeds() -> Result {
    prepare()?;
    cargo_outside("build --bins", "fuzz").run()?;
    for name in targets()? {
        let seeds = entries(path("fuzz/seeds").join(&name))?;
        command(path("target/outside/debug").join(name), "")
            .args(seeds)
            .run()?;
    }
    Ok(())
}

pub(crate) fn prepare() -> Result {
    install::system("c++", "g++")?;
    share_lock_file("fuzz")
}

fn targets() -> Result<Vec<String>> {
    let files = entries("fuzz/src/bin")?;
    let names = files.iter().filter_map(|file| file.file_stem()?.to_str());
    Ok(names.map(str::to_owned).collect())
}
