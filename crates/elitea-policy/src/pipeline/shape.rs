//! Faults of one node that hide no path, and so are warnings.

use foldhash::HashSet;

use super::model::{Edge, EdgeKind, Role, Step, Target};
use super::names::current;
use super::{Finding, code, shown};
use crate::did_you_mean;
use crate::document::Node;

/// The node types of both runtimes, and what editors leave behind.
pub(super) const TYPES: [&str; 25] = [
    "llm",
    "agent",
    "toolkit",
    "mcp",
    "code",
    "router",
    "decision",
    "hitl",
    "printer",
    "state_modifier",
    "parallel",
    "map",
    "split_out",
    "aggregate",
    "http",
    "function",
    "tool",
    "loop",
    "loop_from_tool",
    "indexer",
    "pipeline",
    "subgraph",
    "custom",
    "condition",
    "end",
];

pub(super) fn action_of(key: &str) -> EdgeKind {
    match key.to_ascii_lowercase().as_str() {
        "approve" => EdgeKind::Approve,
        "reject" => EdgeKind::Reject,
        "edit" => EdgeKind::Edit,
        _ => EdgeKind::Next,
    }
}

pub(super) fn findings(node: &Node<'_>, step: &Step) -> impl Iterator<Item = Finding> {
    let single = [
        unknown_type(node, &step.kind),
        unusable_hitl(node, step),
        missing_part(node, step),
    ];
    let listed = unknown_actions(node, step).chain(repeated_targets(step));
    single.into_iter().flatten().chain(listed)
}

fn unknown_type(node: &Node<'_>, kind: &str) -> Option<Finding> {
    let span = node.get("type").filter(|_| !TYPES.contains(&kind))?.span();
    let message = format!("no runtime has the node type `{}`", shown(kind));
    let mut finding = Finding::warning(code::INVALID, span, message).because("unknown_type");
    finding.help = did_you_mean(kind, TYPES).map(|meant| format!("did you mean `{meant}`?"));
    Some(finding)
}

/// A mistyped `reject` is not followed as a rejection, so it must not pass in silence.
fn unknown_actions(node: &Node<'_>, step: &Step) -> impl Iterator<Item = Finding> {
    let routes = node.get("routes").filter(|_| step.role == Role::Hitl);
    let routes = routes.map_or(&[][..], Node::entries).iter();
    routes
        .filter(|route| action_of(&route.key) == EdgeKind::Next)
        .map(|route| {
            let message = format!("a hitl node has no action `{}`", shown(&route.key));
            Finding::warning(code::INVALID, route.key_span, message)
                .because("unknown_action")
                .helped("the keys of `routes` are `approve`, `reject` and `edit`")
        })
}

fn unusable_hitl(node: &Node<'_>, step: &Step) -> Option<Finding> {
    let usable = |edge: &Edge| match (edge.kind, &edge.target) {
        (EdgeKind::Edit, Target::Named(name)) => {
            name.text != "END" && node.text_of("edit_state_key").is_some()
        }
        (kind, _) => matches!(kind, EdgeKind::Approve | EdgeKind::Reject),
    };
    (step.role == Role::Hitl && !step.edges.iter().any(usable)).then(|| {
        let message = "this hitl node offers the person no action";
        Finding::warning(code::INVALID, step.span, message)
            .because("no_action")
            .helped("give `routes` an `approve` and a `reject`; `edit` also needs `edit_state_key`")
    })
}

fn missing_part(node: &Node<'_>, step: &Step) -> Option<Finding> {
    let (reason, rule) = match step.kind.as_str() {
        "parallel" if node.items_of("branches").len() < 2 => (
            "few_branches",
            "a `parallel` node with fewer than two branches",
        ),
        "printer" if node.text_of("transition").is_none() => {
            ("no_transition", "a `printer` node with no `transition`")
        }
        _ => return None,
    };
    let message = format!("Elitea's current runtime refuses {rule}");
    Some(Finding::warning(code::INVALID, step.span, message).because(reason))
}

fn repeated_targets(step: &Step) -> impl Iterator<Item = Finding> {
    let list = match step.kind.as_str() {
        "router" => Some("routes"),
        "decision" => Some("nodes"),
        _ => None,
    };
    let mut seen = HashSet::default();
    let listed = step
        .edges
        .iter()
        .filter(move |edge| Some(edge.field) == list);
    listed.filter_map(move |edge| match &edge.target {
        Target::Named(name) if !seen.insert(current(&name.text)) => {
            let message = format!(
                "`{}` names `{}` twice, which Elitea's current runtime refuses",
                edge.field,
                shown(&name.text)
            );
            Some(Finding::warning(code::INVALID, name.span, message).because("repeated_target"))
        }
        _ => None,
    })
}
