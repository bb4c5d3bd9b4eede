//! Finds each agent's children among the checked files.

use std::collections::HashMap;

use elitea_policy::pipeline::{Agent, Child, NameIndex};

use crate::file::{Identity, Reference};

/// Every agent of a check, by position.
pub(crate) struct Directory<'a> {
    /// Its identity, and the zip or file that holds it. They are sorted by the latter.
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
        let all = by_uuid.map_or_else(|| self.by_name.find(&wanted.name), Vec::as_slice);
        let identity = |position: usize| self.entries.get(position).map(|&(identity, _)| identity);
        let container = |position: usize| self.entries.get(position).map(|&(_, name)| name);
        let has_version = |&position: &usize| {
            let version = identity(position).and_then(|it| it.version.as_deref());
            let wanted = wanted.version.as_deref();
            wanted.is_none_or(|wanted| wanted == version.unwrap_or("base"))
        };
        let has_uuid = |&position: &usize| {
            identity(position).is_some_and(|it| it.version_uuid == wanted.version_uuid)
        };
        let needs_uuid =
            wanted.version_uuid.is_some() && all.iter().any(|it| has_version(it) && has_uuid(it));
        let fits = |position: &usize| has_version(position) && (!needs_uuid || has_uuid(position));

        let start = all.partition_point(|&position| container(position) < container(parent));
        let end = all.partition_point(|&position| container(position) <= container(parent));
        let beside = all.get(start..end).unwrap_or_default();
        // Sharing a name with the parent is likelier another version than a call to itself.
        let choices = [(beside, Some(parent)), (all, Some(parent)), (beside, None)];
        let mut found = choices.into_iter().map(|(among, left_out)| {
            let fitting = among
                .iter()
                .copied()
                .filter(|it| Some(*it) != left_out && fits(it));
            Vec::from_iter(fitting.take(Child::MOST_CANDIDATES + 1))
        });
        found.find(|found| !found.is_empty()).unwrap_or_default()
    }
}
