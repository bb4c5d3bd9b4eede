//! References must stay inside the schema, and following them must end.

use std::collections::HashMap;

use jsonschema::{Draft, Registry};
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use serde_json::Value;

use super::{SchemaError, walk};

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords that apply further schemas to the same value, not to a part of it.
const SAME_VALUE: &[&str] = &[
    "allOf",
    "anyOf",
    "dependencies",
    "dependentSchemas",
    "else",
    "if",
    "not",
    "oneOf",
    "then",
];
/// More than a schema within the size limit can write out, so only references can pass it.
const MAX_APPLIED: u32 = 20_000;
/// Validation recurses once for each link, at every level of the document.
const MAX_CHAIN: u32 = 32;

pub(super) fn check_local(schema: &Value) -> Result<(), SchemaError> {
    walk::each(schema, &mut |path, keyword, holder| match holder
        .get(keyword)
        .and_then(Value::as_str)
    {
        Some(target) if REFERENCES.contains(&keyword) && !target.starts_with('#') => {
            let problem = "a reference must start with `#`; copy its target into `$defs`";
            Err(SchemaError::invalid(path, problem))
        }
        Some(uri) if keyword == "$schema" && Draft::from_schema_uri(uri) == Draft::Unknown => {
            let problem = "not the URI of draft 4, 6, 7, 2019-09 or 2020-12";
            Err(SchemaError::invalid(path, problem))
        }
        _ => Ok(()),
    })
}

/// Refuses a schema that would apply itself to one value forever, or a vast number of times.
pub(super) fn check_finite(schema: &Value) -> Result<(), SchemaError> {
    let graph = same_value_graph(schema).map_err(|error| {
        SchemaError::invalid(&[], format!("a reference cannot be followed: {error}"))
    })?;
    let order = toposort(&graph, None).map_err(|_| {
        let problem = "references lead in a circle without reaching into a property or an item";
        SchemaError::invalid(&[], problem)
    })?;
    let mut reach: HashMap<NodeIndex, (u32, u32)> = HashMap::new();
    for node in order.into_iter().rev() {
        let below = graph.neighbors(node).filter_map(|next| reach.get(&next));
        let (applied, chain) = below.fold((1, 1), |(applied, chain), next| {
            (applied + next.0, u32::max(chain, next.1 + 1))
        });
        if applied > MAX_APPLIED || chain > MAX_CHAIN {
            return Err(SchemaError::too_large(format!(
                "references apply more than {MAX_APPLIED} schemas to one value, \
                 or chain more than {MAX_CHAIN}"
            )));
        }
        reach.insert(node, (applied, chain));
    }
    Ok(())
}

/// A node for each subschema, and an edge to each that it applies to the same value.
fn same_value_graph(schema: &Value) -> Result<DiGraph<(), ()>, jsonschema::ReferencingError> {
    const BASE: &str = "json-schema:///";
    let draft = Draft::default().detect(schema);
    let registry = Registry::new()
        .draft(draft)
        .add(BASE, draft.create_resource_ref(schema))?
        .prepare()?;
    let resolver = registry.resolver(jsonschema::uri::from_str(BASE)?);
    let resolver = resolver.in_subresource(draft.create_resource_ref(schema))?;
    let mut graph = DiGraph::new();
    let mut nodes = HashMap::new();
    let mut pending = vec![(None, schema, resolver)];
    while let Some((applied_by, schema, resolver)) = pending.pop() {
        let known = nodes.len();
        let entry = nodes.entry(std::ptr::from_ref(schema));
        let node = *entry.or_insert_with(|| graph.add_node(()));
        graph.extend_with_edges(applied_by.map(|source: NodeIndex| (source, node)));
        if nodes.len() == known {
            continue;
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            if let (true, Some(target)) = (REFERENCES.contains(&keyword.as_str()), value.as_str()) {
                let (target, resolver, _) = resolver.lookup(target)?.into_inner();
                pending.push((Some(node), target, resolver));
            }
            let source = SAME_VALUE.contains(&keyword.as_str()).then_some(node);
            for (_, subschema) in walk::subschemas(keyword, value) {
                let resolver = resolver.in_subresource(draft.create_resource_ref(subschema))?;
                pending.push((source, subschema, resolver));
            }
        }
    }
    Ok(graph)
}
