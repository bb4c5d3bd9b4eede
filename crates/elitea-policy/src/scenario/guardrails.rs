//! The policy's guardrails, on a whole text and on a stream.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::gateway::Scope;
use super::world::{Action, Outcome, World};
use crate::guardrail::{PieceKind, Stage};

/// Gives `text`, `blocked` and `verdicts`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CheckText {
    stage: Stage,
    text: String,
    /// Whether the text is a tool's result, not a message.
    #[serde(default)]
    tool_result: bool,
    #[serde(default)]
    caller: Scope,
}

impl Action for CheckText {
    fn take(&self, world: &mut World) -> Outcome {
        let guardrail = world.policy.guardrail(self.stage, &self.caller.caller());
        let kind = if self.tool_result {
            PieceKind::ToolResult
        } else {
            PieceKind::Message
        };
        let checked = guardrail.check_as(kind, &self.text);
        Ok(
            json!({"text": checked.text, "blocked": checked.blocked, "verdicts": checked.verdicts()}),
        )
    }
}

/// Gives the released `text`, and its `pieces`: one for each chunk, and one for the end.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StreamText {
    chunks: Vec<String>,
    #[serde(default)]
    caller: Scope,
}

impl Action for StreamText {
    fn take(&self, world: &mut World) -> Outcome {
        let mut stream = world
            .policy
            .guardrail(Stage::Output, &self.caller.caller())
            .stream();
        let pushed = self.chunks.iter().map(|chunk| stream.push(chunk));
        let mut pieces = pushed.collect::<Result<Vec<_>, _>>()?;
        pieces.push(stream.finish()?);
        Ok(json!({"text": pieces.concat(), "pieces": pieces}))
    }
}
