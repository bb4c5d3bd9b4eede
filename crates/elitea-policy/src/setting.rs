//! A wrong value in a configuration, and the way to it.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::Refusal;

/// One step from a mapping or a list to a value in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PathStep {
    /// The value of this key.
    Key(String),
    /// The item at this position, from 0.
    Index(usize),
}

impl From<&str> for PathStep {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for PathStep {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A setting that cannot be used. Each caller on the way out adds its own step with
/// [`under`](Self::under), so that a file reader can turn the path into a line and column.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct SettingError {
    path: Vec<PathStep>,
    problem: String,
    blames_key: bool,
}

impl SettingError {
    /// A problem with the value at hand, as one lower-case line.
    pub fn new(problem: impl Into<String>) -> Self {
        Self {
            path: Vec::new(),
            problem: one_line(problem.into()),
            blames_key: false,
        }
    }

    /// A problem with `key` itself rather than with its value.
    pub(crate) fn of_key(key: &str, problem: impl Into<String>) -> Self {
        Self {
            blames_key: true,
            ..Self::new(problem).under(key)
        }
    }

    pub(crate) fn blames_key(&self) -> bool {
        self.blames_key
    }

    /// The same problem, seen from the mapping or list that holds the value.
    #[must_use]
    pub fn under(mut self, step: impl Into<PathStep>) -> Self {
        self.path.insert(0, step.into());
        self
    }

    /// The same problem, seen from the start of `path`.
    #[must_use]
    pub fn along(mut self, path: &[PathStep]) -> Self {
        self.path.splice(..0, path.iter().cloned());
        self
    }

    /// The way from the root to the value.
    pub fn path(&self) -> &[PathStep] {
        &self.path
    }

    /// The problem without its path.
    pub fn problem(&self) -> &str {
        &self.problem
    }

    fn dotted_path(&self) -> String {
        let mut dotted = String::new();
        for step in &self.path {
            match step {
                PathStep::Key(key) if dotted.is_empty() => dotted.extend(key.escape_debug()),
                PathStep::Key(key) => dotted += &format!(".{}", key.escape_debug()),
                PathStep::Index(index) => dotted += &format!("[{index}]"),
            }
        }
        dotted
    }
}

impl Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "`{}`: ", self.dotted_path())?;
        }
        f.write_str(&self.problem)
    }
}

impl Refusal for SettingError {
    fn code(&self) -> &'static str {
        "POLICY_INVALID"
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![("setting", self.dotted_path().into())]
    }
}

/// `text` with its control characters escaped. A library's message can quote any part of a file.
pub(crate) fn one_line(text: String) -> String {
    if !text.contains(char::is_control) {
        return text;
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if c.is_control() {
            escaped.extend(c.escape_debug());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Returns `value`, or an error under `key` that states the range.
pub(crate) fn in_range<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, SettingError> {
    if range.contains(&value) {
        return Ok(value);
    }
    let (low, high) = range.into_inner();
    Err(SettingError::new(format!("must be from {low} to {high}, not {value}")).under(key))
}

/// Compiles every item of a list, and places an error at its item.
pub(crate) fn compile_each<'a, S, T>(
    items: &'a [S],
    mut compile: impl FnMut(&'a S) -> Result<T, SettingError>,
) -> Result<Vec<T>, SettingError> {
    let compile = |(index, item)| compile(item).map_err(|error| error.under(index));
    items.iter().enumerate().map(compile).collect()
}

/// The known word that `written` is most likely a typo of.
pub fn did_you_mean<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    const LONGEST_NAME: usize = 128;
    if written.len() > LONGEST_NAME {
        return None;
    }
    let written = written.to_lowercase();
    let tolerated = (written.len() / 3).max(1);
    known
        .into_iter()
        .filter(|word| word.len().abs_diff(written.len()) <= tolerated)
        .map(|word| (strsim::osa_distance(&written, &word.to_lowercase()), word))
        .filter(|&(distance, _)| distance <= tolerated)
        .min()
        .map(|(_, word)| word)
}
