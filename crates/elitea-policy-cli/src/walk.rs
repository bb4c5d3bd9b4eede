//! The files under a path that may be agents, pipelines or policies.

use std::path::{Path, PathBuf};

use elitea_policy_lint::{MAX_FILE_BYTES, Source};
use ignore::WalkBuilder;

use crate::policy_file::{read_up_to, relative, slashed};

/// Folders of other people's files, which not every repository lists in `.gitignore`.
const SKIPPED: [&str; 3] = [".git", "node_modules", ".venv"];

/// A file to check.
#[derive(Debug)]
pub(crate) struct Found {
    /// As the user would write it.
    path: PathBuf,
    pub(crate) absolute: PathBuf,
    pub(crate) chosen: bool,
    /// Why the walk could not enter it.
    problem: Option<String>,
}

impl Found {
    /// `base` is the policy's folder.
    pub(crate) fn load(&self, base: &Path) -> Source {
        let name = slashed(&self.path);
        let read = || read_up_to(&self.path, MAX_FILE_BYTES).map_err(|error| error.to_string());
        let source = match self.problem.clone().map_or_else(read, Err) {
            Ok(bytes) if self.chosen => Source::new(name, bytes).chosen(),
            Ok(bytes) => Source::new(name, bytes),
            Err(cause) => Source::unreadable(name, cause),
        };
        source.with_policy_path(slashed(&relative(&self.absolute, base)))
    }
}

/// `root` itself if it is a file. Links to files are read, and links to folders are not entered.
pub(crate) fn walk(root: &Path, absolute_root: &Path) -> Vec<Found> {
    let found = |path: &Path, chosen, problem| Found {
        path: path.to_owned(),
        absolute: absolute_root
            .iter()
            .chain(path.strip_prefix(root).unwrap_or(path))
            .collect(),
        chosen,
        problem,
    };
    if !root.is_dir() {
        return vec![found(root, true, None)];
    }
    // Only `.gitignore` files count, so that every machine checks the same files. Outside a
    // repository, those above the root have no say.
    let in_repository = absolute_root
        .ancestors()
        .any(|folder| folder.join(".git").exists());
    let entries = WalkBuilder::new(root)
        .standard_filters(false)
        .git_ignore(true)
        .parents(in_repository)
        .require_git(in_repository)
        .filter_entry(|entry| {
            entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name)
        })
        .build();
    let mut files = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if is_wanted(&entry) => files.push(found(entry.path(), false, None)),
            Ok(_) => {}
            // Any other error is a line of a `.gitignore` that git would pass over too.
            Err(error) => files.extend(error.io_error().map(|cause| {
                found(
                    path_of(&error).unwrap_or(root),
                    false,
                    Some(cause.kind().to_string()),
                )
            })),
        }
    }
    files
}

fn is_wanted(entry: &ignore::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    if !Source::is_candidate(&name) {
        return false;
    }
    if !entry.path_is_symlink() {
        return entry.file_type().is_some_and(|kind| kind.is_file());
    }
    // A link that leads nowhere is reported if its name says that it is an agent.
    entry.path().metadata().map_or_else(
        |_| Source::is_named_for_us(&name),
        |target| target.is_file(),
    )
}

fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}
