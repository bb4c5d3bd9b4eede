//! From a document to the nodes and edges that it writes.

use super::link::Written;
use super::model::{Edge, EdgeKind, Name, Pipeline, Role, Step, Target, Work};
use super::shape::{self, TYPES, action_of};
use super::{Finding, code, limits, shown};
use crate::document::{self, DocumentError, Node, Span};

impl Pipeline {
    /// Reads a pipeline from its YAML.
    ///
    /// # Errors
    /// `PIPELINE_INVALID` if the text is not one YAML document, or gives a key twice.
    pub fn from_yaml(text: &str) -> Result<Self, DocumentError> {
        document::read_strict(text, code::INVALID, |root| Ok(Self::from_node(root)))
    }

    /// Reads the pipeline keys of a mapping, and passes over its other keys.
    pub fn from_node(root: &Node<'_>) -> Self {
        let mut reader = Reader(limits::of_pipeline(root));
        let start = root.span();
        let nodes = root.items_of("nodes");
        if nodes.is_empty() {
            let place = root.entry("nodes").map_or(start, |entry| entry.key_span);
            reader.invalid(
                place,
                "no_nodes",
                "`nodes` must be a list of at least one node",
            );
        }
        let entry = root.get("entry_point").and_then(name_of);
        if entry.is_none() {
            let message = "`entry_point` must name the node that runs first";
            let place = root
                .entry("entry_point")
                .map_or(start, |entry| entry.key_span);
            reader.invalid(place, "no_entry_point", message);
        }
        let written = Written {
            entry,
            steps: nodes.iter().filter_map(|node| reader.step(node)).collect(),
            interrupt_before: reader.pause_list(root, "interrupt_before"),
            interrupt_after: reader.pause_list(root, "interrupt_after"),
            findings: reader.0,
        };
        written.link()
    }
}

/// An empty text names nothing, and an integer means its decimal spelling.
fn name_of(node: &Node<'_>) -> Option<Name> {
    let written = node.as_str().filter(|text| !text.is_empty())?;
    let integer = node.as_number().filter(|number| !number.is_f64());
    Some(Name {
        text: integer.map_or_else(|| written.to_owned(), |number| number.to_string()),
        span: node.span(),
    })
}

struct Reader(Vec<Finding>);

impl Reader {
    fn invalid(&mut self, span: Span, reason: &'static str, message: impl Into<String>) {
        self.0
            .push(Finding::error(code::INVALID, span, message).because(reason));
    }

    fn pause_list(&mut self, root: &Node<'_>, key: &str) -> Vec<Name> {
        let Some(list) = root.get(key).filter(|list| !list.is_null()) else {
            return Vec::new();
        };
        if !list.is_list() {
            let message = format!("`{key}` must be a list of node ids, or it pauses nothing");
            self.invalid(list.span(), "pause_list", message);
        }
        list.items().iter().filter_map(name_of).collect()
    }

    fn step(&mut self, node: &Node<'_>) -> Option<Step> {
        let Some(id) = node.get("id").and_then(name_of) else {
            self.invalid(
                node.span(),
                "no_id",
                "each node must be a mapping with an `id`",
            );
            return None;
        };
        let first_finding = self.0.len();
        let kind = node.text_of("type").unwrap_or("function");
        let step = Step {
            role: match kind {
                "hitl" => Role::Hitl,
                "end" => Role::Marker,
                _ => Role::Ordinary,
            },
            kind: kind.to_owned(),
            work: self.work(node, kind),
            edges: self.edges(node, kind),
            id: id.text,
            span: node.span(),
            ..Step::default()
        };
        self.0.extend(limits::of_node(node, kind));
        self.0.extend(shape::findings(node, &step));
        for finding in self.0.iter_mut().skip(first_finding) {
            finding.node_id = Some(shown(&step.id));
        }
        Some(step)
    }

    fn work(&mut self, node: &Node<'_>, kind: &str) -> Vec<Work> {
        let call = |toolkit_key: Option<&str>, key, repeats| {
            Some(Work::Tool {
                toolkit: toolkit_key
                    .and_then(|key| node.text_of(key))
                    .map(str::to_owned),
                tool: node.text_of(key)?.to_owned(),
                repeats,
            })
        };
        let main = match kind {
            "llm" => return node.get("tool_names").map_or_else(Vec::new, offered),
            "http" => return vec![Work::Http],
            "toolkit" | "mcp" => call(Some("toolkit_name"), "tool", false),
            "agent" | "pipeline" | "subgraph" => {
                node.text_of("tool").map(|name| Work::Child(name.into()))
            }
            "function" | "tool" | "loop_from_tool" | "indexer" => call(None, "tool", false),
            "loop" => call(None, "tool", true),
            _ if TYPES.contains(&kind) => return Vec::new(),
            // Some runtime may know this type, so whatever it names is taken to be called.
            _ => return Vec::from_iter(call(None, "tool", false)),
        };
        if main.is_none() && node.text_of("type").is_some() {
            let message = format!("a node of type `{kind}` must name what it calls in `tool`");
            self.invalid(node.span(), "no_tool", message);
        }
        let second = match kind {
            "loop_from_tool" => call(Some("loop_toolkit_name"), "loop_tool", true),
            "indexer" => call(None, "indexer_tool", false),
            _ => None,
        };
        main.into_iter().chain(second).collect()
    }

    /// Every edge field is read on every type of node: one edge too many costs a finding, and
    /// one too few hides a send.
    fn edges(&mut self, node: &Node<'_>, kind: &str) -> Vec<Edge> {
        let mut edges = Vec::new();
        let mut add = |field: &'static str, kind: EdgeKind, value: Option<&Node<'_>>| {
            let Some(value) = value else { return };
            let targets = if value.is_list() {
                value.items()
            } else {
                std::slice::from_ref(value)
            };
            for target in targets {
                if target.is_list() || target.is_mapping() {
                    let message = format!("`{field}` must hold node ids");
                    self.invalid(target.span(), "edge", message);
                }
                let named = name_of(target).map(Target::Named);
                edges.extend(named.map(|target| Edge {
                    target,
                    kind,
                    field,
                }));
            }
        };
        let at = |keys: &[&str]| keys.iter().try_fold(node, |node, key| node.get(key));
        for field in ["transition", "nodes", "default_output"] {
            add(field, EdgeKind::Next, node.get(field));
        }
        match node.get("routes") {
            Some(routes) if routes.is_mapping() => {
                for route in routes.entries() {
                    let action = if kind == "hitl" {
                        action_of(&route.key)
                    } else {
                        EdgeKind::Next
                    };
                    add("routes", action, Some(&route.value));
                }
            }
            routes => add("routes", EdgeKind::Next, routes),
        }
        for branch in node.items_of("branches") {
            add(
                "branches",
                EdgeKind::Inside,
                branch.get("node").or(Some(branch)),
            );
        }
        add("worker", EdgeKind::ForEach, node.get("worker"));
        add(
            "recovery",
            EdgeKind::Next,
            at(&["recovery", "on_failure", "route"]),
        );
        let on_error = at(&["settings", "on_error"]).and_then(Node::as_str);
        if !matches!(on_error, Some("stop" | "continue")) {
            add(
                "error_transition",
                EdgeKind::Next,
                at(&["settings", "error_transition"]),
            );
        }
        for (block, list) in [("decision", "nodes"), ("condition", "conditional_outputs")] {
            add(block, EdgeKind::Next, at(&[block, list]));
            add(block, EdgeKind::Next, at(&[block, "default_output"]));
        }
        if jumps_anywhere(node, kind) {
            edges.push(Edge {
                target: Target::Anywhere,
                kind: EdgeKind::Next,
                field: "condition",
            });
        }
        edges
    }
}

fn offered(tool_names: &Node<'_>) -> Vec<Work> {
    let by_toolkit = tool_names.entries().iter().map(|entry| {
        let is_empty = entry.value.items().is_empty() && entry.value.as_str().is_none();
        if is_empty {
            Work::Withheld(entry.key.to_string())
        } else {
            Work::Offered(entry.key.to_string())
        }
    });
    let flat = tool_names.items().iter().filter_map(Node::as_str);
    by_toolkit
        .chain(flat.map(|name| Work::Offered(name.into())))
        .collect()
}

/// Whether the legacy runtime follows a `condition` block that lists no outputs.
fn jumps_anywhere(node: &Node<'_>, kind: &str) -> bool {
    let Some(block) = node.get("condition").filter(|block| block.is_mapping()) else {
        return false;
    };
    let outputs = block.items_of("conditional_outputs");
    let shadowed = node.text_of("transition").is_some()
        || !node.entries_of("decision").is_empty()
        || matches!(kind, "router" | "decision" | "hitl");
    outputs.iter().all(|output| name_of(output).is_none()) && !shadowed
}
