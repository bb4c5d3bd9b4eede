//! Globs, found from a path without trying them all.

use foldhash::HashMap;

pub(crate) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A glob without the marks at its ends that say nothing about which files it matches.
pub(crate) fn trimmed(glob: &str) -> &str {
    glob.trim_start_matches("./").trim_matches('/')
}

/// Values by the folder or file that their glob names before its first wildcard.
#[derive(Debug)]
pub(crate) struct ByFolder<T>(HashMap<String, Vec<T>>);

impl<'a, T> FromIterator<(&'a str, T)> for ByFolder<T> {
    fn from_iter<I: IntoIterator<Item = (&'a str, T)>>(globs: I) -> Self {
        let mut by_folder: HashMap<_, Vec<_>> = HashMap::default();
        for (glob, value) in globs {
            let folder = match trimmed(glob).split_once(WILDCARDS) {
                Some((lead, _)) => lead.rsplit_once('/').unwrap_or_default().0,
                None => trimmed(glob),
            };
            let folder = if folder == "." { "" } else { folder };
            by_folder.entry(folder.to_owned()).or_default().push(value);
        }
        Self(by_folder)
    }
}

impl<T> ByFolder<T> {
    /// The values whose glob could match `path`, in no order.
    pub(crate) fn near(&self, path: &str) -> impl Iterator<Item = &T> {
        let folders = std::iter::successors(Some(path), |path| {
            (!path.is_empty()).then(|| path.rsplit_once('/').unwrap_or_default().0)
        });
        folders.filter_map(|folder| self.0.get(folder)).flatten()
    }
}
