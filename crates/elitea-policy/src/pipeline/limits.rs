//! The sizes past which Elitea's current runtime refuses a pipeline.

use super::{Finding, code};
use crate::document::{Node, Span};

const KIB: usize = 1024;
const PIPELINE_KEYS: [&str; 5] = [
    "entry_point",
    "nodes",
    "state",
    "interrupt_before",
    "interrupt_after",
];

#[derive(Default)]
struct Limits(Vec<Finding>);

impl Limits {
    fn at_most(&mut self, span: Span, reason: &'static str, what: &str, size: usize, most: usize) {
        if size > most {
            let message = format!("{size} {what}, and Elitea allows {most}");
            self.0
                .push(Finding::error(code::LIMIT_EXCEEDED, span, message).because(reason));
        }
    }

    /// Limits the items or entries under `key`.
    fn count(&mut self, node: &Node<'_>, key: &'static str, most: usize) {
        if let Some(entry) = node.entry(key) {
            let count = entry.value.items().len() + entry.value.entries().len();
            self.at_most(
                entry.key_span,
                key,
                &format!("entries in `{key}`"),
                count,
                most,
            );
        }
    }

    /// Limits the number under `key`.
    fn number(&mut self, node: &Node<'_>, key: &'static str, most: usize) {
        let Some(value) = node.get(key) else { return };
        let number = value.as_number().and_then(|number| number.as_u64());
        let number = number.map_or(0, |number| usize::try_from(number).unwrap_or(usize::MAX));
        if number > most {
            self.at_most(value.span(), key, &format!("as `{key}`"), number, most);
        }
    }
}

fn length(span: Span) -> usize {
    span.end.saturating_sub(span.start)
}

pub(super) fn of_pipeline(root: &Node<'_>) -> Vec<Finding> {
    let mut limits = Limits::default();
    limits.count(root, "nodes", 128);
    limits.count(root, "state", 256);
    limits.count(root, "interrupt_before", 128);
    limits.count(root, "interrupt_after", 128);
    let (mut bytes, mut values, mut scalar_bytes, mut depth) = (0, 0, 0, 0);
    for part in PIPELINE_KEYS.iter().filter_map(|key| root.get(key)) {
        let extent = part.extent();
        bytes += length(part.span());
        values += extent.nodes;
        scalar_bytes += extent.scalar_bytes;
        depth = depth.max(extent.depth + 1);
    }
    let start = root.span();
    limits.at_most(start, "document", "bytes in the pipeline", bytes, 512 * KIB);
    limits.at_most(
        start,
        "values",
        "YAML values once aliases are expanded",
        values,
        128 * KIB,
    );
    limits.at_most(
        start,
        "scalars",
        "bytes of text once aliases are expanded",
        scalar_bytes,
        KIB * KIB,
    );
    limits.at_most(start, "depth", "levels of nesting", depth, 64);
    limits.0
}

pub(super) fn of_node(node: &Node<'_>, kind: &str) -> Vec<Finding> {
    let mut limits = Limits::default();
    let largest = if kind == "code" { 512 * KIB } else { 64 * KIB };
    limits.at_most(
        node.span(),
        "node",
        "bytes in one node",
        length(node.span()),
        largest,
    );
    match kind {
        "code" => {
            let source = node
                .get("code")
                .map(|code| code.get("value").unwrap_or(code));
            let bytes = source.and_then(Node::as_str).map_or(0, str::len);
            limits.at_most(
                node.span(),
                "code",
                "bytes of source code",
                bytes,
                256 * KIB,
            );
        }
        "router" => limits.count(node, "routes", 64),
        "decision" => limits.count(node, "nodes", 64),
        "parallel" => {
            limits.count(node, "branches", 16);
            limits.number(node, "max_concurrency", 8);
        }
        "map" => limits.number(node, "max_items", 64),
        "llm" => {
            limits.count(node, "tool_names", 64);
            for toolkit in node.entries_of("tool_names") {
                let tools = toolkit.value.items().len();
                limits.at_most(
                    toolkit.key_span,
                    "tool_names",
                    "tools of one toolkit",
                    tools,
                    256,
                );
            }
        }
        _ => {}
    }
    limits.0
}
