//! A pipeline as a Mermaid flowchart.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use super::analysis::Analysis;
use super::calls::{Calls, Risk};
use super::model::{Edge, EdgeKind, Role, Step, Target, Work};
use super::{Agent, code, shown};

const STYLES: [(&str, &str); 4] = [
    ("approval", "fill:#dcfce7,stroke:#15803d,color:#000"),
    ("gated", "fill:#fef3c7,stroke:#b45309,color:#000"),
    (
        "unchecked",
        "fill:#f3f4f6,stroke:#6b7280,stroke-dasharray:4,color:#000",
    ),
    (
        "offending",
        "fill:#fee2e2,stroke:#b91c1c,stroke-width:3px,color:#000",
    ),
];

struct Chart<'a> {
    agent: &'a Agent,
    calls: &'a [Calls],
    /// Consecutive nodes on a path that lacks an approval. `None` stands for the start.
    offending_edges: BTreeSet<(Option<&'a str>, &'a str)>,
    /// The last node of each such path in this pipeline.
    offending_nodes: BTreeSet<&'a str>,
    /// Turns a name from the file into what the chart may show.
    censor: &'a dyn Fn(&str) -> String,
}

impl Analysis<'_> {
    /// The pipeline at position `root` as a Mermaid flowchart, with its approvals, the tools that
    /// need one and the paths that lack one marked. Each name passes through `censor`.
    pub fn mermaid(&self, root: usize, censor: &dyn Fn(&str) -> String) -> Option<String> {
        let findings = self.findings(root);
        let mut chart = Chart {
            agent: self
                .agents
                .get(root)
                .filter(|agent| agent.pipeline().is_some())?,
            calls: self.calls.get(root)?.get(1..)?,
            offending_edges: BTreeSet::new(),
            offending_nodes: BTreeSet::new(),
            censor,
        };
        for finding in findings.iter().filter(|it| it.code == code::HITL_REQUIRED) {
            let mut previous = None;
            for visit in finding.path.iter().take_while(|visit| visit.agent == root) {
                chart.offending_edges.insert((previous, &visit.node_id));
                previous = Some(visit.node_id.as_str());
            }
            chart.offending_nodes.extend(previous);
        }
        Some(chart.to_string())
    }
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "flowchart TD\n  start([start])\n  finish([END])")?;
        let steps = self.agent.steps();
        for (position, (step, calls)) in steps.iter().zip(self.calls).enumerate() {
            let label = self.label(step, calls);
            let (open, close) = match step.role {
                Role::Hitl => ("{{", "}}"),
                Role::Junction => ("((", "))"),
                Role::Ordinary | Role::Marker => ("[", "]"),
            };
            let class = self.class(step, calls).map(|class| format!(":::{class}"));
            writeln!(
                f,
                "  n{position}{open}\"{label}\"{close}{}",
                class.unwrap_or_default()
            )?;
        }
        let mut offending = Vec::new();
        if let Some(entry) = self.agent.entry() {
            offending.push(self.write_link(f, None, &Target::Step(entry), None)?);
        }
        for (position, step) in steps.iter().enumerate() {
            for edge in &step.edges {
                offending.push(self.write_link(f, Some(position), &edge.target, Some(edge))?);
            }
        }
        for (class, style) in STYLES {
            writeln!(f, "  classDef {class} {style}")?;
        }
        for (link, _) in offending
            .iter()
            .enumerate()
            .filter(|(_, offends)| **offends)
        {
            writeln!(f, "  linkStyle {link} stroke:#b91c1c,stroke-width:3px")?;
        }
        Ok(())
    }
}

impl Chart<'_> {
    /// Returns whether the link is on an offending path.
    fn write_link(
        &self,
        f: &mut fmt::Formatter<'_>,
        from: Option<usize>,
        target: &Target,
        edge: Option<&Edge>,
    ) -> Result<bool, fmt::Error> {
        let id = |position: usize| self.agent.steps().get(position).map(|step| shown(&step.id));
        let (to, to_id) = match target {
            Target::Step(position) => (format!("n{position}"), id(*position)),
            Target::End => ("finish".to_owned(), None),
            Target::Named(_) | Target::Anywhere => ("unknown[\"no such node\"]".to_owned(), None),
        };
        let from_id = from.and_then(id);
        let approves =
            edge.is_some_and(|edge| matches!(edge.kind, EdgeKind::Approve | EdgeKind::Edit));
        let offends = !approves
            && to_id.is_some_and(|to| self.offending_edges.contains(&(from_id.as_deref(), &to)));
        let arrow = match edge {
            _ if offends => "==>",
            Some(edge) if edge.kind.is_inside() => "-.->",
            _ => "-->",
        };
        let label = edge.and_then(label_of).map(|label| format!("|{label}|"));
        let from = from.map_or_else(|| "start".to_owned(), |position| format!("n{position}"));
        writeln!(f, "  {from} {arrow}{} {to}", label.unwrap_or_default())?;
        Ok(offends)
    }

    fn label(&self, step: &Step, calls: &Calls) -> String {
        if step.role == Role::Junction {
            return "any of".to_owned();
        }
        let mut lines = vec![step.id.as_str(), &step.kind];
        lines.extend(step.work.iter().filter_map(|work| match work {
            Work::Tool { tool: name, .. } | Work::Child(name) => Some(name.as_str()),
            _ => None,
        }));
        lines.extend(calls.risks.iter().filter_map(|risk| match risk {
            Risk::Send { category, .. } => Some(category.as_str()),
            _ => None,
        }));
        lines.extend(step.pause_before.then_some("pauses before"));
        lines.extend(step.pause_after.then_some("pauses after"));
        let lines = lines
            .into_iter()
            .map(|line| escaped(&shown(&(self.censor)(line))));
        lines.collect::<Vec<_>>().join("<br/>")
    }

    fn class(&self, step: &Step, calls: &Calls) -> Option<&'static str> {
        if self.offending_nodes.contains(shown(&step.id).as_str()) {
            Some("offending")
        } else if calls
            .risks
            .iter()
            .any(|risk| matches!(risk, Risk::Send { .. }))
        {
            Some("gated")
        } else if step.role == Role::Hitl || step.pause_before || step.pause_after {
            Some("approval")
        } else {
            (!calls.risks.is_empty()).then_some("unchecked")
        }
    }
}

fn label_of(edge: &Edge) -> Option<&'static str> {
    match (edge.kind, edge.field) {
        (EdgeKind::Approve, _) => Some("approve"),
        (EdgeKind::Reject, _) => Some("reject"),
        (EdgeKind::Edit, _) => Some("edit"),
        (EdgeKind::Inside, _) => Some("branch"),
        (EdgeKind::ForEach, _) => Some("each item"),
        (EdgeKind::Next, "default_output") => Some("default"),
        (EdgeKind::Next, "recovery" | "error_transition") => Some("on error"),
        (EdgeKind::Next, _) => None,
    }
}

/// Writes all that Mermaid, HTML or Markdown could take for syntax as an entity.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for c in text.chars() {
        if c.is_alphanumeric() || matches!(c, ' ' | '_' | '-' | '.') {
            safe.push(c);
        } else {
            // Writing to a string cannot fail.
            let _ = write!(safe, "#{};", u32::from(c));
        }
    }
    safe
}
