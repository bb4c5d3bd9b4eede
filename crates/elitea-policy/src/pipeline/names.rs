//! How the two runtimes compare the names of nodes, toolkits and children.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::guardrail::find_secrets;
use crate::setting::one_line;

/// The legacy runtime's spelling of every name, and the current runtime's of an unusual one.
pub(super) fn clean(name: &str) -> Cow<'_, str> {
    let kept = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if name.chars().all(kept) {
        return name.into();
    }
    let underscored = name.chars().map(|c| if c == '.' { '_' } else { c });
    underscored.filter(|&c| kept(c)).collect()
}

/// The current runtime's spelling of a node id. Ids that are equal here are equal when cleaned.
pub(super) fn current(name: &str) -> Cow<'_, str> {
    let kept = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | ':');
    if name.len() <= 128 && name.chars().all(kept) {
        name.into()
    } else {
        clean(name)
    }
}

fn loose(name: &str) -> String {
    let letters = name.chars().filter(|&c| !c.is_whitespace() && c != '_');
    letters.flat_map(char::to_lowercase).collect()
}

/// A name as messages quote it: on one line, and cut where it would drown the message.
pub fn shown(name: &str) -> String {
    const LONGEST: usize = 200;
    let mut kept = name.floor_char_boundary(LONGEST);
    if kept < name.len() {
        // A secret that was cut in two could no longer be recognised and masked.
        let (head, _) = name.split_at(name.floor_char_boundary(4 * LONGEST));
        let secrets = find_secrets(head).into_iter().map(|(range, _)| range);
        let cut = secrets.filter(|range| range.contains(&kept));
        kept = cut.map(|range| range.start).min().unwrap_or(kept);
    }
    let (head, dropped) = name.split_at(kept);
    let mut text = one_line(head.to_owned());
    if !dropped.is_empty() {
        text.push_str("...");
    }
    text
}

/// Finds toolkits or saved agents by name, as either runtime would.
#[derive(Debug, Default)]
pub struct NameIndex {
    exact: HashMap<String, Vec<usize>>,
    similar: HashMap<String, Vec<usize>>,
}

impl NameIndex {
    /// Lets `name` find `position`.
    pub fn insert(&mut self, name: &str, position: usize) {
        let add = |positions: &mut Vec<usize>| {
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        };
        add(self.exact.entry(name.to_owned()).or_default());
        for key in similar_keys(name) {
            add(self.similar.entry(key).or_default());
        }
    }

    /// The positions with exactly this name; without any, those that either runtime takes for it.
    pub fn find(&self, name: &str) -> &[usize] {
        let similar = || similar_keys(name).find_map(|key| self.similar.get(&key));
        let found = self.exact.get(name).or_else(similar);
        found.map_or(&[], Vec::as_slice)
    }
}

impl<'a> FromIterator<&'a str> for NameIndex {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut index = Self::default();
        for (position, name) in names.into_iter().enumerate() {
            index.insert(name, position);
        }
        index
    }
}

fn similar_keys(name: &str) -> impl Iterator<Item = String> {
    let keys = [loose(name), loose(&clean(name))];
    keys.into_iter().filter(|key| !key.is_empty())
}
