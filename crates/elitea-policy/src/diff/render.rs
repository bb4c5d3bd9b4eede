//! A diff for a terminal, and for a pull request.

use std::fmt;

use super::{Change, Diff, Direction};

const HEADINGS: [(Direction, &str); 3] = [
    (Direction::Looser, "Looser"),
    (Direction::Tighter, "Tighter"),
    (Direction::Neutral, "Other"),
];

impl Diff {
    /// The diff as a comment for a pull request. Text from either policy stays in code spans.
    pub fn to_markdown(&self) -> String {
        let mut markdown = format!("### {}\n", self.summary());
        for (heading, changes) in self.groups() {
            markdown += &format!("\n**{heading}**\n\n");
            for change in changes {
                markdown += &format!("- `{}`: {}\n", change.setting, change.message);
            }
        }
        markdown
    }

    fn going(&self, direction: Direction) -> impl Iterator<Item = &Change> {
        self.changes
            .iter()
            .filter(move |change| change.direction == direction)
    }

    fn groups(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = &Change>)> {
        let used = HEADINGS
            .into_iter()
            .filter(|&(direction, _)| self.going(direction).next().is_some());
        used.map(|(direction, heading)| (heading, self.going(direction)))
    }

    fn summary(&self) -> String {
        let [looser, tighter] =
            [Direction::Looser, Direction::Tighter].map(|way| self.going(way).count());
        match looser {
            _ if self.changes.is_empty() => "The policy is unchanged".to_owned(),
            0 => format!("Nothing gets looser: {tighter} tighter"),
            _ => format!("The policy gets looser: {looser} looser, {tighter} tighter"),
        }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (heading, changes) in self.groups() {
            writeln!(f, "{heading}")?;
            for change in changes {
                writeln!(f, "  {}: {}", change.setting, change.message)?;
            }
            writeln!(f)?;
        }
        writeln!(f, "{}", self.summary())
    }
}
