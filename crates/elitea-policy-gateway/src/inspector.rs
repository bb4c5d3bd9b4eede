//! The guardrails of one call: it drives the engine's checks, makes the classifier calls that they
//! plan, and collects their verdicts.

use std::sync::Arc;
use std::time::{Duration, Instant};

use elitea_policy::Policy;
use elitea_policy::guardrail::{
    Answer, Batch, Guardrail, Piece, PieceKind, Stage, Stream, Verdict,
};

use crate::gateway::State;
use crate::{Denial, classifier, values};

pub(crate) struct Inspector {
    state: Arc<State>,
    policy: Policy,
    stage: Stage,
    /// The entries of the stage at hand, if there are any.
    guardrail: Option<Guardrail>,
    /// They live here, so that their verdicts survive a stream that is cut off.
    streams: Vec<Option<Stream>>,
    verdicts: Vec<Verdict>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct StreamId(usize);

impl Inspector {
    pub(crate) fn new(state: Arc<State>, policy: Policy) -> Self {
        Self {
            state,
            policy,
            stage: Stage::Input,
            guardrail: None,
            streams: Vec::new(),
            verdicts: Vec::new(),
        }
    }

    pub(crate) fn enter(&mut self, stage: Stage, guardrail: Guardrail) {
        self.stage = stage;
        self.guardrail = Some(guardrail).filter(|guardrail| !guardrail.is_empty());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.guardrail.is_none()
    }

    /// Whether a detector masks or blocks.
    pub(crate) fn enforces(&self) -> bool {
        self.guardrail.as_ref().is_some_and(Guardrail::enforces)
    }

    pub(crate) fn fails_closed(&self) -> bool {
        self.guardrail.as_ref().is_some_and(Guardrail::fails_closed)
    }

    /// The pieces that need a mask, by position, in their masked form.
    pub(crate) async fn check(
        &mut self,
        pieces: &[Piece<'_>],
    ) -> Result<Vec<(usize, String)>, Denial> {
        self.check_with_history(pieces, 0).await
    }

    /// As [`check`](Self::check), where earlier calls have sent the first `history` pieces.
    pub(crate) async fn check_with_history(
        &mut self,
        pieces: &[Piece<'_>],
        history: usize,
    ) -> Result<Vec<(usize, String)>, Denial> {
        let Some(guardrail) = &self.guardrail else {
            return Ok(Vec::new());
        };
        let bytes = values::bytes_to_check(pieces).map_err(|cause| match self.stage {
            Stage::Input => Denial::too_large(cause),
            Stage::Output => Denial::upstream_invalid(cause),
        })?;
        let _share = self.state.room.take(bytes)?;
        let mut check = guardrail.begin(pieces).with_history(history);
        while let Some(batch) = check.next_batch() {
            let (answers, elapsed) = ask(&self.state, &self.policy, &batch).await;
            check.answer(batch, answers, elapsed);
        }
        let checked = check.finish();
        keep(&mut self.verdicts, checked.report.verdicts());
        match checked.report.refusal() {
            Some(refused) => Err(refused.clone().into()),
            None => Ok(checked.masked),
        }
    }

    pub(crate) async fn check_one(
        &mut self,
        kind: PieceKind,
        text: &str,
    ) -> Result<Option<String>, Denial> {
        let mut masked = self.check(&[Piece { text, kind }]).await?;
        Ok(masked.pop().map(|(_, text)| text))
    }

    pub(crate) fn open_stream(&mut self) -> StreamId {
        let stream = self.guardrail.as_ref().map(Guardrail::stream);
        let free = self.streams.iter().position(Option::is_none);
        let id = free.unwrap_or(self.streams.len());
        match self.streams.get_mut(id) {
            Some(slot) => *slot = stream,
            None => {
                self.streams.reserve_exact(1);
                self.streams.push(stream);
            }
        }
        StreamId(id)
    }

    /// Takes the next fragment of a text, or `None` at its end, and gives what may be sent now.
    pub(crate) async fn advance(
        &mut self,
        id: StreamId,
        fragment: Option<&str>,
    ) -> Result<String, Denial> {
        let mut released = String::new();
        let Some(Some(stream)) = self.streams.get_mut(id.0) else {
            return Ok(released);
        };
        match fragment {
            Some(fragment) => stream.feed(fragment),
            None => stream.close(),
        }
        if stream.is_refused() {
            // Waiting could only change which detector is named, while the provider bills on.
            stream.close();
        }
        while let Some(batch) = stream.next_batch() {
            let (answers, elapsed) = ask(&self.state, &self.policy, &batch).await;
            stream.answer(batch, answers, elapsed);
        }
        stream.release(&mut released)?;
        if fragment.is_none() {
            keep(&mut self.verdicts, stream.verdicts());
            self.streams.get_mut(id.0).map(Option::take);
        }
        Ok(released)
    }

    pub(crate) fn take_verdicts(&mut self) -> Vec<Verdict> {
        for stream in self.streams.drain(..).flatten() {
            keep(&mut self.verdicts, stream.verdicts());
        }
        std::mem::take(&mut self.verdicts)
    }
}

async fn ask(state: &State, policy: &Policy, batch: &Batch) -> (Vec<Answer>, Duration) {
    let started = Instant::now();
    let allowlist = &policy.file().egress_allowlist;
    // Boxed, so that calls with only built-in detectors do not carry its size.
    let answers = Box::pin(classifier::ask(state, allowlist, batch)).await;
    (answers, started.elapsed())
}

fn keep(kept: &mut Vec<Verdict>, verdicts: Vec<Verdict>) {
    for verdict in verdicts {
        verdict.merge_into(kept);
    }
}
