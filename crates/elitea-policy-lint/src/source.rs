//! A file as it is handed to the linter.

/// The names of a policy file.
pub const POLICY_FILE_NAMES: [&str; 3] = [
    "elitea-policy.yaml",
    "elitea-policy.yml",
    "elitea-policy.json",
];

/// The longest file or zip that is read. A caller need not load more than one byte beyond it.
pub const MAX_FILE_BYTES: usize = elitea_policy::document::MAX_BYTES;

/// One file to check.
#[derive(Debug, Clone)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) policy_path: String,
    pub(crate) content: Result<Vec<u8>, String>,
    pub(crate) chosen: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// JSON too.
    Yaml,
    Markdown,
    Zip,
}

impl Source {
    /// A file with its content. `name` has `/` between folders; findings carry it, and the
    /// policy's globs are matched against it.
    pub fn new(name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self::of(name.into(), Ok(content.into()))
    }

    /// A file or folder that could not be read, and why. It becomes a finding.
    pub fn unreadable(name: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::of(name.into(), Err(cause.into()))
    }

    fn of(name: String, content: Result<Vec<u8>, String>) -> Self {
        Self {
            policy_path: name.trim_start_matches("./").to_owned(),
            name,
            content,
            chosen: false,
        }
    }

    /// Gives the path from the policy's folder, where it differs from the name.
    #[must_use]
    pub fn with_policy_path(mut self, path: impl Into<String>) -> Self {
        self.policy_path = path.into();
        self
    }

    /// Says that a person named this very file. It is then read whatever its extension, and
    /// reported when broken even if nothing shows that it is an agent file.
    #[must_use]
    pub fn chosen(mut self) -> Self {
        self.chosen = true;
        self
    }

    /// Whether a file of this name is worth loading when a folder is walked.
    pub fn is_candidate(name: &str) -> bool {
        syntax_of(name).is_some()
    }

    /// Whether the name alone says that the file is meant for this product.
    pub fn is_named_for_us(name: &str) -> bool {
        let in_folder = |folder| name.split('/').rev().skip(1).any(|part| part == folder);
        let suffixed = matches!(
            inner_extension(name).as_deref(),
            Some("agent" | "pipeline" | "team")
        );
        // Other products keep `*.agent.md` under `.github`.
        suffixed && !in_folder(".github")
    }

    pub(crate) fn syntax(&self) -> Option<Syntax> {
        syntax_of(&self.name).or(self.chosen.then_some(Syntax::Yaml))
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The `agent` of `triage.agent.md`.
fn inner_extension(path: &str) -> Option<String> {
    let (stem, _) = file_name(path).rsplit_once('.')?;
    Some(stem.rsplit_once('.')?.1.to_ascii_lowercase())
}

fn syntax_of(path: &str) -> Option<Syntax> {
    let name = file_name(path);
    // macOS writes such a twin, of attributes, beside each file in a zip or on a foreign disk.
    if name.starts_with("._") {
        return None;
    }
    match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "yaml" | "yml" | "json" => Some(Syntax::Yaml),
        "md" => Some(Syntax::Markdown),
        "zip" => Some(Syntax::Zip),
        _ => None,
    }
}
