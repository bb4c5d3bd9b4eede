//! Scopes as sets of calls.

use std::collections::BTreeSet;

use crate::scope::Scope;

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
