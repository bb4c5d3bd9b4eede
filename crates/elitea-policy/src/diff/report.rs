//! Collects changes, and words the kinds that recur.

use std::fmt::Display;

use super::{Change, Direction};

#[derive(Default)]
pub(super) struct Report(Vec<Change>);

impl Report {
    pub(super) fn add(&mut self, direction: Direction, setting: &str, message: impl Into<String>) {
        self.0.push(Change {
            direction,
            setting: printable(setting),
            message: message.into(),
        });
    }

    pub(super) fn unproven(&mut self, setting: &str, what: impl Display) {
        let message = format!("{what}, which cannot be proved safe");
        self.add(Direction::Looser, setting, message);
    }

    /// A number where more is looser, and where zero is no limit at all.
    pub(super) fn limit<T: Ord + Default + Display>(&mut self, setting: &str, old: T, new: T) {
        let (direction, message) = match (old == T::default(), new == T::default()) {
            _ if old == new => return,
            (true, _) => (
                Direction::Tighter,
                format!("set to {new}; there was no limit"),
            ),
            (_, true) => (Direction::Looser, format!("the limit of {old} is removed")),
            _ if new > old => (Direction::Looser, format!("raised from {old} to {new}")),
            _ => (Direction::Tighter, format!("lowered from {old} to {new}")),
        };
        self.add(direction, setting, message);
    }

    /// A value with an order, where `looser` says whether the new one is the looser.
    pub(super) fn choice<T: PartialEq + Display>(
        &mut self,
        setting: &str,
        old: T,
        new: T,
        looser: bool,
    ) {
        if old != new {
            let message = format!("changed from {} to {}", code(old), code(new));
            self.add(Direction::of(looser), setting, message);
        }
    }

    /// A protection that is on or off.
    pub(super) fn switch(&mut self, setting: &str, old: bool, new: bool, protection: &str) {
        if old != new {
            let direction = Direction::of(old);
            self.add(
                direction,
                setting,
                format!("{} {protection}", direction.words("no longer", "now")),
            );
        }
    }

    pub(super) fn mentions(&self, section: &str) -> bool {
        self.0
            .iter()
            .any(|change| change.setting.split('.').next() == Some(section))
    }

    pub(super) fn into_changes(mut self) -> Vec<Change> {
        self.0.sort_by_key(|change| change.direction);
        self.0.dedup();
        self.0
    }
}

impl Direction {
    pub(super) fn of(looser: bool) -> Self {
        if looser { Self::Looser } else { Self::Tighter }
    }

    pub(super) fn words(self, looser: &'static str, tighter: &'static str) -> &'static str {
        if self == Self::Looser {
            looser
        } else {
            tighter
        }
    }
}

/// A protection that the first policy has and the second lacks is looser when the first is the old
/// one, and tighter when it is the new one.
pub(super) fn both_ways<'a, T: ?Sized>(old: &'a T, new: &'a T) -> [(&'a T, &'a T, Direction); 2] {
    [
        (old, new, Direction::Looser),
        (new, old, Direction::Tighter),
    ]
}

/// Text from a policy, made unable to act in a terminal or in Markdown.
pub(super) fn code(text: impl Display) -> String {
    match printable(&text.to_string()) {
        text if text.is_empty() => "`\"\"`".to_owned(),
        text => format!("`{text}`"),
    }
}

fn printable(text: &str) -> String {
    text.escape_debug().to_string().replace('`', r"\u{60}")
}

/// `a`, `a and b`, `a, b and c`, and so on up to a count of the rest.
pub(super) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > SHOWN + 1 {
        let rest = items.split_off(SHOWN).len();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}
