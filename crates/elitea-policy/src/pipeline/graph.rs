//! A directed graph whose edges know whether a person stands on them.

use std::collections::VecDeque;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::model::EdgeKind;

#[derive(Debug, Clone, Copy)]
pub(super) struct Arc {
    pub(super) to: usize,
    pub(super) kind: EdgeKind,
    /// A hitl node or a static pause stands between the two ends.
    pub(super) waits: bool,
    /// A static pause does, so even a rejection is followed by an approval.
    pub(super) pauses: bool,
}

impl Arc {
    /// An arc on which nobody is asked.
    pub(super) fn open(to: usize, kind: EdgeKind) -> Self {
        Self {
            to,
            kind,
            waits: false,
            pauses: false,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Vertex {
    /// A junction is no node of any file, and adds nothing to the length of a path.
    pub(super) junction: bool,
    pub(super) arcs: Vec<Arc>,
}

#[derive(Debug, Default)]
pub(super) struct Graph {
    pub(super) vertices: Vec<Vertex>,
}

/// The vertices that a search reached, each with a shortest path.
#[derive(Debug)]
pub(super) struct Reached {
    /// A vertex where the search began is its own predecessor.
    previous: Vec<Option<usize>>,
    order: Vec<usize>,
}

impl Graph {
    pub(super) fn arcs(&self, vertex: usize) -> &[Arc] {
        self.vertices.get(vertex).map_or(&[], |found| &found.arcs)
    }

    /// Breadth-first search along the arcs that `follow(from, arc)` admits.
    pub(super) fn search(
        &self,
        starts: impl IntoIterator<Item = usize>,
        follow: impl Fn(usize, &Arc) -> bool,
    ) -> Reached {
        let mut reached = Reached {
            previous: vec![None; self.vertices.len()],
            order: Vec::new(),
        };
        let mut queue: VecDeque<usize> = starts
            .into_iter()
            .filter(|&start| reached.mark(start, start))
            .collect();
        while let Some(from) = queue.pop_front() {
            for arc in self.arcs(from) {
                if !follow(from, arc) || !reached.mark(arc.to, from) {
                    continue;
                }
                if self.vertices.get(arc.to).is_some_and(|to| to.junction) {
                    queue.push_front(arc.to);
                } else {
                    queue.push_back(arc.to);
                }
            }
        }
        reached
    }

    /// The vertices that a run can come back to without waiting for anyone.
    pub(super) fn on_unattended_cycles(&self) -> Vec<usize> {
        let mut cyclic = Vec::new();
        let mut open = DiGraph::<(), (), usize>::default();
        for _ in &self.vertices {
            open.add_node(());
        }
        for (from, vertex) in self.vertices.iter().enumerate() {
            for arc in vertex.arcs.iter().filter(|arc| !arc.waits) {
                open.add_edge(from.into(), arc.to.into(), ());
                if arc.to == from {
                    cyclic.push(from);
                }
            }
        }
        // Unlike `tarjan_scc`, this does not recurse.
        let components = kosaraju_scc(&open).into_iter();
        let cycles = components.filter(|component| component.len() > 1);
        cyclic.extend(cycles.flatten().map(|vertex| vertex.index()));
        cyclic
    }
}

impl Reached {
    fn mark(&mut self, vertex: usize, from: usize) -> bool {
        let Some(slot @ None) = self.previous.get_mut(vertex) else {
            return false;
        };
        *slot = Some(from);
        self.order.push(vertex);
        true
    }

    pub(super) fn contains(&self, vertex: usize) -> bool {
        matches!(self.previous.get(vertex), Some(Some(_)))
    }

    /// Nearest first.
    pub(super) fn vertices(&self) -> impl Iterator<Item = usize> {
        self.order.iter().copied()
    }

    /// A shortest path from a start to `vertex`.
    pub(super) fn path_to(&self, vertex: usize) -> Vec<usize> {
        let before = |&at: &usize| (*self.previous.get(at)?).filter(|&previous| previous != at);
        let mut path: Vec<usize> = std::iter::successors(Some(vertex), before).collect();
        path.reverse();
        path
    }
}
