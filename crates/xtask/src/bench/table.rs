//! The lines that benchmarks print, joined into a Markdown table.

use std::fmt::{self, Display};

use crate::Result;

const OURS: &str = "ours";
const GROWTH: &str = ": tenfold input";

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

/// How we stand to the fastest of the peers that set a target.
pub(super) struct Standing<'a> {
    pub(super) work: &'a str,
    pub(super) peer: &'a str,
    pub(super) ratio: f64,
    pub(super) target: f64,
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

    pub(super) fn targets(&self) -> Vec<Standing<'_>> {
        let rows = self.0.iter().filter_map(|(work, sides)| {
            let ours = self.ours(work)?;
            let standings = sides.iter().filter_map(|peer| {
                Some(Standing {
                    work,
                    peer: &peer.side,
                    ratio: ours.ratio_to(peer),
                    target: peer.target.strip_suffix('x')?.parse().ok()?,
                })
            });
            standings.min_by(|a, b| a.ratio.total_cmp(&b.ratio))
        });
        rows.collect()
    }

    pub(super) fn without_growth(mut self) -> Self {
        self.0.retain(|(row, _)| !row.contains(GROWTH));
        self
    }

    /// The rows about growth, with time and memory side by side.
    pub(super) fn growth(&self) -> String {
        let rows = self.0.iter().filter_map(|(row, _)| {
            let (work, time) = (row.strip_suffix(GROWTH)?, self.ours(row)?);
            let memory = self.ours(&format!("{row}, memory"));
            let memory = memory.map(|memory| three_digits(memory.value) + "x");
            Some(format!(
                "| {work} | {}x | {} | {} |\n",
                three_digits(time.value),
                memory.unwrap_or_default(),
                verdict(&time.target, time.value)
            ))
        });
        let head = "| Work | Time | Peak memory | Bound on time |\n|---|--:|--:|---|\n";
        head.to_owned() + &rows.collect::<String>()
    }

    fn ours(&self, row: &str) -> Option<&Measurement> {
        let (_, sides) = self.0.iter().find(|(name, _)| name == row)?;
        sides.iter().find(|side| side.side == OURS)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Work | Ours | Peer | Theirs | Ratio | Target |\n|---|--:|---|--:|--:|---|"
        )?;
        for (row, sides) in &self.0 {
            let ours = self.ours(row);
            let shown = ours.map_or_default(Measurement::to_string);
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

pub(super) fn three_digits(value: f64) -> String {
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
    fn the_chart_takes_the_fastest_peer_that_sets_a_target() {
        let table = table(&[
            "decide,ours,50,ns,,",
            "decide,floor,10,ns,,",
            "decide,slow,9000,ns,25x,",
            "decide,<fast>,1000,ns,25x,",
            "load,ours,5,ns,,",
        ]);
        let chart = crate::bench::chart::svg(&table.targets());
        assert!(chart.contains(">20.0x &lt;fast></text>") && chart.contains("#d97706"));
        assert!(!chart.contains("load") && !chart.contains("slow"));
    }

    #[test]
    fn growth_in_time_and_memory_share_a_line() {
        let mut table = table(&["a: tenfold input,ours,13,times,<=12,", "b,ours,1,ns,,"]);
        let memory = "row\ta: tenfold input, memory\tours\t9.5\ttimes\t\t";
        table.add(memory).unwrap();
        assert!(
            table
                .growth()
                .ends_with("|\n| a | 13.0x | 9.50x | <=12: **missed** |\n")
        );
        assert!(!table.without_growth().to_string().contains("tenfold"));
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
