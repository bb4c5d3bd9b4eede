//! The searches that find which risks a run can reach, and how.

use super::calls::{self, Calls, Risk};
use super::graph::{Arc, Reached};
use super::model::{EdgeKind, Role};
use super::report::{Report, Way};
use super::run_graph::{RunGraph, START};
use super::tools::{Attached, ByToolName};
use super::{Agent, Finding, composition};
use crate::Policy;

/// Each hitl node costs two searches, up to Elitea's limit on nodes. Past it they share searches,
/// which keeps the work linear and can only turn a warning into an error.
const MOST_REJECTION_SEARCHES: usize = 128;

/// A set of agents that may call each other, under one policy.
#[derive(Debug)]
pub struct Analysis<'a> {
    pub(super) policy: &'a Policy,
    pub(super) agents: &'a [Agent],
    pub(super) calls: Vec<Vec<Calls>>,
}

impl<'a> Analysis<'a> {
    /// Works out what each node of `agents` calls.
    pub fn new(policy: &'a Policy, agents: &'a [Agent]) -> Self {
        let declared = ByToolName::of_policy(policy);
        let calls_of = |agent: &Agent| {
            let attached = Attached::new(policy, &declared, &agent.toolkits);
            calls::of_agent(agents, agent, &attached)
        };
        Self {
            policy,
            agents,
            calls: agents.iter().map(calls_of).collect(),
        }
    }

    /// Everything that is wrong with a run of the agent at position `root`, in file order. Takes
    /// time linear in the nodes and edges of the agent and its children.
    pub fn findings(&self, root: usize) -> Vec<Finding> {
        let Some(agent) = self.agents.get(root) else {
            return Vec::new();
        };
        let mut findings = agent
            .pipeline()
            .map_or_else(Vec::new, |own| own.findings.clone());
        let run = RunGraph::of(self, root);
        findings.extend(composition::findings(self, root, run.is_cut_off));
        if run.has_risks() {
            let mut report = Report::new(self, &run, root);
            let all = run.graph.search([START], |_, _| true);
            let open = run.graph.search([START], |_, arc| !arc.waits);
            for vertex in open.vertices() {
                report.add(vertex, |_| Way::Open, || (open.path_to(vertex), None));
            }
            add_rejections(&run, &all, &mut report);
            add_approved(&run, &all, &mut report);
            findings.extend(report.finish());
        }
        findings.sort_by_key(|finding| finding.span.start);
        findings
    }
}

fn add_rejections(run: &RunGraph<'_>, all: &Reached, report: &mut Report<'_>) {
    let is_hitl = |&vertex: &usize| run.role(vertex) == Some(Role::Hitl);
    let mut hitls: Vec<usize> = all.vertices().filter(is_hitl).collect();
    hitls.sort_unstable();
    let can_approve = |&hitl: &usize| {
        let mut arcs = run.graph.arcs(hitl).iter();
        arcs.any(|arc| arc.kind == EdgeKind::Approve)
    };
    for group in hitls.chunks(hitls.len().div_ceil(MOST_REJECTION_SEARCHES).max(1)) {
        let rejected = run.graph.search(group.iter().copied(), |from, arc| {
            let rejects = arc.kind == EdgeKind::Reject && group.binary_search(&from).is_ok();
            !arc.waits || (rejects && !arc.pauses)
        });
        // Where a node has no `approve`, its `edit` is how a person says yes.
        let approvers: Vec<usize> = group.iter().copied().filter(can_approve).collect();
        let approved = run
            .graph
            .search(group.iter().copied(), |from, arc| match arc.kind {
                EdgeKind::Reject => false,
                EdgeKind::Edit => approvers.binary_search(&from).is_err(),
                _ => true,
            });
        // A warning about a child's own rejections is left to the child's report.
        let is_own = group.iter().any(|&hitl| run.is_in_root(hitl));
        for vertex in rejected.vertices() {
            let way = match (approved.contains(vertex), is_own) {
                (true, _) => Way::EitherAnswer,
                (false, true) => Way::OnlyRejected,
                (false, false) => continue,
            };
            report.add(
                vertex,
                |_| way,
                || {
                    let after = rejected.path_to(vertex);
                    let hitl = after.first().copied();
                    let mut path = hitl.map_or_else(Vec::new, |hitl| all.path_to(hitl));
                    path.extend(after.into_iter().skip(1));
                    (path, hitl)
                },
            );
        }
    }
}

fn add_approved(run: &RunGraph<'_>, all: &Reached, report: &mut Report<'_>) {
    let mut cyclic = run.graph.on_unattended_cycles();
    // A child's own loops are left to the child's report.
    cyclic.retain(|&vertex| run.is_in_root(vertex));
    cyclic.sort_unstable();
    let is_cyclic = |vertex: usize| cyclic.binary_search(&vertex).is_ok();
    let runs_again = |from: usize, arc: &Arc| {
        !arc.waits && (arc.kind == EdgeKind::ForEach || (arc.kind.is_inside() && is_cyclic(from)))
    };
    let inner = all
        .vertices()
        .filter(|&from| run.is_in_root(from))
        .flat_map(|from| {
            let arcs = run.graph.arcs(from).iter();
            arcs.filter(move |arc| runs_again(from, arc))
                .map(|arc| arc.to)
        });
    let repeated = run.graph.search(inner, |_, arc| !arc.waits);
    for vertex in all.vertices() {
        let loops = is_cyclic(vertex) || repeated.contains(vertex);
        let way = |risk: &Risk| match risk {
            Risk::Send { repeats, .. } if loops || (*repeats && run.is_in_root(vertex)) => {
                Way::Repeated
            }
            _ => Way::Approved,
        };
        report.add(vertex, way, || (all.path_to(vertex), None));
    }
}
