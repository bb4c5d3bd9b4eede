//! Asking a provider to hold its model to the schema. The answer is validated either way.

use std::collections::HashMap;

use petgraph::algo::is_cyclic_directed;
use petgraph::graph::DiGraph;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::OutputContract;
use crate::schema::subschemas;

/// A provider refuses the whole request over a keyword that its strict mode lacks.
const STRICT_KEYWORDS: &str = "$comment $defs $ref $schema additionalProperties anyOf const \
    default definitions description enum examples format items properties required title type";
const STRICT_FORMATS: &str = "date date-time duration email hostname ipv4 ipv6 time uuid";
/// OpenAI enforces these; Anthropic can only be told about them.
const LIMIT_KEYWORDS: &str = "exclusiveMaximum exclusiveMinimum maxItems maxLength maximum \
    minItems minLength minimum multipleOf pattern";

/// The dialect of a model's API.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// OpenAI's chat completions, and whatever is compatible with them.
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
}

impl OutputContract {
    /// Whether this is a JSON Schema that strict mode permits: the root is an object, every object
    /// is closed and requires all its properties, and no keyword such as `oneOf` is used.
    pub fn is_strict(&self) -> bool {
        self.schema().is_some_and(|schema| {
            is_object_root(schema) && schema.get("anyOf").is_none() && is_strict(schema)
        })
    }

    /// OpenAI's `response_format` or Anthropic's `output_config.format`, if the provider can take
    /// this contract.
    pub fn response_format(&self, provider: Provider) -> Option<Value> {
        let schema = self.schema().filter(|schema| is_object_root(schema))?;
        let strict = self.is_strict();
        match provider {
            Provider::OpenAi => Some(json!({
                "type": "json_schema",
                "json_schema": {"name": "output_contract", "strict": strict, "schema": schema},
            })),
            Provider::Anthropic => (strict && !is_recursive(schema)).then(|| {
                let mut schema = schema.clone();
                describe_limits(&mut schema);
                json!({"type": "json_schema", "schema": schema})
            }),
        }
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

fn is_object_root(schema: &Value) -> bool {
    schema.get("type").is_some_and(|name| name == "object")
}

fn children(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let keywords = schema.as_object().into_iter().flatten();
    keywords.flat_map(|(keyword, value)| {
        let below = subschemas(keyword, value).into_iter();
        below.map(|(_, subschema)| (keyword.as_str(), subschema))
    })
}

fn is_strict(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else {
        return false;
    };
    let has = |keyword: &str| keywords.contains_key(keyword);
    let may_be = |name: &str| match keywords.get("type") {
        Some(Value::Array(names)) => names.iter().any(|listed| listed == name),
        single => single.is_some_and(|single| single == name),
    };
    let permitted = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "format" => value
            .as_str()
            .is_some_and(|name| lists(STRICT_FORMATS, name)),
        "$ref" => value.as_str().is_some_and(is_definition),
        "items" => value.is_object(),
        keyword => lists(STRICT_KEYWORDS, keyword) || lists(LIMIT_KEYWORDS, keyword),
    };
    ["type", "anyOf", "$ref", "enum", "const"]
        .into_iter()
        .any(has)
        && keywords.iter().all(permitted)
        && (!may_be("array") || has("items"))
        && (!(may_be("object") || has("properties")) || is_closed(keywords))
        && children(schema)
            .all(|(keyword, below)| keyword == "additionalProperties" || is_strict(below))
}

fn is_definition(target: &str) -> bool {
    let name = target
        .strip_prefix("#/$defs/")
        .or(target.strip_prefix("#/definitions/"));
    target == "#" || name.is_some_and(|name| !name.contains(['/', '%']))
}

fn is_closed(keywords: &Map<String, Value>) -> bool {
    let properties = keywords.get("properties").and_then(Value::as_object);
    let required = keywords.get("required").and_then(Value::as_array);
    let is_declared = |name: &Value| {
        properties
            .zip(name.as_str())
            .is_some_and(|(all, name)| all.contains_key(name))
    };
    keywords.get("additionalProperties") == Some(&Value::Bool(false))
        && required.map_or(0, Vec::len) == properties.map_or(0, Map::len)
        && required.into_iter().flatten().all(is_declared)
}

/// Whether a strict schema, whose references all name the root or a definition, contains itself.
fn is_recursive(root: &Value) -> bool {
    let mut numbers = HashMap::new();
    let mut number = |schema: &Value| {
        let next = numbers.len() as u32;
        *numbers.entry(std::ptr::from_ref(schema)).or_insert(next)
    };
    let mut edges = Vec::new();
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        let reference = schema.get("$ref").and_then(Value::as_str);
        let target = reference.and_then(|target| root.pointer(target.strip_prefix('#')?));
        let below: Vec<_> = children(schema).map(|(_, below)| below).collect();
        edges.extend(
            below
                .iter()
                .chain(&target)
                .map(|next| (number(schema), number(next))),
        );
        pending.extend(below);
    }
    is_cyclic_directed(&DiGraph::<(), ()>::from_edges(edges))
}

/// Moves the limits of a strict schema into its descriptions.
fn describe_limits(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    let limits: Vec<_> = LIMIT_KEYWORDS
        .split(' ')
        .filter_map(|keyword| Some(format!("{keyword}: {}", keywords.remove(keyword)?)))
        .collect();
    if !limits.is_empty() {
        let written = keywords
            .get("description")
            .and_then(Value::as_str)
            .unwrap_or_default();
        let description = format!("{written} ({})", limits.join(", "));
        keywords.insert("description".to_owned(), description.trim_start().into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("items", below) => describe_limits(below),
            ("anyOf", Value::Array(options)) => options.iter_mut().for_each(describe_limits),
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(describe_limits);
            }
            _ => {}
        }
    }
}
