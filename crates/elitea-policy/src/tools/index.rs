//! Settings that name a toolkit and a tool, found without reading them all.

use foldhash::HashMap;

use super::{MatchKey, Tool};

/// A value for each pair of a toolkit and a tool. In either place, `None` is any.
#[derive(Debug, Default)]
pub(crate) struct ToolIndex<T>(ByName<ByName<T>>);

#[derive(Debug, Default)]
struct ByName<T> {
    named: HashMap<MatchKey, T>,
    any: T,
}

impl<T: Default> ToolIndex<T> {
    pub(crate) fn slot(&mut self, toolkit: Option<MatchKey>, tool: Option<MatchKey>) -> &mut T {
        self.0.slot(toolkit).slot(tool)
    }

    /// The values that apply to `tool`, in no order and perhaps more than once.
    pub(crate) fn matching<'a>(&'a self, tool: &Tool<'_>) -> impl Iterator<Item = &'a T> {
        let toolkits = self.0.matching(tool.toolkit_keys());
        toolkits.flat_map(|tools| tools.matching(tool.name_keys()))
    }

    /// The values that apply to every tool that this pair stands for.
    pub(crate) fn covering<'a>(
        &'a self,
        toolkit: Option<&MatchKey>,
        tool: Option<&MatchKey>,
    ) -> impl Iterator<Item = &'a T> {
        let toolkits = self.0.matching(toolkit.into_iter());
        toolkits.flat_map(move |tools| tools.matching(tool.into_iter()))
    }
}

impl<T: Default> ByName<T> {
    fn slot(&mut self, key: Option<MatchKey>) -> &mut T {
        match key {
            Some(key) => self.named.entry(key).or_default(),
            None => &mut self.any,
        }
    }

    fn matching<'k>(&self, keys: impl Iterator<Item = &'k MatchKey>) -> impl Iterator<Item = &T> {
        let named = keys.filter_map(|key| self.named.get(key));
        named.chain([&self.any])
    }
}
