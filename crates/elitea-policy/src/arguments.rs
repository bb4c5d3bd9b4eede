//! Tool arguments and their digests.
//!
//! A digest binds an approval to one call, so two different calls must never share one: integers
//! stay exact at any size, and input that two readers could understand differently is an error.
//!
//! ```
//! use elitea_policy::arguments::Arguments;
//!
//! let asked = Arguments::parse(r#"{"to": "a@example.test", "amount": 1.50}"#)?;
//! assert_eq!(asked.canonical(), r#"{"amount":1.50,"to":"a@example.test"}"#);
//!
//! let resumed = Arguments::parse(r#"{"amount": 1.5, "to": "a@example.test"}"#)?;
//! assert_ne!(asked.digest(), resumed.digest());
//! assert!(asked.same_value(&resumed));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;
use sha2::{Digest, Sha256};

pub use crate::json::{CanonicalWriter, JsonError, JsonFault};
use crate::json::{Document, Kind, Node, Numbers};
use crate::{digest, sha256_digest};

/// The arguments of one tool call, in canonical form.
///
/// `==` compares the canonical text, as the digest does; see also [`same_value`](Self::same_value).
#[derive(Clone, PartialEq, Eq)]
pub struct Arguments {
    canonical: String,
}

impl Arguments {
    /// Reads JSON text. Numbers keep their digits.
    ///
    /// # Errors
    /// Bad syntax, a repeated key, a lone surrogate, or nesting or size past the limits.
    pub fn parse(json_text: &str) -> Result<Self, JsonError> {
        let mut writer = CanonicalWriter::with_capacity(json_text.len());
        writer.json(json_text)?;
        Ok(writer.into())
    }

    /// Takes a native value. Floats are spelled as [`CanonicalWriter::float`] says.
    ///
    /// # Errors
    /// Nesting or size past the limits.
    pub fn from_value(value: &Value) -> Result<Self, JsonError> {
        let mut writer = CanonicalWriter::new();
        writer.value(value)?;
        Ok(writer.into())
    }

    /// Compact JSON, with keys sorted by their UTF-8 bytes at every depth.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    /// The digest of an agent's call: the SHA-256 of the canonical text.
    pub fn digest(&self) -> String {
        sha256_digest(&self.canonical)
    }

    /// The digest of a pipeline's tool node, bound to the node, the step and the tool.
    pub fn tool_node_digest(&self, node_id: &str, step: u64, tool: &str) -> String {
        let call_id = format!("pipeline:{node_id}:{step}");
        framed_digest(
            "elitea.graph.direct_tool.arguments.v1",
            &[&call_id, tool, &self.canonical],
        )
    }

    /// The digest of a call that the model of a pipeline's LLM node made.
    pub fn llm_node_digest(&self, call_id: &str, tool: &str) -> String {
        let call = [tool, "\u{1f}", &self.canonical].concat();
        framed_digest("elitea.graph.llm.arguments.v1", &[call_id, &call])
    }

    /// Whether both hold exactly the same values. `1.50`, `1.5` and `15e-1` are one value.
    pub fn same_value(&self, other: &Self) -> bool {
        self == other || self.value_digest() == other.value_digest()
    }

    /// A digest that two arguments share exactly when they have the
    /// [`same_value`](Self::same_value), for comparing later without keeping the content.
    pub fn value_digest(&self) -> String {
        let mut writer = CanonicalWriter::with_capacity(self.canonical.len());
        let respelled = Document::parse(&self.canonical)
            .and_then(|document| writer.node(document.root(), Numbers::ByValue));
        // Text at the size limit can outgrow it. It then equals only itself.
        sha256_digest(respelled.map_or(self.canonical(), |()| writer.as_str()))
    }

    /// These arguments after an edit, given as a JSON merge patch (RFC 7396): objects merge,
    /// `null` removes a key, and anything else replaces. What the patch leaves keeps its digits.
    ///
    /// # Errors
    /// A result past the size limit.
    pub fn patched(&self, patch: &Self) -> Result<Self, JsonError> {
        let original = Document::parse(&self.canonical)?;
        let patch = Document::parse(&patch.canonical)?;
        let mut writer = CanonicalWriter::with_capacity(self.canonical.len());
        merge(&mut writer, Some(original.root()), Some(patch.root()))?;
        Ok(writer.into())
    }
}

impl From<CanonicalWriter> for Arguments {
    fn from(writer: CanonicalWriter) -> Self {
        Self {
            canonical: writer.into_string(),
        }
    }
}

/// Shows the digest alone, because arguments can hold secrets.
impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Arguments").field(&self.digest()).finish()
    }
}

/// The digest of an agent's call whose arguments are this JSON text.
///
/// # Errors
/// As [`Arguments::parse`].
pub fn argument_digest(json_text: &str) -> Result<String, JsonError> {
    Ok(Arguments::parse(json_text)?.digest())
}

fn framed_digest(domain: &str, fields: &[&str]) -> String {
    let mut hasher = Sha256::new_with_prefix(domain).chain_update([0]);
    for field in fields {
        hasher.update((field.len() as u64).to_be_bytes());
        hasher.update(field);
    }
    digest::spell(&hasher.finalize().into())
}

fn merge(
    writer: &mut CanonicalWriter,
    original: Option<Node<'_>>,
    patch: Option<Node<'_>>,
) -> Result<(), JsonError> {
    let is_object = |node: &Node<'_>| node.kind() == Kind::Object;
    let Some(patch) = patch.filter(is_object) else {
        let kept = patch.or(original);
        return kept.map_or(Ok(()), |node| writer.node(node, Numbers::AsWritten));
    };
    let existing = original
        .filter(is_object)
        .into_iter()
        .flat_map(Node::members);
    let mut members: BTreeMap<_, _> = existing
        .map(|(key, old)| (key, (Some(old), None)))
        .collect();
    for (key, new) in patch.members() {
        if new.kind() == Kind::Null {
            members.remove(key);
        } else {
            members.entry(key).or_default().1 = Some(new);
        }
    }
    writer.object(&mut Vec::from_iter(members), |writer, &(old, new)| {
        merge(writer, old, new)
    })
}
