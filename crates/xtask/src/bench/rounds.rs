//! Runs a benchmark several times, since a shared host can be slow for seconds on end.

use std::path::Path;
use std::process::Command;

use super::needs;
use crate::Result;
use crate::shell::Run;

const ROUNDS: usize = 3;

/// The output of `benchmark`, with the least of each time. Other figures are the first round's.
pub(super) fn fastest(file: &Path, mut benchmark: Command) -> Result<String> {
    let mut lines: Vec<_> = benchmark.read()?.lines().map(String::from).collect();
    // Those that start processes take minutes, and let the sides take turns themselves.
    let starts_processes = needs::of(file)?
        .iter()
        .any(|it| it == "cli" || it == "server");
    if !starts_processes && lines.iter().any(|line| time(line).is_some()) {
        for _ in 1..ROUNDS {
            keep_faster(&mut lines, &benchmark.read()?);
        }
    }
    Ok(lines.join("\n"))
}

fn keep_faster(lines: &mut [String], round: &str) {
    for (kept, line) in lines.iter_mut().zip(round.lines()) {
        if let (Some((work, least)), Some((same, time))) = (time(kept), time(line))
            && work == same
            && time < least
        {
            *kept = line.to_owned();
        }
    }
}

/// The row and side of a line that gives a time, and that time.
fn time(line: &str) -> Option<([&str; 2], f64)> {
    let ["row", row, side, value, "ns", ..] = Vec::from_iter(line.split('\t'))[..] else {
        return None;
    };
    Some(([row, side], value.parse().ok()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_shorter_time_of_the_same_side_replaces_a_line() {
        let line = |(side, value, unit)| format!("row\tw\t{side}\t{value}\t{unit}\t\t");
        let mut kept = [("a", 5, "ns"), ("b", 5, "ns"), ("c", 5, "times")].map(line);
        let round = [("a", 4, "ns"), ("b", 6, "ns"), ("c", 4, "times")].map(line);
        super::keep_faster(&mut kept, &round.join("\n"));
        assert_eq!(
            kept,
            [("a", 4, "ns"), ("b", 5, "ns"), ("c", 5, "times")].map(line)
        );
    }
}
