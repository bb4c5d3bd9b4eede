//! Scopes as sets of calls.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::scope::Scope;

/// Entries by one list of ids in their scopes, so that each is compared only with those it can meet.
pub(super) struct ByIds<T> {
    pub(super) all: Vec<T>,
    /// Positions in `all`. `None` has the entries that list no id.
    positions: HashMap<Option<u32>, Vec<usize>>,
}

impl<T: Copy> ByIds<T> {
    pub(super) fn new(all: Vec<T>, ids: impl Fn(&T) -> &[u32]) -> Self {
        let mut positions: HashMap<_, Vec<_>> = HashMap::default();
        for (position, entry) in all.iter().enumerate() {
            let listed = ids(entry).iter().copied().map(Some);
            for id in listed.chain(ids(entry).is_empty().then_some(None)) {
                positions.entry(id).or_default().push(position);
            }
        }
        Self { all, positions }
    }

    /// The entries that could share a call with a scope that lists `ids`, in order.
    pub(super) fn near(&self, ids: &[u32]) -> Vec<T> {
        if ids.is_empty() {
            return self.all.clone();
        }
        let keys = ids.iter().copied().map(Some).chain([None]);
        let found = BTreeSet::from_iter(keys.filter_map(|id| self.positions.get(&id)).flatten());
        found
            .into_iter()
            .filter_map(|&at| self.all.get(at).copied())
            .collect()
    }
}

/// Whether `wide` selects every call that `narrow` does.
pub(super) fn covers(wide: &Scope, narrow: &Scope) -> bool {
    // With agents, the project is their owner and not the caller's, so the two do not compare.
    let same_projects = wide.agent_ids.is_empty() == narrow.agent_ids.is_empty();
    (same_projects || wide.project_ids.is_empty())
        && includes(&wide.project_ids, &narrow.project_ids)
        && includes(&wide.agent_ids, &narrow.agent_ids)
        && includes(&wide.user_ids, &narrow.user_ids)
        && covers_models(wide, narrow)
}

pub(super) fn covers_models(wide: &Scope, narrow: &Scope) -> bool {
    includes(&folded(&wide.providers), &folded(&narrow.providers))
        && includes(&folded(&wide.models), &folded(&narrow.models))
}

/// The calls that two scopes share, where both name agents or neither does.
pub(super) fn shared(a: &Scope, b: &Scope) -> Option<Scope> {
    Some(Scope {
        project_ids: common(&a.project_ids, &b.project_ids)?,
        agent_ids: common(&a.agent_ids, &b.agent_ids)?,
        user_ids: common(&a.user_ids, &b.user_ids)?,
        providers: common(&folded(&a.providers), &folded(&b.providers))?,
        models: common(&folded(&a.models), &folded(&b.models))?,
    })
}

/// An empty list is all.
pub(super) fn includes<T: Ord>(wide: &[T], narrow: &[T]) -> bool {
    let is_subset = || BTreeSet::from_iter(narrow).is_subset(&BTreeSet::from_iter(wide));
    wide.is_empty() || !narrow.is_empty() && is_subset()
}

fn common<T: Ord + Clone>(a: &[T], b: &[T]) -> Option<Vec<T>> {
    if a.is_empty() || b.is_empty() {
        return Some([a, b].concat());
    }
    let b = BTreeSet::from_iter(b);
    let both: Vec<_> = a.iter().filter(|item| b.contains(item)).cloned().collect();
    (!both.is_empty()).then_some(both)
}

fn folded(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.to_ascii_lowercase()).collect()
}
