//! The policy's guardrails, applied to a run's messages and replies.

use super::{Message, Reply, RequestedCall, Role, Run};
use crate::PolicyError;
use crate::guardrail::{Guardrail, Piece, PieceKind, Stage, Verdict};
use crate::scope::{Caller, CallingAgent};

impl Run {
    /// The guardrail entries that apply to this run's calls of a model. Stream an answer through
    /// the `output` one.
    pub fn guardrail(&self, stage: Stage, model: &str, provider: Option<&str>) -> Guardrail {
        let settings = &self.state.settings;
        let caller = Caller {
            project_id: settings.project_id,
            provider,
            model: Some(model),
            agent: CallingAgent::of(settings.project_id, settings.agent_id),
            user_id: None,
        };
        self.policy.guardrail(stage, &caller)
    }

    pub(super) fn screen_input(
        &self,
        model: &str,
        provider: Option<&str>,
        instructions: &mut String,
        messages: &mut [Message],
    ) -> Result<Vec<Verdict>, PolicyError> {
        let history = messages.iter_mut().flat_map(|message| {
            let kind = message.role.into();
            texts(&mut message.content, kind, &mut message.tool_calls)
        });
        let all = texts(instructions, PieceKind::Message, &mut []).chain(history);
        screen(&self.guardrail(Stage::Input, model, provider), all)
    }

    pub(super) fn screen_output(
        &self,
        model: &str,
        provider: Option<&str>,
        reply: &mut Reply,
    ) -> Result<Vec<Verdict>, PolicyError> {
        let all = texts(&mut reply.text, PieceKind::Message, &mut reply.tool_calls);
        screen(&self.guardrail(Stage::Output, model, provider), all)
    }
}

impl From<Role> for PieceKind {
    fn from(role: Role) -> Self {
        match role {
            Role::Tool => Self::ToolResult,
            _ => Self::Message,
        }
    }
}

fn texts<'a>(
    content: &'a mut String,
    kind: PieceKind,
    calls: &'a mut [RequestedCall],
) -> impl Iterator<Item = (&'a mut String, PieceKind)> {
    let arguments = calls
        .iter_mut()
        .map(|call| (&mut call.arguments, PieceKind::Arguments));
    std::iter::once((content, kind)).chain(arguments)
}

/// Checks all texts together, and masks them in place.
fn screen<'a>(
    guardrail: &Guardrail,
    texts: impl Iterator<Item = (&'a mut String, PieceKind)>,
) -> Result<Vec<Verdict>, PolicyError> {
    if guardrail.is_empty() {
        return Ok(Vec::new());
    }
    let mut texts: Vec<_> = texts.collect();
    let pieces: Vec<_> = texts
        .iter()
        .map(|(text, kind)| Piece { text, kind: *kind })
        .collect();
    let checked = guardrail.check_pieces(&pieces);
    if let Some(refusal) = checked.report.refusal() {
        return Err(refusal.clone().into());
    }
    for (index, masked) in checked.masked {
        if let Some((text, _)) = texts.get_mut(index) {
            **text = masked;
        }
    }
    Ok(checked.report.verdicts())
}
