//! A pipeline with its names resolved.

use super::Finding;
use crate::document::Span;

/// A name, and where it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Name {
    pub(super) text: String,
    pub(super) span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EdgeKind {
    /// Taken after the node has run, or has failed.
    Next,
    /// A branch, a worker or a child: it runs as a part of the node, before any pause after it.
    Inside,
    /// As `Inside`, once for each item of a list.
    ForEach,
    Approve,
    Edit,
    Reject,
}

impl EdgeKind {
    pub(super) fn is_inside(self) -> bool {
        matches!(self, Self::Inside | Self::ForEach)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Target {
    /// Only until the pipeline is linked, and afterwards if no node has the name.
    Named(Name),
    /// A legacy condition that does not list its outputs.
    Anywhere,
    Step(usize),
    End,
}

#[derive(Debug, Clone)]
pub(super) struct Edge {
    pub(super) target: Target,
    pub(super) kind: EdgeKind,
    /// The key that the edge is written under.
    pub(super) field: &'static str,
}

/// Something outside the pipeline that a node runs.
#[derive(Debug, Clone)]
pub(super) enum Work {
    /// Without a toolkit, any attached tool of this name.
    Tool {
        toolkit: Option<String>,
        tool: String,
        repeats: bool,
    },
    /// A saved agent or pipeline.
    Child(String),
    /// A key of `tool_names`: a toolkit, or a child that the model may call.
    Offered(String),
    /// A key of `tool_names` with an empty list: named, but not given to the model.
    Withheld(String),
    Http,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Ordinary,
    Hitl,
    /// A node of type `end`, which some editors leave behind.
    Marker,
    /// Not written in the file: it stands for a choice among several nodes, so that many edges
    /// to many nodes cost their sum and not their product.
    Junction,
}

/// A node of a pipeline.
#[derive(Debug, Clone, Default)]
pub(super) struct Step {
    pub(super) id: String,
    pub(super) span: Span,
    /// The node's `type`.
    pub(super) kind: String,
    pub(super) role: Role,
    pub(super) work: Vec<Work>,
    pub(super) edges: Vec<Edge>,
    pub(super) pause_before: bool,
    pub(super) pause_after: bool,
}

impl Step {
    pub(super) fn does_something(&self) -> bool {
        matches!(self.role, Role::Ordinary | Role::Hitl)
    }

    pub(super) fn successors(&self) -> impl Iterator<Item = (usize, &Edge)> {
        self.edges.iter().filter_map(|edge| match edge.target {
            Target::Step(position) => Some((position, edge)),
            _ => None,
        })
    }
}

/// The nodes and edges of one pipeline.
///
/// Reading is lenient, as real files need: what is wrong becomes a [`Finding`], and the rest is
/// still analysed.
#[derive(Debug, Clone, Default)]
pub struct Pipeline {
    pub(super) steps: Vec<Step>,
    pub(super) entry: Option<usize>,
    pub(super) findings: Vec<Finding>,
}

impl Pipeline {
    /// What is wrong with the pipeline itself, whatever its tier, toolkits and children.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Every name by which a node may mean a saved agent or pipeline, and whether it must.
    pub(super) fn child_names(&self) -> impl Iterator<Item = (&str, bool)> {
        let work = self.steps.iter().flat_map(|step| &step.work);
        work.filter_map(|work| match work {
            Work::Child(name) => Some((name.as_str(), true)),
            Work::Offered(name)
            | Work::Withheld(name)
            | Work::Tool {
                toolkit: None,
                tool: name,
                ..
            } => Some((name.as_str(), false)),
            Work::Tool { .. } | Work::Http => None,
        })
    }

    /// The toolkit name, if the runtime reads one, and the tool name of every direct tool call.
    pub fn tool_calls(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        let work = self.steps.iter().flat_map(|step| &step.work);
        work.filter_map(|work| match work {
            Work::Tool { toolkit, tool, .. } => Some((toolkit.as_deref(), tool.as_str())),
            _ => None,
        })
    }
}
