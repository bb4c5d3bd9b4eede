//! Finding and loading the policy, for every command.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use elitea_policy::{Policy, Tier, policy};
use elitea_policy_lint::POLICY_FILE_NAMES;

use crate::Failure;

/// The `--policy` option.
#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct PolicyOption {
    /// The policy file [default: the nearest elitea-policy.yaml, else the built-in defaults]
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
}

impl PolicyOption {
    /// The file that was named, else the nearest one at or above `path`.
    pub(crate) fn locate(&self, path: &Path) -> Result<Option<PathBuf>, Failure> {
        match &self.policy {
            Some(named) => Ok(Some(named.clone())),
            None => nearest(&absolute(path)?),
        }
    }

    /// The policy for `path`, and its file unless it is the default.
    pub(crate) fn load(&self, path: &Path) -> Result<(Policy, Option<PathBuf>), Failure> {
        let file = self.locate(path)?;
        let policy = file.as_deref().map(load).transpose()?;
        Ok((policy.unwrap_or_default(), file))
    }
}

/// The parser of a `--tier` option.
pub(crate) fn tier_parser() -> impl clap::builder::TypedValueParser<Value = Tier> {
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(Tier::ALL.map(Tier::as_str)).try_map(|name| name.parse::<Tier>())
}

/// Loads a policy file. A fault in it is a failure that names the line.
pub(crate) fn load(file: &Path) -> Result<Policy, Failure> {
    Policy::from_yaml(&read(file)?).map_err(|error| Failure::in_file(file.display(), &error))
}

/// The text of a policy file.
pub fn read(file: &Path) -> Result<String, Failure> {
    let bytes = read_up_to(file, policy::MAX_BYTES).map_err(|error| Failure::file(file, error))?;
    if bytes.len() > policy::MAX_BYTES {
        return Err(Failure::file(
            file,
            format!("a policy is at most {} MiB", policy::MAX_BYTES >> 20),
        ));
    }
    String::from_utf8(bytes).map_err(|_| Failure::file(file, "not UTF-8 text; save it as UTF-8"))
}

/// At most one byte more than `limit`, which is enough to tell that a file is too long.
pub(crate) fn read_up_to(file: &Path, limit: usize) -> std::io::Result<Vec<u8>> {
    let file = fs::File::open(file)?;
    let limit = limit as u64 + 1;
    let expected = usize::try_from(file.metadata()?.len().min(limit)).unwrap_or_default();
    let mut bytes = Vec::with_capacity(expected);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn nearest(path: &Path) -> Result<Option<PathBuf>, Failure> {
    for folder in path.ancestors().filter(|folder| folder.is_dir()) {
        // A link that leads nowhere still counts, so that a lost policy is not taken for none.
        let candidates = POLICY_FILE_NAMES.iter().map(|name| folder.join(name));
        let mut found = candidates.filter(|file| file.symlink_metadata().is_ok());
        let Some(first) = found.next() else { continue };
        if let Some(second) = found.next() {
            let (first, second) = (first.display(), second.display());
            return Err(Failure::new(
                "POLICY_INVALID",
                format!("both {first} and {second} exist; keep one"),
            ));
        }
        let here = Path::new(".").canonicalize();
        return Ok(Some(
            here.map_or_else(|_| first.clone(), |here| relative(&first, &here)),
        ));
    }
    Ok(None)
}

/// The real place of `path`. A file that is a link stays where the link is.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf, Failure> {
    let resolve = || match (path.metadata()?.is_dir(), path.file_name()) {
        (false, Some(name)) => Ok(Path::new(".")
            .join(path)
            .with_file_name("")
            .canonicalize()?
            .join(name)),
        _ => path.canonicalize(),
    };
    resolve().map_err(|error| Failure::file(path, error))
}

/// The way from the folder `base` to `path`. Both are absolute.
pub(crate) fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path
        .components()
        .zip(base.components())
        .take_while(|(a, b)| a == b)
        .count();
    if shared == 0 {
        return path.to_owned();
    }
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// A path as findings and globs spell it.
pub(crate) fn slashed(path: &Path) -> String {
    let path = path.strip_prefix(".").unwrap_or(path);
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
