//! How deep and how wide saved pipelines may call each other.

use std::collections::{BTreeMap, BTreeSet};

use super::analysis::Analysis;
use super::run_graph::MOST_LEVELS_FOLLOWED;
use super::{Child, Finding, code, shown};
use crate::document::Span;

const MOST_LEVELS: usize = 3;
const MOST_REFERENCES: usize = 64;

/// The agents from the root down, and where the root calls the second of them.
type Chain = (Vec<usize>, Span);

pub(super) fn findings(analysis: &Analysis<'_>, root: usize, is_cut_off: bool) -> Vec<Finding> {
    let mut level: BTreeMap<usize, Chain> = BTreeMap::from([(root, (vec![root], Span::default()))]);
    let mut references = BTreeSet::new();
    // A cycle never runs out of levels, so it shows here too.
    for depth in 0..=MOST_LEVELS {
        let mut below = BTreeMap::new();
        for (parent, (chain, first_call)) in level {
            for (child, span) in child_pipelines(analysis, parent) {
                references.insert((parent, child));
                let span = if depth == 0 { span } else { first_call };
                below
                    .entry(child)
                    .or_insert_with(|| ([&chain[..], &[child]].concat(), span));
            }
        }
        level = below;
    }
    let mut findings = Vec::from_iter(
        level
            .into_values()
            .next()
            .map(|chain| too_deep(analysis, chain)),
    );
    // Agents that are no pipelines make no levels above, so a chain of them shows only here.
    if is_cut_off && findings.is_empty() {
        let message = format!(
            "children go more than {MOST_LEVELS_FOLLOWED} levels down, and the rest are not checked"
        );
        findings.push(
            Finding::error(code::COMPOSITION_INVALID, Span::default(), message).because("too_deep"),
        );
    }
    if references.len() > MOST_REFERENCES {
        let count = references.len();
        let message =
            format!("{count} references to saved pipelines, and Elitea allows {MOST_REFERENCES}");
        let span = child_pipelines(analysis, root).next().map(|(_, span)| span);
        let finding = Finding::error(code::LIMIT_EXCEEDED, span.unwrap_or_default(), message);
        findings.push(finding.because("references"));
    }
    findings
}

/// Each saved pipeline that `parent` runs, and where.
fn child_pipelines<'a>(
    analysis: &'a Analysis<'_>,
    parent: usize,
) -> impl Iterator<Item = (usize, Span)> + 'a {
    let found = analysis.agents.get(parent).zip(analysis.calls.get(parent));
    let children = found.into_iter().flat_map(|(agent, calls)| {
        let at_nodes = agent.steps().iter().zip(calls.iter().skip(1));
        let at_nodes = at_nodes
            .flat_map(|(step, calls)| calls.children.iter().map(|&(child, _)| (child, step.span)));
        let attached = agent
            .children
            .iter()
            .filter(|child| child.agents.len() <= Child::MOST_CANDIDATES);
        at_nodes
            .chain(attached.flat_map(|child| child.agents.iter().map(|&agent| (agent, child.span))))
    });
    children.filter(|&(child, _)| {
        analysis
            .agents
            .get(child)
            .is_some_and(|child| child.pipeline().is_some())
    })
}

fn too_deep(analysis: &Analysis<'_>, (mut chain, span): Chain) -> Finding {
    let mut seen = BTreeSet::new();
    let repeat = chain.iter().position(|&agent| !seen.insert(agent));
    chain.truncate(repeat.map_or(chain.len(), |position| position + 1));
    let agents = chain.iter().filter_map(|&agent| analysis.agents.get(agent));
    let names: Vec<String> = agents
        .map(|agent| format!("`{}`", shown(&agent.name)))
        .collect();
    let names = names.join(" -> ");
    let (reason, message) = match repeat {
        Some(_) => (
            "cycle",
            format!("saved pipelines call each other in a cycle: {names}"),
        ),
        None => (
            "too_deep",
            format!("saved pipelines go more than {MOST_LEVELS} levels down: {names}"),
        ),
    };
    Finding::error(code::COMPOSITION_INVALID, span, message)
        .because(reason)
        .helped("such a run does not start; move the nodes of one child into its parent")
}
