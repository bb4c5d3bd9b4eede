//! One graph of everything that a run of one agent can reach, children included.

use foldhash::HashMap;

use super::analysis::Analysis;
use super::calls::Risk;
use super::graph::{Arc, Graph, Vertex};
use super::model::{EdgeKind, Role, Step};
use crate::Tier;

/// What a vertex stands for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) agent: usize,
    /// The tier at which this agent is checked on this path.
    pub(super) tier: Tier,
    /// `None` at the start of the agent.
    pub(super) step: Option<&'a Step>,
    pub(super) risks: &'a [Risk],
}

/// An agent appears once for each tier at which it is reached, so at most four times. No arc
/// leads back from a child: its caller goes on by its own edges, and an approval inside the child
/// does nothing for the caller.
pub(super) struct RunGraph<'a> {
    pub(super) graph: Graph,
    places: Vec<Place<'a>>,
    /// Whether children go on below [`MOST_LEVELS_FOLLOWED`].
    pub(super) is_cut_off: bool,
}

/// Well past what may run. Without a bound, each file of a long chain would walk all the rest.
pub(super) const MOST_LEVELS_FOLLOWED: usize = 8;

/// The start of the root agent.
pub(super) const START: usize = 0;

struct Builder<'a> {
    analysis: &'a Analysis<'a>,
    starts: HashMap<(usize, Tier), usize>,
    /// The agent, tier and start vertex of each one on the next level down.
    queue: Vec<(usize, Tier, usize)>,
    is_last_level: bool,
    size: usize,
}

impl<'a> RunGraph<'a> {
    pub(super) fn of(analysis: &'a Analysis<'a>, root: usize) -> Self {
        let mut builder = Builder {
            analysis,
            starts: HashMap::default(),
            queue: Vec::new(),
            is_last_level: false,
            size: 0,
        };
        let mut run = Self {
            graph: Graph::default(),
            places: Vec::new(),
            is_cut_off: false,
        };
        builder.start_of(root, None);
        for level in 0..=MOST_LEVELS_FOLLOWED {
            builder.is_last_level = level == MOST_LEVELS_FOLLOWED;
            for (agent, tier, start) in std::mem::take(&mut builder.queue) {
                builder.lay_out(agent, tier, start, &mut run);
            }
        }
        run
    }

    pub(super) fn place(&self, vertex: usize) -> Option<Place<'a>> {
        self.places.get(vertex).copied()
    }

    pub(super) fn is_in_root(&self, vertex: usize) -> bool {
        let agent = |vertex| self.place(vertex).map(|place| place.agent);
        agent(vertex) == agent(START)
    }

    pub(super) fn has_risks(&self) -> bool {
        self.places.iter().any(|place| !place.risks.is_empty())
    }

    pub(super) fn role(&self, vertex: usize) -> Option<Role> {
        Some(self.place(vertex)?.step?.role)
    }
}

impl<'a> Builder<'a> {
    /// The start vertex of `agent`. Its steps follow it.
    fn start_of(&mut self, agent: usize, parent_tier: Option<Tier>) -> Option<usize> {
        let found = self.analysis.agents.get(agent)?;
        let inherited = parent_tier.filter(|&tier| self.analysis.policy.requires_hitl(tier));
        let tier = inherited.unwrap_or(found.tier);
        if self.is_last_level {
            return self.starts.get(&(agent, tier)).copied();
        }
        Some(*self.starts.entry((agent, tier)).or_insert_with(|| {
            let start = self.size;
            self.size += 1 + found.steps().len();
            self.queue.push((agent, tier, start));
            start
        }))
    }

    fn lay_out(&mut self, agent: usize, tier: Tier, start: usize, run: &mut RunGraph<'a>) {
        let analysis = self.analysis;
        let Some((found, calls)) = analysis.agents.get(agent).zip(analysis.calls.get(agent)) else {
            return;
        };
        let steps = found.steps();
        let arc = |from: Option<&Step>, to: usize, kind: EdgeKind| {
            let left = from.filter(|_| !kind.is_inside());
            let pauses = left.is_some_and(|step| step.pause_after)
                || steps.get(to).is_some_and(|step| step.pause_before);
            Arc {
                to: start + 1 + to,
                kind,
                waits: pauses || left.is_some_and(|step| step.role == Role::Hitl),
                pauses,
            }
        };
        let all = std::iter::once(None).chain(steps.iter().map(Some));
        for (step, calls) in all.zip(calls) {
            let mut arcs: Vec<Arc> = match step {
                Some(from) => from
                    .successors()
                    .map(|(to, edge)| arc(step, to, edge.kind))
                    .collect(),
                None => Vec::from_iter(found.entry().map(|to| arc(None, to, EdgeKind::Next))),
            };
            for &(child, kind) in &calls.children {
                let start = self.start_of(child, Some(tier));
                run.is_cut_off |= self.is_last_level && start.is_none();
                arcs.extend(start.map(|to| Arc::open(to, kind)));
            }
            let junction = step.is_none_or(|step| step.role == Role::Junction);
            run.graph.vertices.push(Vertex { junction, arcs });
            run.places.push(Place {
                agent,
                tier,
                step,
                risks: &calls.risks,
            });
        }
    }
}
