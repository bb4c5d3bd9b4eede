//! `cargo xtask figures`: puts the last results of the benchmarks into the manual.

use std::fs;

use super::table::Table;
use super::{chart, choose, kept_output};
use crate::Result;
use crate::shell::path;

const PAGE: &str = "docs/performance.md";
const CHART: &str = "docs/performance.svg";
const START: &str = "<!-- `cargo xtask figures` writes from here -->\n";
const END: &str = "<!-- to here -->\n";

/// Each heading, and what the paths of its benchmarks hold.
const SECTIONS: [(&str, &[&str]); 4] = [
    ("Rust", &["bench/src/", "bench/peers/"]),
    ("Python", &["bench/python/py_"]),
    ("Node", &["bench/node/"]),
    ("The command and the services", &["bench/python/"]),
];

pub(crate) fn run() -> Result {
    let (mut text, mut all, mut done) = (String::new(), Table::default(), Vec::new());
    for (heading, filters) in SECTIONS {
        let mut table = Table::default();
        for (file, _) in choose(filters)? {
            if done.contains(&file) {
                continue;
            }
            let output = fs::read_to_string(kept_output(&file))
                .map_err(|_| format!("{} has not run; see `cargo xtask bench`", file.display()))?;
            table.add(&output)?;
            all.add(&output)?;
            done.push(file);
        }
        text += &format!("\n## {heading}\n\n{}", table.without_growth());
    }
    if let Some(problem) = all.disagreements().pop() {
        return Err(problem.into());
    }
    text += &format!("\n## At ten times the size\n\n{}\n", all.growth());

    let page = fs::read_to_string(path(PAGE))?;
    let (before, after) = (page.split_once(START))
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
        .ok_or_else(|| format!("{PAGE} has lost the comments around its tables"))?;
    fs::write(path(PAGE), [before, START, &text, END, after].concat())?;
    Ok(fs::write(path(CHART), chart::svg(&all.targets()))?)
}
