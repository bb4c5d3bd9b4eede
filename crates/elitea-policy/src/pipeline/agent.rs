//! A saved agent or pipeline, with what is attached to it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::NameIndex;
use super::model::{Pipeline, Step};
use crate::Tier;
use crate::document::Span;
use crate::tools::Category;

/// One version of a saved agent or pipeline.
#[derive(Debug, Clone)]
pub struct Agent {
    /// Its name, for messages.
    pub name: String,
    /// Its own risk tier.
    pub tier: Tier,
    /// What it runs.
    pub body: Body,
    /// The toolkits attached to it.
    pub toolkits: Vec<Toolkit>,
    /// The saved agents and pipelines that it attaches, or that its nodes name.
    pub children: Vec<Child>,
}

/// What an [`Agent`] runs.
#[derive(Debug, Clone)]
pub enum Body {
    /// A model with tools. Its calls are decided one by one as it runs.
    Model,
    /// A graph of nodes.
    Pipeline(Pipeline),
    /// Its definition exists, and cannot be read.
    Unreadable,
}

/// A toolkit that is attached to an agent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Toolkit {
    /// The name that nodes use for it.
    pub name: String,
    /// Its type, such as `slack` or `mcp`, if known.
    #[serde(rename = "type", default)]
    pub toolkit_type: Option<String>,
    /// The categories that its tools were pinned with.
    #[serde(default)]
    pub pinned: BTreeMap<String, Category>,
}

/// A reference from one agent to another.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Child {
    /// The name that nodes use for it.
    pub name: String,
    /// Where the parent attaches it.
    pub span: Span,
    /// The position of each analysed agent that it may be. With none, the child is missing.
    pub agents: Vec<usize>,
}

impl Child {
    /// A name that may mean more agents than this is not followed: every caller would lead to each.
    pub const MOST_CANDIDATES: usize = 64;
}

impl Agent {
    /// Its graph, if it is a pipeline.
    pub fn pipeline(&self) -> Option<&Pipeline> {
        match &self.body {
            Body::Pipeline(pipeline) => Some(pipeline),
            Body::Model | Body::Unreadable => None,
        }
    }

    /// Whether other agents can bear on its findings.
    pub fn may_have_children(&self) -> bool {
        let mut named = self.pipeline().into_iter().flat_map(Pipeline::child_names);
        !self.children.is_empty() || named.next().is_some()
    }

    /// Adds a child for each name in its nodes that no attached child has, and for which `find`
    /// gives the position of a saved agent. `own_position` is this agent's.
    pub fn add_named_children(&mut self, own_position: usize, find: impl Fn(&str) -> Vec<usize>) {
        let Body::Pipeline(pipeline) = &self.body else {
            return;
        };
        let attached: NameIndex = self
            .children
            .iter()
            .map(|child| child.name.as_str())
            .collect();
        let typed = self
            .toolkits
            .iter()
            .filter(|toolkit| toolkit.toolkit_type.is_some());
        let toolkits: NameIndex = typed.map(|toolkit| toolkit.name.as_str()).collect();
        for (name, is_child) in pipeline.child_names().collect::<BTreeSet<_>>() {
            // A pipeline is often named after the toolkit or the tool that it uses.
            let is_toolkit = !is_child && !toolkits.find(name).is_empty();
            if is_toolkit || !attached.find(name).is_empty() {
                continue;
            }
            let mut agents = find(name);
            agents.retain(|&position| is_child || position != own_position);
            if !agents.is_empty() {
                let (name, span) = (name.to_owned(), Span::default());
                self.children.push(Child { name, span, agents });
            }
        }
    }

    pub(super) fn steps(&self) -> &[Step] {
        self.pipeline().map_or(&[], |pipeline| &pipeline.steps)
    }

    pub(super) fn entry(&self) -> Option<usize> {
        self.pipeline()?.entry
    }

    /// Whether nothing can be said about its paths.
    pub(super) fn is_unreadable(&self) -> bool {
        !matches!(self.body, Body::Model) && self.entry().is_none()
    }
}
