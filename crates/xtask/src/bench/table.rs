//! The lines that benchmarks print, joined into a Markdown table.

use std::fmt::{self, Display};

use crate::Result;

const OURS: &str = "ours";

/// The measurements of each row, in the order in which the rows first came.
#[derive(Default)]
pub(super) struct Table(Vec<(String, Vec<Measurement>)>);

struct Measurement {
    side: String,
    value: f64,
    unit: String,
    target: String,
    answer: String,
}

impl Table {
    /// Takes the output of a benchmark. Lines that are no measurement go on to standard error.
    pub(super) fn add(&mut self, output: &str) -> Result {
        let mut is_empty = true;
        for line in output.lines() {
            let fields: Vec<_> = line.splitn(7, '\t').collect();
            let ["row", row, side, value, unit, target, answer] = fields[..] else {
                eprintln!("{line}");
                continue;
            };
            is_empty = false;
            let measurement = Measurement {
                side: side.to_owned(),
                value: value
                    .parse()
                    .map_err(|_| format!("`{row}` has no number for {side}"))?,
                unit: unit.to_owned(),
                target: target.to_owned(),
                answer: answer.to_owned(),
            };
            match self.0.iter_mut().find(|(name, _)| name == row) {
                Some((_, measurements)) => measurements.push(measurement),
                None => self.0.push((row.to_owned(), vec![measurement])),
            }
        }
        if is_empty {
            return Err("it measured nothing".into());
        }
        Ok(())
    }

    /// A message for each side that cannot be compared with the first of its row.
    pub(super) fn disagreements(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for (row, sides) in &self.0 {
            let answered = sides.iter().find(|side| !side.answer.is_empty());
            for side in sides {
                let name = &side.side;
                if let Some(other) =
                    answered.filter(|other| !side.answer.is_empty() && side.answer != other.answer)
                {
                    problems.push(format!(
                        "{row}: {name} and {} give different answers",
                        other.side
                    ));
                }
                if let Some(other) = sides.first().filter(|other| other.unit != side.unit) {
                    problems.push(format!(
                        "{row}: {name} and {} use different units",
                        other.side
                    ));
                }
            }
        }
        problems
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Work | Ours | Peer | Theirs | Ratio | Target |\n|---|--:|---|--:|--:|---|"
        )?;
        for (row, sides) in &self.0 {
            let ours = sides.iter().find(|side| side.side == OURS);
            let shown = ours.map(Measurement::to_string).unwrap_or_default();
            if let Some(ours) = ours.filter(|ours| sides.len() == 1 || !ours.target.is_empty()) {
                writeln!(
                    f,
                    "| {row} | {shown} | | | | {} |",
                    verdict(&ours.target, ours.value)
                )?;
            }
            for peer in sides.iter().filter(|side| side.side != OURS) {
                let comparison = ours.map(|ours| ours.ratio_to(peer)).map(|ratio| {
                    format!(
                        "{}x | {}",
                        three_digits(ratio),
                        verdict(&peer.target, ratio)
                    )
                });
                let comparison = comparison.as_deref().unwrap_or("|");
                writeln!(
                    f,
                    "| {row} | {shown} | {} | {peer} | {comparison} |",
                    peer.side
                )?;
            }
        }
        Ok(())
    }
}

impl Measurement {
    /// Above 1 when `self` is the better one. More is better only for a rate.
    fn ratio_to(&self, peer: &Self) -> f64 {
        if self.unit.ends_with("/s") {
            return self.value / peer.value;
        }
        peer.value / self.value
    }
}

impl Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (divisor, unit) = match (self.unit.as_str(), self.value) {
            ("ns", 1e9..) => (1e9, "s"),
            ("ns", 1e6..) => (1e6, "ms"),
            ("ns", 1e3..) => (1e3, "µs"),
            (unit, _) => (1.0, unit),
        };
        write!(f, "{} {unit}", three_digits(self.value / divisor))
    }
}

fn three_digits(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

/// `target` is a least value such as `25x`, or a greatest such as `<=30`.
fn verdict(target: &str, value: f64) -> String {
    let is_met = match target.strip_prefix("<=") {
        Some(greatest) => greatest.parse().map(|greatest: f64| value <= greatest),
        None => target
            .trim_end_matches('x')
            .parse()
            .map(|least: f64| value >= least),
    };
    match is_met {
        Ok(true) => format!("{target}: met"),
        Ok(false) => format!("{target}: **missed**"),
        Err(_) => target.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::Table;

    fn table(lines: &[&str]) -> Table {
        let mut table = Table::default();
        for line in lines {
            table
                .add(&format!("noise\nrow\t{}\n", line.replace(',', "\t")))
                .unwrap();
        }
        table
    }

    #[test]
    fn sides_from_different_programs_meet_in_one_row() {
        let table = table(&[
            "decide,ours,50,ns,,yes",
            "serve,ours,300,req/s,,",
            "memory,ours,31,MiB,<=30,",
            "decide,slow,2000,ns,25x,yes",
            "serve,fast,1000,req/s,0.4x,",
        ]);
        let text = table.to_string();
        assert_eq!(
            Vec::from_iter(text.lines().skip(2)),
            [
                "| decide | 50.0 ns | slow | 2.00 µs | 40.0x | 25x: met |",
                "| serve | 300 req/s | fast | 1000 req/s | 0.30x | 0.4x: **missed** |",
                "| memory | 31.0 MiB | | | | <=30: **missed** |",
            ]
        );
        assert!(table.disagreements().is_empty());
    }

    #[test]
    fn unequal_answers_and_units_are_reported() {
        let table = table(&["a,ours,1,ns,,yes", "a,liar,1,ns,,no", "a,floor,1,ms,,"]);
        assert_eq!(
            table.disagreements(),
            [
                "a: liar and ours give different answers",
                "a: floor and ours use different units"
            ]
        );
    }

    #[test]
    fn a_benchmark_that_prints_no_row_is_an_error() {
        assert!(Table::default().add("done\n").is_err());
    }
}
