//! From the paths on a command line to linted files.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use elitea_policy::{Policy, Tier};
use elitea_policy_lint::{Linter, Reading, Report};

use crate::Failure;
use crate::policy_file::{self, PolicyOption, absolute, slashed};
use crate::walk::{Found, walk};

/// A thread pays for itself from about this many files on.
const FILES_PER_THREAD: usize = 32;
/// Each may hold the tree of a large file.
const MOST_THREADS: usize = 8;

/// The options of [`check_paths`].
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckOptions {
    /// The policy for every path, in place of the nearest one at or above each.
    pub policy: Option<PathBuf>,
    /// The lowest tier of every file.
    pub tier: Option<Tier>,
}

/// Checks the agent, pipeline and policy files at or under `paths`, as `check` does.
///
/// # Errors
/// `FILE_UNREADABLE` if a path or the policy cannot be read, and `NO_INPUTS` if there is nothing
/// to check. A broken file, a policy included, is a finding.
pub fn check_paths(paths: &[PathBuf], options: &CheckOptions) -> Result<Report, Failure> {
    let check = |group: Group| {
        let linter = group.linter(options.tier)?;
        Ok(linter.map_or_else(
            |broken_policy| broken_policy,
            |it| it.report(group.read(&it)),
        ))
    };
    let reports = groups(paths, options)?.into_iter().map(check);
    let report = reports.collect::<Result<Report, Failure>>()?;
    if report.files + report.policies + report.count(elitea_policy_lint::Severity::Error) == 0 {
        let paths: Vec<_> = paths
            .iter()
            .map(|path| format!("`{}`", path.display()))
            .collect();
        let message = format!(
            "found no agent, pipeline or policy file in {}",
            paths.join(", ")
        );
        return Err(Failure::new("NO_INPUTS", message));
    }
    Ok(report)
}

/// The files that one policy governs.
#[derive(Debug)]
pub(crate) struct Group {
    policy: Option<PathBuf>,
    /// Where the policy's globs start.
    base: PathBuf,
    roots: Vec<PathBuf>,
    files: Vec<Found>,
}

pub(crate) fn groups(paths: &[PathBuf], options: &CheckOptions) -> Result<Vec<Group>, Failure> {
    let option = PolicyOption {
        policy: options.policy.clone(),
    };
    let mut by_policy = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        by_policy
            .entry(option.locate(path)?)
            .or_default()
            .push((path, absolute(path)?));
    }
    let group = |(policy, roots): (Option<PathBuf>, Vec<(&PathBuf, PathBuf)>)| {
        let mut base = policy
            .as_deref()
            .map(absolute)
            .transpose()?
            .unwrap_or_default();
        base.pop();
        let mut files: Vec<Found> = roots
            .iter()
            .flat_map(|(path, root)| walk(path, root))
            .collect();
        files.sort_by(|a, b| {
            (a.absolute.as_os_str(), b.chosen).cmp(&(b.absolute.as_os_str(), a.chosen))
        });
        files.dedup_by(|a, b| a.absolute.as_os_str() == b.absolute.as_os_str());
        let roots = roots.into_iter().map(|(_, root)| root).collect();
        Ok(Group {
            policy,
            base,
            roots,
            files,
        })
    };
    by_policy.into_iter().map(group).collect()
}

impl Group {
    /// The linter, or the report on a policy that does not load.
    pub(crate) fn linter(&self, tier: Option<Tier>) -> Result<Result<Linter, Report>, Failure> {
        let linter = match self.policy.as_deref() {
            Some(file) => Linter::from_policy_file(&slashed(file), &policy_file::read(file)?),
            None => Ok(Linter::new(Policy::default())),
        };
        Ok(linter.map(|linter| linter.with_tier(tier).with_all_files(self.has_all_files())))
    }

    /// Whether a glob that matches none of these files is at fault, and not just out of view. It is
    /// when they all lie outside the policy's folder, where globs were likely meant to reach.
    fn has_all_files(&self) -> bool {
        let is_below = |root: &Path| root.starts_with(&self.base);
        self.roots.iter().any(|root| self.base.starts_with(root))
            || self
                .roots
                .iter()
                .all(|root| root.is_dir() && !is_below(root))
    }

    pub(crate) fn read(&self, linter: &Linter) -> Vec<Reading> {
        let next = AtomicUsize::new(0);
        let work = || {
            let files = std::iter::from_fn(|| self.files.get(next.fetch_add(1, Ordering::Relaxed)));
            files
                .map(|file| linter.read(file.load(&self.base)))
                .collect::<Vec<_>>()
        };
        let wanted = (self.files.len() / FILES_PER_THREAD).min(MOST_THREADS);
        let threads = wanted.min(thread::available_parallelism().map_or(1, NonZero::get));
        thread::scope(|scope| {
            // If no thread can be started, this one does all the work.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut readings = work();
            for helper in helpers {
                readings.extend(
                    helper
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                );
            }
            readings
        })
    }
}
