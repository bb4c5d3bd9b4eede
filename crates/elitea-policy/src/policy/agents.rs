//! What the policy says about agent files: their tiers, and the findings that it accepts.

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folders::{ByFolder, WILDCARDS, trimmed};
use super::{Policy, PolicyFile};
use crate::setting::compile_each;
use crate::{SettingError, Tier};

/// The glob library panics on a pattern whose automaton is too large.
const MAX_GLOB_BYTES: usize = 1024;

/// The tier of some agent files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentFiles {
    /// A glob, file or folder, starting from the policy's folder.
    pub files: String,
    /// Their tier. The highest match wins.
    pub tier: Tier,
}

/// A finding that the policy's owner accepts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    /// A glob, file or folder, starting from the policy's folder.
    pub files: String,
    /// The finding's code.
    pub code: String,
    /// Why it is acceptable.
    pub reason: String,
}

/// The globs of both sections, each with its entry's position.
#[derive(Debug)]
pub(super) struct FileRules {
    agents: ByFolder<(usize, Files)>,
    ignore: ByFolder<(usize, Files)>,
}

#[derive(Debug)]
enum Files {
    Everything,
    FileOrFolder(String),
    Glob(GlobMatcher),
}

impl FileRules {
    pub(super) fn compile(file: &PolicyFile) -> Result<Self, SettingError> {
        let agents = compile_each(&file.agents, |agents| {
            Ok((&*agents.files, Files::compile(&agents.files)?))
        });
        let ignore = compile_each(&file.ignore, |ignore| {
            if ignore.reason.trim().is_empty() {
                return Err(SettingError::new("say why this is acceptable").under("reason"));
            }
            Ok((&*ignore.files, Files::compile(&ignore.files)?))
        });
        let index = |entries: Vec<(&str, Files)>| {
            let numbered = entries.into_iter().enumerate();
            numbered
                .map(|(position, (glob, files))| (glob, (position, files)))
                .collect()
        };
        Ok(Self {
            agents: index(agents.map_err(|error| error.under("agents"))?),
            ignore: index(ignore.map_err(|error| error.under("ignore"))?),
        })
    }
}

impl Files {
    fn compile(written: &str) -> Result<Self, SettingError> {
        let refuse = |problem: String| SettingError::new(problem).under("files");
        if written.is_empty() || written.contains('\\') || written.starts_with('!') {
            return Err(refuse(
                "expected a glob such as `agents/**`, with `/` between folders".into(),
            ));
        }
        if written.len() > MAX_GLOB_BYTES {
            return Err(refuse(format!("a glob is at most {MAX_GLOB_BYTES} bytes")));
        }
        let pattern = trimmed(written);
        if matches!(pattern, "" | "." | "**") {
            return Ok(Self::Everything);
        }
        if !pattern.contains(WILDCARDS) {
            return Ok(Self::FileOrFolder(pattern.to_owned()));
        }
        let below = if written.ends_with('/') { "/**" } else { "" };
        let pattern = format!("{pattern}{below}");
        match GlobBuilder::new(&pattern).literal_separator(true).build() {
            Ok(glob) => Ok(Self::Glob(glob.compile_matcher())),
            Err(error) => Err(refuse(error.kind().to_string())),
        }
    }

    fn matches(&self, path: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::FileOrFolder(prefix) => path
                .strip_prefix(prefix.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            Self::Glob(glob) => glob.is_match(path),
        }
    }
}

impl Policy {
    /// The positions of the `agents` entries that match a path. The path starts from the policy's
    /// folder and has `/` between folders.
    pub fn agent_entries(&self, path: &str) -> impl Iterator<Item = usize> {
        let entries = self.0.files.agents.near(path);
        entries.filter_map(move |(index, files)| files.matches(path).then_some(*index))
    }

    /// The highest tier that `agents` gives a path.
    pub fn tier_of_file(&self, path: &str) -> Option<Tier> {
        let entry = |index| self.file().agents.get(index);
        let entries = self.agent_entries(path).filter_map(entry);
        entries.map(|agents: &AgentFiles| agents.tier).max()
    }

    /// The position of the `ignore` entry that accepts this code in this file.
    pub fn ignore_entry(&self, path: &str, code: &str) -> Option<usize> {
        let has_code = |index| {
            self.file()
                .ignore
                .get(index)
                .is_some_and(|it: &Ignore| it.code == code)
        };
        let entries = self.0.files.ignore.near(path);
        let accepting = entries.filter(|(index, files)| has_code(*index) && files.matches(path));
        accepting.map(|&(index, _)| index).min()
    }
}
