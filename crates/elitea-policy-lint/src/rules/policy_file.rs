//! `POLICY_INVALID` and `POLICY_NOT_APPLIED`, for a policy file that is not the one in force.

use elitea_policy::Policy;
use elitea_policy::document::Span;

use super::code::POLICY_NOT_APPLIED;
use super::policy_entries::{self, Usage};
use crate::Draft;
use crate::Linter;

/// `is_stray` says that it was found in a folder, where its author may think that it applies.
pub(crate) fn check(linter: &Linter, text: &str, is_stray: bool) -> Vec<Draft> {
    if linter.policy_name.is_some() && text == linter.policy.source() {
        return Vec::new();
    }
    let mut drafts = match Policy::from_yaml(text) {
        Ok(_) if is_stray => Vec::new(),
        Ok(policy) => policy_entries::check(&Usage::new(&policy, false)),
        Err(error) => vec![Draft::from(&error)],
    };
    if is_stray {
        let in_force = linter
            .policy_name
            .as_ref()
            .map_or("the default policy".into(), |name| format!("`{name}`"));
        let message =
            format!("this policy is not applied: the files here are checked under {in_force}");
        let help = "a policy governs a check that starts in or below its folder, or that names it with `--policy`";
        drafts.push(Draft::warning(POLICY_NOT_APPLIED, Span::default(), message).helped(help));
    }
    drafts
}
