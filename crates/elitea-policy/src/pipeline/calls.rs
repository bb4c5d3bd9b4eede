//! What each node of an agent can set off.

use super::model::{EdgeKind, Work};
use super::tools::{Attached, Facts};
use super::{Agent, Child, NameIndex, suggested_category};
use crate::document::Span;
use crate::tools::Category;

/// Something that should not run unattended, or of which that cannot be known.
#[derive(Debug, Clone)]
pub(super) enum Risk {
    Send {
        tool: String,
        category: Category,
        repeats: bool,
    },
    Unchecked(Unchecked),
    Child {
        name: String,
        span: Span,
        fault: Fault,
    },
}

/// Why the paths of a child are unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Missing,
    Invalid,
    Ambiguous,
}

#[derive(Debug, Clone)]
pub(super) enum Unchecked {
    Http,
    RawRequest(String),
    Placeholder(String),
    Undeclared(String, Category),
}

/// The calls of one node, or of the start of an agent.
#[derive(Debug, Default)]
pub(super) struct Calls {
    pub(super) risks: Vec<Risk>,
    /// Positions among the analysed agents.
    pub(super) children: Vec<(usize, EdgeKind)>,
}

struct Resolver<'a> {
    agents: &'a [Agent],
    attached: &'a Attached<'a>,
    children: &'a [Child],
    by_name: NameIndex,
    named: Vec<bool>,
}

/// The calls at the start of `agent`, then those of each of its steps.
pub(super) fn of_agent(agents: &[Agent], agent: &Agent, attached: &Attached<'_>) -> Vec<Calls> {
    let mut resolver = Resolver {
        agents,
        attached,
        children: &agent.children,
        by_name: agent
            .children
            .iter()
            .map(|child| child.name.as_str())
            .collect(),
        named: vec![false; agent.children.len()],
    };
    let mut all = Vec::new();
    for step in agent.steps() {
        let mut calls = Calls::default();
        for work in &step.work {
            resolver.add(work, step.span, &mut calls);
        }
        all.push(calls);
    }
    // A child that no node names is checked from its own entry point.
    let mut at_start = Calls::default();
    for (child, _) in agent
        .children
        .iter()
        .zip(resolver.named)
        .filter(|(_, named)| !named)
    {
        at_start.run(agents, &[child], child.span, EdgeKind::Inside);
    }
    all.insert(0, at_start);
    all
}

impl<'a> Resolver<'a> {
    fn add(&mut self, work: &Work, span: Span, calls: &mut Calls) {
        let mut kind = EdgeKind::Inside;
        let children = match work {
            Work::Http => return calls.risks.push(Risk::Unchecked(Unchecked::Http)),
            Work::Withheld(name) => return drop(self.name(name)),
            Work::Offered(name) => self.name(name),
            Work::Child(name) => {
                let children = self.name(name);
                if children.is_empty() {
                    let (name, fault) = (name.clone(), Fault::Missing);
                    calls.risks.push(Risk::Child { name, span, fault });
                }
                children
            }
            Work::Tool {
                toolkit,
                tool,
                repeats,
            } => {
                let facts = self.attached.facts(toolkit.as_deref(), tool);
                calls.risks.extend(risk_of(tool, facts, *repeats));
                if *repeats {
                    kind = EdgeKind::ForEach;
                }
                // A child is attached as a toolkit with one tool, and both bear its name.
                match toolkit {
                    Some(toolkit) if self.attached.has(toolkit) => Vec::new(),
                    _ => toolkit
                        .iter()
                        .chain([tool])
                        .flat_map(|name| self.name(name))
                        .collect(),
                }
            }
        };
        calls.run(self.agents, &children, span, kind);
    }

    fn name(&mut self, name: &str) -> Vec<&'a Child> {
        let mut children = Vec::new();
        for &position in self
            .by_name
            .find(name)
            .iter()
            .take(Child::MOST_CANDIDATES + 1)
        {
            self.named
                .get_mut(position)
                .into_iter()
                .for_each(|named| *named = true);
            children.extend(self.children.get(position));
        }
        children
    }
}

impl Calls {
    /// Runs the children that one name may mean.
    fn run(&mut self, agents: &[Agent], children: &[&Child], span: Span, kind: EdgeKind) {
        let Some(first) = children.first() else {
            return;
        };
        let candidates = || children.iter().flat_map(|child| &child.agents).copied();
        let is_unreadable = |position: usize| agents.get(position).is_none_or(Agent::is_unreadable);
        let fault = if children.len() > Child::MOST_CANDIDATES
            || candidates().nth(Child::MOST_CANDIDATES).is_some()
        {
            Some(Fault::Ambiguous)
        } else {
            self.children
                .extend(candidates().map(|position| (position, kind)));
            let is_missing = children.iter().any(|child| child.agents.is_empty());
            candidates()
                .any(is_unreadable)
                .then_some(Fault::Invalid)
                .or(is_missing.then_some(Fault::Missing))
        };
        let name = first.name.clone();
        self.risks
            .extend(fault.map(|fault| Risk::Child { name, span, fault }));
    }
}

fn risk_of(tool: &str, facts: Facts, repeats: bool) -> Option<Risk> {
    let tool = tool.to_owned();
    let gated = [Category::Payment, Category::ExternalSend];
    if let Some(category) = gated
        .into_iter()
        .find(|&gated| facts.categories.contains(gated))
    {
        return Some(Risk::Send {
            tool,
            category,
            repeats,
        });
    }
    let unchecked = if facts.raw_request {
        Unchecked::RawRequest(tool)
    } else if tool.contains('$') {
        Unchecked::Placeholder(tool)
    } else {
        let category = suggested_category(&tool).filter(|_| facts.categories.is_empty())?;
        Unchecked::Undeclared(tool, category)
    };
    Some(Risk::Unchecked(unchecked))
}
