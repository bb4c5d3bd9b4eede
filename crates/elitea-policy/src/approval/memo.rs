//! Which rules bear on each declared tool, worked out at its first call.
//!
//! Hosts nearly always spell names as the policy and the contract do. For those spellings a
//! decision is two look-ups; any other spelling takes the general way, to the same result.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::rules::Bearing;
use crate::Policy;
use crate::policy::PolicyFile;
use crate::tools::{self, ToolRef};

type ByName<T> = HashMap<Box<str>, OnceLock<T>>;

#[derive(Debug)]
pub(super) struct Memo(ByName<ByName<Bearing>>);

impl Memo {
    pub(super) fn new(file: &PolicyFile) -> Self {
        let own = file.toolkits.keys().map(|name| Box::from(name.as_str()));
        let toolkits = tools::builtin_types().map(Box::from).chain(own);
        Self(toolkits.map(|name| (name, OnceLock::new())).collect())
    }

    #[inline]
    pub(super) fn get(&self, policy: &Policy, names: ToolRef<'_>) -> Option<&Bearing> {
        // A pin changes nothing here: it never moves a declared tool.
        if names.toolkit_name.is_some() {
            return None;
        }
        let toolkit = self.0.get(names.toolkit)?;
        let tools = toolkit.get_or_init(|| declared_tools(policy, names.toolkit));
        let bearing = || policy.approvals().bearing(&policy.tool(names));
        Some(tools.get(names.name)?.get_or_init(bearing))
    }
}

fn declared_tools(policy: &Policy, toolkit: &str) -> ByName<Bearing> {
    let spec = policy.file().toolkits.get(toolkit);
    let toolkit_type = spec.and_then(|spec| spec.toolkit_type.as_deref());
    let builtin = tools::builtin_type(toolkit_type.unwrap_or(toolkit));
    let builtin = tools::builtin_tools().filter(|tool| Some(tool.toolkit_type) == builtin);
    let own = spec.into_iter().flat_map(|spec| spec.tools.keys());
    let names = own
        .map(|name| Box::from(name.as_str()))
        .chain(builtin.map(|tool| tool.name.into()));
    names.map(|name| (name, OnceLock::new())).collect()
}
