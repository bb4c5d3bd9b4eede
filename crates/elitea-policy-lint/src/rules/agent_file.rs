//! `AGENT_FILE_INVALID`: what an import refuses, or silently drops.

use elitea_policy::document::Node;

use super::code::AGENT_FILE_INVALID;
use crate::Draft;

const SCHEMA: &str = "elitea.agent/v1";

pub(crate) fn check(fields: &Node<'_>, is_markdown: bool) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let schema = fields
        .get("schema")
        .filter(|schema| schema.as_str().is_some_and(|it| it != SCHEMA));
    if let Some(schema) = schema {
        let message = format!("`schema` must be `{SCHEMA}`, or absent");
        drafts.push(Draft::error(AGENT_FILE_INVALID, schema.span(), message).because("schema"));
    }
    if !is_markdown {
        return drafts;
    }
    if fields.text_of("name").is_none() {
        drafts.push(
            Draft::error(AGENT_FILE_INVALID, fields.span(), "the agent has no `name`")
                .because("name"),
        );
    }
    for key in ["run_caps", "output_contract", "citations"] {
        if let Some(entry) = fields.get("meta").and_then(|meta| meta.entry(key)) {
            let message =
                format!("an import does not read `{key}` under `meta` in a Markdown file");
            let draft =
                Draft::warning(AGENT_FILE_INVALID, entry.key_span, message).because("misplaced");
            drafts.push(draft.helped("move it to the top level of the front matter"));
        }
    }
    drafts
}
