//! Finds each agent's children among the checked files.

use std::collections::HashMap;

use elitea_policy::pipeline::{Agent, Child, NameIndex};

use crate::file::{Identity, Reference};

/// Every agent of a check, by position.
pub(crate) struct Directory<'a> {
    /// Its identity, and the zip or file that holds it.
    entries: Vec<(&'a Identity, &'a str)>,
    by_name: NameIndex,
    by_uuid: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Directory<'a> {
    pub(crate) fn new(entries: Vec<(&'a Identity, &'a str)>) -> Self {
        let mut by_uuid: HashMap<_, Vec<_>> = HashMap::new();
        for (position, (identity, _)) in entries.iter().enumerate() {
            if let Some(uuid) = identity.uuid.as_deref() {
                by_uuid.entry(uuid).or_default().push(position);
            }
        }
        Self {
            by_name: entries
                .iter()
                .map(|(identity, _)| identity.name.as_str())
                .collect(),
            by_uuid,
            entries,
        }
    }

    pub(crate) fn link(&self, parent: usize, agent: &mut Agent, references: &[Reference]) {
        agent
            .children
            .extend(references.iter().map(|reference| Child {
                name: reference.wanted.name.clone(),
                span: reference.span,
                agents: self.find(parent, &reference.wanted),
            }));
        agent.add_named_children(parent, |name| {
            let name = name.to_owned();
            self.find(
                parent,
                &Identity {
                    name,
                    ..Identity::default()
                },
            )
        });
    }

    /// Every agent that `wanted` may mean. Where the files do not settle which, all are checked.
    fn find(&self, parent: usize, wanted: &Identity) -> Vec<usize> {
        let by_uuid = wanted
            .uuid
            .as_deref()
            .and_then(|uuid| self.by_uuid.get(uuid));
        let mut found = by_uuid
            .map_or_else(|| self.by_name.find(&wanted.name), Vec::as_slice)
            .to_vec();
        let identity = |position: usize| self.entries.get(position).map(|&(identity, _)| identity);
        let container =
            |position: usize| self.entries.get(position).map(|&(_, container)| container);
        if let Some(version) = &wanted.version {
            let version_of = |position| identity(position)?.version.as_deref();
            found.retain(|&position| version_of(position).unwrap_or("base") == version);
        }
        if wanted.version_uuid.is_some() {
            prefer(&mut found, |position| {
                identity(position).is_some_and(|it| it.version_uuid == wanted.version_uuid)
            });
        }
        // Sharing a name with the parent is likelier another version than a call to itself.
        prefer(&mut found, |position| position != parent);
        prefer(&mut found, |position| {
            container(position) == container(parent)
        });
        found
    }
}

/// Keeps those that pass `test`, if any does.
fn prefer(found: &mut Vec<usize>, test: impl Fn(usize) -> bool) {
    if found.iter().any(|&position| test(position)) {
        found.retain(|&position| test(position));
    }
}
