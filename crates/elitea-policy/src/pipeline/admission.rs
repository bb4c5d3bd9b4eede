//! The whole check in one call, for a service that admits runs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::graph::{Arc, Graph, Vertex};
use super::model::EdgeKind;
use super::{Agent, Analysis, Body, Child, Finding, NameIndex, Pipeline, Severity, Toolkit, code};
use crate::{Policy, PolicyError, Refusal, Tier};

/// The agent or pipeline that a run starts with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PipelineSpec {
    /// The pipeline's YAML, or `None` for an agent that only attaches pipelines as tools.
    pub yaml: Option<String>,
    /// Its risk tier.
    pub tier: Tier,
    /// Its toolkits. A tool of no listed toolkit has every category that its name has anywhere.
    #[serde(default)]
    pub toolkits: Vec<Toolkit>,
    /// Its children at every level. One that no node names counts as attached to the root.
    #[serde(default)]
    pub children: Vec<ChildSpec>,
}

/// A saved agent or pipeline below the root.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChildSpec {
    /// The name that nodes use for it.
    pub name: String,
    /// Its YAML, or `None` if it is an agent and not a pipeline.
    pub yaml: Option<String>,
    /// Its own risk tier, which applies unless its parent's tier requires a hitl node.
    pub tier: Tier,
    /// Its toolkits.
    #[serde(default)]
    pub toolkits: Vec<Toolkit>,
}

impl Policy {
    /// Every finding about a run of `spec`.
    ///
    /// # Errors
    /// `PIPELINE_INVALID` if the root's YAML cannot be parsed.
    pub fn check_pipeline(&self, spec: &PipelineSpec) -> Result<Vec<Finding>, PolicyError> {
        Ok(Analysis::new(self, &spec.agents()?).findings(0))
    }

    /// Whether a run of `spec` may start. Size limits are left to the runtime.
    ///
    /// # Errors
    /// `PIPELINE_HITL_REQUIRED`, with `node_id`, `path` and `tier`; else the first other finding
    /// that is an error, such as `PIPELINE_CHILD_UNREADABLE`.
    pub fn admit_pipeline(&self, spec: &PipelineSpec) -> Result<(), PolicyError> {
        let findings = self.check_pipeline(spec)?.into_iter();
        let refusals =
            findings.filter(|it| it.severity == Severity::Error && it.code != code::LIMIT_EXCEEDED);
        let first = refusals.min_by_key(|it| (it.code != code::HITL_REQUIRED, it.path.len()));
        first.map_or(Ok(()), |finding| Err(Refused(finding).into()))
    }
}

impl PipelineSpec {
    /// The root, then each child.
    fn agents(&self) -> Result<Vec<Agent>, PolicyError> {
        let body = |yaml: &Option<String>| match yaml {
            Some(yaml) => Pipeline::from_yaml(yaml).map(Body::Pipeline),
            None => Ok(Body::Model),
        };
        let agent = |name: &str, tier, body, toolkits: &[Toolkit]| Agent {
            name: name.to_owned(),
            tier,
            body,
            toolkits: toolkits.to_vec(),
            children: Vec::new(),
        };
        let mut agents = vec![agent(
            "the root",
            self.tier,
            body(&self.yaml)?,
            &self.toolkits,
        )];
        let mut by_name = NameIndex::default();
        for child in &self.children {
            by_name.insert(&child.name, agents.len());
            let body = body(&child.yaml).unwrap_or(Body::Unreadable);
            agents.push(agent(&child.name, child.tier, body, &child.toolkits));
        }
        // Enough to show that a name is ambiguous, even once the caller itself is left out.
        let find = |name: &str| {
            let found = by_name.find(name).iter().copied();
            found.take(Child::MOST_CANDIDATES + 2).collect()
        };
        for (position, agent) in agents.iter_mut().enumerate() {
            agent.add_named_children(position, find);
        }
        let attached = unnamed(&agents).into_iter().filter_map(|position| {
            Some(Child {
                name: agents.get(position)?.name.clone(),
                agents: vec![position],
                ..Child::default()
            })
        });
        let attached: Vec<Child> = attached.collect();
        if let Some(root) = agents.first_mut() {
            root.children.extend(attached);
        }
        Ok(agents)
    }
}

/// The children that no node names, and those named only from a cycle that nothing leads into.
fn unnamed(agents: &[Agent]) -> Vec<usize> {
    let vertex = |agent: &Agent| {
        let children = agent.children.iter().flat_map(|child| &child.agents);
        let arcs = children
            .map(|&to| Arc::open(to, EdgeKind::Inside))
            .collect();
        Vertex {
            junction: false,
            arcs,
        }
    };
    let graph = Graph {
        vertices: agents.iter().map(vertex).collect(),
    };
    let arcs = graph.vertices.iter().flat_map(|vertex| &vertex.arcs);
    let named = graph.search(arcs.map(|arc| arc.to), |_, _| false);
    let tops = (0..agents.len()).filter(|&agent| agent == 0 || !named.contains(agent));
    let reached = graph.search(tops, |_, _| true);
    (1..agents.len())
        .filter(|&agent| !named.contains(agent) || !reached.contains(agent))
        .collect()
}

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
struct Refused(Finding);

impl Refusal for Refused {
    fn code(&self) -> &'static str {
        self.0.code
    }

    fn reason(&self) -> Option<&'static str> {
        self.0.reason
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        let Finding {
            node_id,
            path,
            tier,
            ..
        } = &self.0;
        let path = Some(path).filter(|path| !path.is_empty());
        let mut details = vec![
            ("node_id", json!(node_id)),
            ("path", json!(path)),
            ("tier", json!(tier)),
        ];
        details.retain(|(_, value)| !value.is_null());
        details
    }
}
