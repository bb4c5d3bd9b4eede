//! Where a schema holds further schemas.

use serde_json::Value;

use super::SchemaError;
use crate::PathStep;

/// Keywords whose value is a schema, or a list of them.
const HOLD_SCHEMAS: &[&str] = &[
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords whose value maps the author's own names to schemas.
const NAME_SCHEMAS: &[&str] = &[
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
];
const ASSERTIONS: &str = "$ref const enum exclusiveMaximum exclusiveMinimum format maxItems \
    maxLength maxProperties maximum minItems minLength minProperties minimum multipleOf pattern \
    required type uniqueItems";
const ANNOTATIONS: &str = "$comment $defs $schema default definitions deprecated description examples readOnly title writeOnly";

pub(super) fn common_keywords<'a>() -> impl Iterator<Item = &'a str> {
    let applicators = HOLD_SCHEMAS.iter().chain(NAME_SCHEMAS).copied();
    applicators.chain(ASSERTIONS.split(' '))
}

/// Whether the keyword is one that nobody expects to check anything.
pub(super) fn annotates(keyword: &str) -> bool {
    ANNOTATIONS.split(' ').any(|known| known == keyword)
}

pub(super) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|map| map.values());
    members.chain(value.as_array().into_iter().flatten())
}

/// Every value at any depth, schema or not: a reference can make a schema of any object.
pub(super) fn descendants(root: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        pending.extend(children(value));
        Some(value)
    })
}

/// The schemas in the value of one keyword, each with the step from that value to it.
pub(crate) fn subschemas<'a>(
    keyword: &str,
    value: &'a Value,
) -> Vec<(Option<PathStep>, &'a Value)> {
    match value {
        Value::Object(named) if NAME_SCHEMAS.contains(&keyword) => named
            .iter()
            .map(|(name, schema)| (Some(name.as_str().into()), schema))
            .collect(),
        _ if !HOLD_SCHEMAS.contains(&keyword) => Vec::new(),
        Value::Array(listed) => (0..)
            .map(|at| Some(PathStep::Index(at)))
            .zip(listed)
            .collect(),
        schema => vec![(None, schema)],
    }
}

type Visit<'v> = dyn FnMut(&[PathStep], &str, &Value) -> Result<(), SchemaError> + 'v;

/// Calls `visit` with the path and name of every keyword at any depth, and the schema that has it.
pub(super) fn each(schema: &Value, visit: &mut Visit<'_>) -> Result<(), SchemaError> {
    fn below(schema: &Value, path: &[PathStep], visit: &mut Visit<'_>) -> Result<(), SchemaError> {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let path = [path, &[keyword.as_str().into()]].concat();
            visit(&path, keyword, schema)?;
            for (step, subschema) in subschemas(keyword, value) {
                below(subschema, &[&path, step.as_slice()].concat(), visit)?;
            }
        }
        Ok(())
    }
    below(schema, &[], visit)
}

/// The steps of a JSON pointer, as far as they lead to a value.
pub(super) fn steps(mut value: &Value, pointer: &str) -> Vec<PathStep> {
    let names = pointer.split('/').skip(1);
    names
        .map_while(|name| {
            let name = name.replace("~1", "/").replace("~0", "~");
            if let Value::Array(items) = value {
                let index = name.parse().ok()?;
                value = items.get::<usize>(index)?;
                return Some(PathStep::Index(index));
            }
            value = value.get(&name)?;
            Some(PathStep::Key(name))
        })
        .collect()
}
