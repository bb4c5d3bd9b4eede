//! Turns the names in edges and pause lists into nodes.

use std::borrow::Cow;

use foldhash::HashMap;

use super::graph::{Arc, Graph, Vertex};
use super::model::{Edge, EdgeKind, Name, Pipeline, Role, Step, Target};
use super::names::{clean, current, shown};
use super::{Finding, Severity, code};
use crate::did_you_mean;

/// A suggestion compares a name with every id, so only the first few unknown names get one.
const SUGGESTIONS: usize = 16;

/// A pipeline as it is written.
#[derive(Debug, Default)]
pub(super) struct Written {
    pub(super) steps: Vec<Step>,
    pub(super) entry: Option<Name>,
    pub(super) interrupt_before: Vec<Name>,
    pub(super) interrupt_after: Vec<Name>,
    pub(super) findings: Vec<Finding>,
}

struct Linker<'a> {
    ids: &'a [String],
    /// The nodes that the current runtime knows by each spelling.
    by_current: HashMap<Cow<'a, str>, Vec<usize>>,
    /// The node, or the junction of all the nodes, that either runtime may take a name for.
    by_clean: HashMap<Cow<'a, str>, usize>,
    suggestions: usize,
    findings: Vec<Finding>,
}

impl Written {
    pub(super) fn link(self) -> Pipeline {
        let mut steps = self.steps;
        let ids: Vec<String> = steps.iter().map(|step| step.id.clone()).collect();
        let mut linker = Linker {
            ids: &ids,
            by_current: HashMap::default(),
            by_clean: HashMap::default(),
            suggestions: 0,
            findings: self.findings,
        };
        linker.index(&mut steps);
        linker.link_edges(&mut steps);
        let entry = self.entry.and_then(|name| linker.entry(&name));
        let inner = inner_steps(&steps);
        let before = linker.paused("interrupt_before", &self.interrupt_before, &inner);
        let after = linker.paused("interrupt_after", &self.interrupt_after, &inner);
        for (step, pauses) in steps.iter_mut().zip(before.into_iter().zip(after)) {
            (step.pause_before, step.pause_after) = pauses;
        }
        let mut findings = linker.findings;
        if let Some(entry) = entry {
            findings.extend(unreachable(&steps, entry));
        }
        Pipeline {
            steps,
            entry,
            findings,
        }
    }
}

impl<'a> Linker<'a> {
    fn index(&mut self, steps: &mut Vec<Step>) {
        for (position, id) in self.ids.iter().enumerate() {
            let same = self.by_current.entry(current(id)).or_default();
            same.push(position);
            let twin = same.first().copied().filter(|&first| first != position);
            let known = *self.by_clean.entry(clean(id)).or_insert(position);
            if known == position {
                continue;
            }
            let junction = if known < self.ids.len() {
                steps.push(junction_of([known]));
                self.by_clean.insert(clean(id), steps.len() - 1);
                steps.last_mut()
            } else {
                steps.get_mut(known)
            };
            let Some(junction) = junction else { continue };
            junction.edges.push(edge_to(position));
            let look_alike = junction.successors().next().map(|(first, _)| first);
            let first = twin.or(look_alike).and_then(|first| steps.get(first));
            if let Some((first, second)) = first.zip(steps.get(position)) {
                self.findings.push(duplicate(first, second, twin.is_some()));
            }
        }
    }

    fn link_edges(&mut self, steps: &mut Vec<Step>) {
        let anywhere = steps.len();
        let mut jumps_anywhere = false;
        for Step { id, edges, .. } in steps.iter_mut() {
            for edge in edges {
                match &edge.target {
                    Target::Named(name) => match self.by_clean.get(&clean(&name.text)) {
                        Some(&position) => edge.target = Target::Step(position),
                        None if clean(&name.text) == "END" => edge.target = Target::End,
                        None => {
                            let finding = self.unknown(edge.field, name).about(id);
                            self.findings.push(finding);
                        }
                    },
                    Target::Anywhere => {
                        jumps_anywhere = true;
                        edge.target = Target::Step(anywhere);
                    }
                    Target::Step(_) | Target::End => {}
                }
            }
        }
        if jumps_anywhere {
            steps.push(junction_of(0..self.ids.len()));
        }
    }

    fn entry(&mut self, name: &Name) -> Option<usize> {
        let entry = self.by_clean.get(&clean(&name.text)).copied();
        if entry.is_none() {
            let finding = self.unknown("entry_point", name);
            self.findings.push(finding);
        }
        entry
    }

    /// Whether each node pauses. A pause counts only where both runtimes make it.
    fn paused(&mut self, list: &'static str, names: &[Name], inner: &[bool]) -> Vec<bool> {
        let mut paused = vec![false; self.ids.len()];
        for name in names {
            match self.by_current.get(&current(&name.text)).map(Vec::as_slice) {
                Some(&[position]) if inner.get(position) == Some(&true) => {
                    let message = format!(
                        "`{list}` names `{}`, which runs inside another node and cannot pause",
                        shown(&name.text)
                    );
                    let finding = Finding::error(code::INVALID, name.span, message);
                    let finding = finding.because("pause_on_branch").about(&name.text);
                    let help = "pause before the `parallel` or `map` node instead";
                    self.findings.push(finding.helped(help));
                }
                Some(&[position]) => paused.get_mut(position).into_iter().for_each(|p| *p = true),
                // The id is reported as a duplicate, and nothing says which of its nodes pauses.
                Some(_) => {}
                None => {
                    let finding = self.unknown(list, name);
                    self.findings.push(finding);
                }
            }
        }
        paused
    }

    fn unknown(&mut self, field: &'static str, name: &Name) -> Finding {
        let message = format!("`{field}` names `{}`, which is no node", shown(&name.text));
        let finding = Finding::error(code::UNKNOWN_TARGET, name.span, message).because(field);
        if name.text == "*" {
            return finding.helped("`*` works in neither runtime: list each node");
        }
        self.suggestions += 1;
        if self.suggestions > SUGGESTIONS {
            return finding;
        }
        let known = self.ids.iter().map(String::as_str).chain(["END"]);
        match did_you_mean(&name.text, known) {
            Some(id) => finding.helped(format!("did you mean `{}`?", shown(id))),
            None => finding,
        }
    }
}

fn edge_to(position: usize) -> Edge {
    Edge {
        target: Target::Step(position),
        kind: EdgeKind::Next,
        field: "",
    }
}

fn junction_of(positions: impl IntoIterator<Item = usize>) -> Step {
    Step {
        role: Role::Junction,
        edges: positions.into_iter().map(edge_to).collect(),
        ..Step::default()
    }
}

fn duplicate(first: &Step, second: &Step, in_both_runtimes: bool) -> Finding {
    let (first_id, id) = (shown(&first.id), shown(&second.id));
    let message = if first.id == second.id {
        format!("two nodes have the id `{id}`")
    } else if in_both_runtimes {
        format!("`{first_id}` and `{id}` are one id once the runtime drops the unusual characters")
    } else {
        format!("`{first_id}` and `{id}` are one id to the legacy runtime")
    };
    let severity = Severity::error_if(in_both_runtimes);
    let mut finding = Finding::new(code::DUPLICATE_NODE_ID, severity, second.span, message);
    finding.earlier = Some(first.span);
    let help = "give each node its own id, of ASCII letters, digits, `_` and `-`";
    finding.about(&second.id).helped(help)
}

/// Whether each step is a branch or a worker of another.
fn inner_steps(steps: &[Step]) -> Vec<bool> {
    let mut inner = vec![false; steps.len()];
    // Junctions come after the nodes, so each is marked before it passes the mark on.
    for (position, step) in steps.iter().enumerate() {
        let passes_on = step.role == Role::Junction && inner.get(position) == Some(&true);
        for (target, edge) in step.successors() {
            if let Some(mark) = inner.get_mut(target) {
                *mark |= passes_on || edge.kind.is_inside();
            }
        }
    }
    inner
}

fn unreachable(steps: &[Step], entry: usize) -> impl Iterator<Item = Finding> {
    let vertex = |step: &Step| Vertex {
        junction: false,
        arcs: step
            .successors()
            .map(|(to, edge)| Arc::open(to, edge.kind))
            .collect(),
    };
    let vertices = steps.iter().map(vertex).collect();
    let reached = Graph { vertices }.search([entry], |_, _| true);
    let numbered = steps.iter().enumerate();
    numbered
        .filter(move |(position, step)| step.does_something() && !reached.contains(*position))
        .map(|(_, step)| {
            let message = format!("no path from the entry point reaches `{}`", shown(&step.id));
            Finding::warning(code::UNREACHABLE_NODE, step.span, message)
                .about(&step.id)
                .helped("add an edge to it or remove it; the order of the list means nothing")
        })
}
