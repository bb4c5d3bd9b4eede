//! Turns reached risks into findings: one for each risk, about the worst way to it.

use foldhash::HashMap;

use super::analysis::Analysis;
use super::calls::{Fault, Risk, Unchecked};
use super::model::Role;
use super::run_graph::{Place, RunGraph, START};
use super::{Finding, Severity, Visit, code, shown};
use crate::document::Span;

/// The steps that all the paths of one report may hold. Later findings name their node alone, so
/// a chain of sends does not cost the square of its length.
const PATH_BUDGET: usize = 1 << 16;

/// How a run gets to a risk, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    /// Nobody is asked.
    Open,
    /// A person is asked, and both `approve` and `reject` lead to it.
    EitherAnswer,
    OnlyRejected,
    /// A person approves once, and it can run many times.
    Repeated,
    Approved,
}

/// The vertices from the start to a risk, and the hitl node among them that was rejected.
type Route = (Vec<usize>, Option<usize>);

pub(super) struct Report<'a> {
    analysis: &'a Analysis<'a>,
    run: &'a RunGraph<'a>,
    root: usize,
    /// Where the root attaches each child.
    attached_at: HashMap<usize, Span>,
    /// By the address of the risk, which an agent reached at two tiers has only once.
    positions: HashMap<*const Risk, usize>,
    findings: Vec<(Way, Finding)>,
    steps_used: usize,
}

/// A risk, and all that its message says about the way to it.
struct Reach<'a> {
    place: Place<'a>,
    way: Way,
    required: bool,
    node: String,
    path: String,
    hitl: String,
    span: Span,
}

impl<'a> Report<'a> {
    pub(super) fn new(analysis: &'a Analysis<'a>, run: &'a RunGraph<'a>, root: usize) -> Self {
        let children = analysis
            .agents
            .get(root)
            .into_iter()
            .flat_map(|root| &root.children);
        let spans =
            children.flat_map(|child| child.agents.iter().map(|&agent| (agent, child.span)));
        Self {
            analysis,
            run,
            root,
            attached_at: spans.collect(),
            positions: HashMap::default(),
            findings: Vec::new(),
            steps_used: 0,
        }
    }

    pub(super) fn add(
        &mut self,
        vertex: usize,
        way: impl Fn(&Risk) -> Way,
        route: impl Fn() -> Route,
    ) {
        let Some(place) = self.run.place(vertex) else {
            return;
        };
        let required = self.analysis.policy.requires_hitl(place.tier);
        for risk in place.risks {
            let way = way(risk);
            let Some(severity) = self.severity(risk, place, way, required) else {
                continue;
            };
            let position = self.positions.get(&std::ptr::from_ref(risk));
            let known = position.and_then(|&position| self.findings.get(position));
            if known
                .is_some_and(|(known_way, known)| (known.severity, *known_way) <= (severity, way))
            {
                continue;
            }
            let whole = self.steps_used < PATH_BUDGET;
            let (vertices, hitl) = if whole { route() } else { (vec![vertex], None) };
            self.steps_used += vertices.iter().filter(|&&at| at != START).count();
            let path: Vec<Visit> = vertices.iter().filter_map(|&at| self.visit(at)).collect();
            let reach = Reach {
                place,
                way,
                required,
                node: self
                    .visit(vertex)
                    .map(|visit| visit.node_id)
                    .unwrap_or_default(),
                path: spelled(&path, whole),
                hitl: hitl.and_then(|hitl| self.visit(hitl)).map_or_else(
                    || "a hitl node".to_owned(),
                    |visit| format!("\"{}\"", visit.node_id),
                ),
                span: self.span_in_root(&vertices, risk),
            };
            let mut finding = reach.finding(risk, severity);
            finding.node_id = place.step.map(|_| reach.node);
            finding.path = path;
            let next = self.findings.len();
            let position = *self
                .positions
                .entry(std::ptr::from_ref(risk))
                .or_insert(next);
            match self.findings.get_mut(position) {
                Some(slot) => *slot = (way, finding),
                None => self.findings.push((way, finding)),
            }
        }
    }

    pub(super) fn finish(self) -> impl Iterator<Item = Finding> {
        self.findings.into_iter().map(|(_, finding)| finding)
    }

    /// `None` if there is nothing to report. What is only worth a look in a child is left to the
    /// child's own report.
    fn severity(
        &self,
        risk: &Risk,
        place: Place<'_>,
        way: Way,
        required: bool,
    ) -> Option<Severity> {
        let unapproved = way <= Way::EitherAnswer;
        let own = place.agent == self.root;
        match risk {
            Risk::Send { .. } => {
                (way < Way::Approved).then(|| Severity::error_if(required && unapproved))
            }
            Risk::Unchecked(_) => (own && way <= Way::OnlyRejected).then_some(Severity::Warning),
            Risk::Child { fault, .. } if required && (unapproved || *fault != Fault::Missing) => {
                Some(Severity::Error)
            }
            Risk::Child { .. } => own.then_some(Severity::Warning),
        }
    }

    fn visit(&self, vertex: usize) -> Option<Visit> {
        let place = self.run.place(vertex)?;
        let step = place.step.filter(|step| step.role != Role::Junction)?;
        Some(Visit {
            node_id: shown(&step.id),
            agent: place.agent,
            span: step.span,
        })
    }

    /// The last place on the path that the root's own file shows.
    fn span_in_root(&self, vertices: &[usize], risk: &Risk) -> Span {
        let mut last_step = None;
        for place in vertices.iter().filter_map(|&vertex| self.run.place(vertex)) {
            if place.agent != self.root {
                let attached = self.attached_at.get(&place.agent).copied();
                return last_step.or(attached).unwrap_or_default();
            }
            last_step = place.step.map(|step| step.span);
        }
        match risk {
            Risk::Child { span, .. } => *span,
            _ => last_step.unwrap_or_default(),
        }
    }
}

fn spelled(path: &[Visit], whole: bool) -> String {
    let start = (!whole).then(|| "...".to_owned());
    let ids = path.iter().map(|visit| format!("\"{}\"", visit.node_id));
    start
        .into_iter()
        .chain(ids)
        .collect::<Vec<_>>()
        .join(" -> ")
}

impl Reach<'_> {
    fn finding(&self, risk: &Risk, severity: Severity) -> Finding {
        let (code, reason, message, help) = match risk {
            Risk::Send { tool, category, .. } => self.send(&shown(tool), category.as_str()),
            Risk::Unchecked(unchecked) => self.unchecked(unchecked),
            Risk::Child { name, fault, .. } => self.child(&shown(name), *fault),
        };
        let mut finding = Finding::new(code, severity, self.span, message).helped(help);
        finding.reason = reason;
        if [code::HITL_REQUIRED, code::CHILD_UNREADABLE].contains(&code) {
            finding.tier = Some(self.place.tier);
        }
        finding
    }

    fn send(&self, tool: &str, category: &str) -> Wording {
        let Self {
            node, path, hitl, ..
        } = self;
        let tier = self.place.tier;
        let calls = format!(
            "Node \"{node}\" calls \"{tool}\", which is a tool in the {category} category."
        );
        let rule = if self.required {
            format!(
                "The approval policy requires a hitl node on every path to such a tool for {tier}-tier agents, and"
            )
        } else {
            format!("The approval policy does not require a hitl node for {tier}-tier agents, but")
        };
        match self.way {
            Way::Open => (
                code::HITL_REQUIRED,
                None,
                format!(
                    "{calls} {rule} the path {path} has none. Add a hitl node before \"{node}\"."
                ),
                format!(
                    "send the path through `{{id: review, type: hitl, routes: {{approve: {node}, reject: END}}}}`, or name the node in its pipeline's `interrupt_before`"
                ),
            ),
            Way::EitherAnswer => (
                code::HITL_REQUIRED,
                Some("rejection"),
                format!(
                    "{calls} {rule} the path {path} gets there even when the person at {hitl} rejects."
                ),
                format!("point the `reject` route of {hitl} at `END`, or back to a node before it"),
            ),
            Way::OnlyRejected => (
                code::SEND_AFTER_REJECTION,
                None,
                format!(
                    "{calls} It runs when the person at {hitl} rejects, so nobody has approved it."
                ),
                "if it only announces the rejection, accept it under the policy's `ignore`".into(),
            ),
            Way::Repeated | Way::Approved => (
                code::SEND_IN_LOOP,
                None,
                format!("{calls} It can run again and again after one approval."),
                "put the hitl node inside the loop, or cap the run with `max_tool_calls`".into(),
            ),
        }
    }

    fn unchecked(&self, unchecked: &Unchecked) -> Wording {
        let gate = "if it sends, deletes or pays, put a hitl node before it";
        let (reason, what, help) = match unchecked {
            Unchecked::Http => (
                "http",
                "makes an HTTP request that the file does not show".into(),
                gate.into(),
            ),
            Unchecked::RawRequest(tool) => {
                let what = format!(
                    "calls `{}`, which can make any request of its toolkit",
                    shown(tool)
                );
                ("raw_request", what, gate.into())
            }
            Unchecked::Placeholder(tool) => {
                let what = format!("calls `{}`, a tool that is chosen later", shown(tool));
                ("placeholder", what, gate.into())
            }
            Unchecked::Undeclared(tool, category) => {
                let tool = shown(tool);
                let what =
                    format!("calls `{tool}`, which sounds like `{category}` but is not declared");
                let help = format!(
                    "give it a category under the policy's `toolkits`: `tools: {{{tool}: {category}}}`"
                );
                ("undeclared_tool", what, help)
            }
        };
        let message = format!("with no approval, `{}` {what}", self.node);
        (code::UNCHECKED_SENDER, Some(reason), message, help)
    }

    fn child(&self, name: &str, fault: Fault) -> Wording {
        let (reason, state, help) = match fault {
            Fault::Missing => (
                "missing",
                "is missing",
                "add the child's file to the checked paths, or put a hitl node before its caller",
            ),
            Fault::Invalid => ("invalid", "cannot be read", "fix the errors in the child"),
            Fault::Ambiguous => (
                "ambiguous",
                "has too many namesakes",
                "name its version, or check fewer files together",
            ),
        };
        let tier = self.place.tier;
        let rule = if self.required {
            "requires"
        } else {
            "does not require"
        };
        let message = format!(
            "the child `{name}` {state}, so nothing shows that it asks before it sends or pays; \
             the policy {rule} hitl nodes for {tier}-tier agents"
        );
        (code::CHILD_UNREADABLE, Some(reason), message, help.into())
    }
}

/// A code, a reason, a message and a fix.
type Wording = (&'static str, Option<&'static str>, String, String);
