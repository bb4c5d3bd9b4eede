//! `OUTPUT_CONTRACT_INVALID`.

use elitea_policy::SettingError;
use elitea_policy::contract::{ContractError, OutputContract};
use elitea_policy::document::{Embedded, Entry, Node, Span};
use elitea_policy::pipeline::shown;

use crate::Draft;
use crate::text::Text;

pub(crate) fn of_agent(text: &Text, contract: &Entry<'_>, is_pipeline: bool) -> Option<Draft> {
    if is_pipeline {
        return Some(Draft::refusal(
            &ContractError::on_pipeline(),
            contract.key_span,
        ));
    }
    check(text, contract)
}

pub(crate) fn of_nodes(text: &Text, pipeline: &Node<'_>) -> Vec<Draft> {
    let of_node = |node: &Node<'_>| {
        let contract = node
            .entry("output_contract")
            .filter(|entry| !entry.value.is_null())?;
        let is_structured = node.get("structured_output").and_then(Node::as_bool) == Some(true);
        let mut draft = if node.text_of("type") != Some("llm") {
            let mut draft = Draft::refusal(&ContractError::on_pipeline(), contract.key_span);
            draft.message = "only an `llm` node can have an output contract".to_owned();
            draft.because("not_an_llm_node")
        } else if is_structured {
            Draft::refusal(&ContractError::with_structured_output(), contract.key_span)
        } else {
            check(text, contract)?
        };
        draft.node_id = node.text_of("id").map(shown);
        Some(draft)
    };
    pipeline
        .items_of("nodes")
        .iter()
        .filter_map(of_node)
        .collect()
}

fn check(text: &Text, contract: &Entry<'_>) -> Option<Draft> {
    let value = &contract.value;
    let error = OutputContract::new(&value.to_json()).err()?;
    let in_pattern = error.pattern_span().zip(value.get("pattern"));
    let span = match in_pattern {
        Some((range, pattern)) => {
            let written = Embedded::new(
                text.as_str(),
                pattern.span(),
                pattern.as_str().unwrap_or_default(),
            );
            written.locate(Span {
                start: range.start,
                end: range.end,
            })
        }
        None if error.path().is_empty() => contract.key_span,
        None => value.locate(&SettingError::new("").along(error.path())),
    };
    Some(Draft::refusal(&error, span))
}
