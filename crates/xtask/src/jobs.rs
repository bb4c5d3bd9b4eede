//! Running named jobs in turn, with a summary at the end.

use std::time::Instant;

use crate::Result;

/// Runs the `chosen` of `names`, or all of them. One that fails does not stop the others.
pub(crate) fn run(names: &[&str], chosen: &[&str], job: impl Fn(&str) -> Result) -> Result {
    if let Some(unknown) = chosen.iter().find(|word| !names.contains(word)) {
        return Err(format!("`{unknown}` is not one of {}", names.join(", ")).into());
    }
    let mut summary = String::new();
    let mut failed = Vec::new();
    for name in names
        .iter()
        .filter(|name| chosen.is_empty() || chosen.contains(name))
    {
        eprintln!("\n=== {name}");
        let start = Instant::now();
        let outcome = match job(name) {
            Ok(()) => "ok".to_owned(),
            Err(error) => {
                failed.push(*name);
                format!("FAILED: {error}")
            }
        };
        summary += &format!("{name:<14}{:>5} s  {outcome}\n", start.elapsed().as_secs());
    }
    print!("\n{summary}");
    if failed.is_empty() {
        return Ok(());
    }
    Err(format!("these failed: {}", failed.join(" ")).into())
}
