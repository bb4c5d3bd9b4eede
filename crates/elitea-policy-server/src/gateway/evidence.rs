//! The request log and the verdicts: written in batches off the request path, and pruned by age.

use std::num::NonZeroU16;
use std::time::Duration;

use elitea_policy::guardrail::mask_secrets;
use elitea_policy::{Money, SignedDuration};
use elitea_policy_control::Control;
use elitea_policy_gateway::CallRecord;
use elitea_policy_store::{GatewayRequest, GatewayTable, GuardrailVerdict, Result, new_id};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

/// Beyond this many waiting records, new ones are counted as lost: the log never slows a call.
const QUEUE: usize = 20_000;
const BATCH: usize = 2000;
/// Under load, this gives a batch time to fill and other writers their turn.
const PAUSE: Duration = Duration::from_millis(20);
const DEFAULT_RETENTION_DAYS: u16 = 30;
const PRUNE_EVERY: Duration = Duration::from_hours(1);
const PRUNE_ROWS: u32 = 10_000;
const PRUNE_BATCHES: usize = 100;
const PRUNE_TIME: Duration = Duration::from_secs(10);

/// A call and its cost.
type Entry = (CallRecord, Option<Money>);

/// The end of the queue that calls write to.
pub(super) struct Log {
    queue: mpsc::Sender<Entry>,
    lost: Lost,
}

/// The tasks that write and prune.
pub(super) struct Recorder {
    stop: oneshot::Sender<()>,
    writing: JoinHandle<()>,
    pruning: JoinHandle<()>,
}

#[derive(Clone, Default)]
struct Lost {
    requests: Counter,
    verdicts: Counter,
}

impl Log {
    fn new() -> (Self, mpsc::Receiver<Entry>) {
        let ((queue, entries), lost) = (mpsc::channel(QUEUE), Lost::default());
        (Self { queue, lost }, entries)
    }

    pub(super) fn add(&self, record: CallRecord, cost: Option<Money>) {
        let verdicts = record.verdicts.len() as u64;
        if self.queue.try_send((record, cost)).is_err() {
            self.lost.requests.inc();
            self.lost.verdicts.inc_by(verdicts);
        }
    }
}

impl Recorder {
    pub(super) fn start(control: Control, retention_days: Option<NonZeroU16>) -> (Self, Log) {
        let (log, entries) = Log::new();
        let lost = log.lost.clone();
        control.with_registry(|registry| {
            let (requests, verdicts) = (lost.requests.clone(), lost.verdicts.clone());
            registry.register(
                "gateway_request_log_write_failures",
                "Calls missing from the request log",
                requests,
            );
            registry.register(
                "gateway_guardrail_verdict_write_failures",
                "Verdicts that were not stored",
                verdicts,
            );
        });
        let days = retention_days.map_or(DEFAULT_RETENTION_DAYS, NonZeroU16::get);
        let (stop, stopped) = oneshot::channel();
        let recorder = Self {
            stop,
            writing: tokio::spawn(keep_writing(control.clone(), entries, stopped, lost)),
            pruning: tokio::spawn(keep_pruning(
                control,
                SignedDuration::from_hours(24 * i64::from(days)),
            )),
        };
        (recorder, log)
    }

    /// Stores what is still queued.
    pub(super) async fn finish(self) -> anyhow::Result<()> {
        self.pruning.abort();
        drop(self.stop);
        Ok(self.writing.await?)
    }
}

async fn keep_writing(
    control: Control,
    mut entries: mpsc::Receiver<Entry>,
    mut stopped: oneshot::Receiver<()>,
    lost: Lost,
) {
    loop {
        let mut batch = Vec::new();
        tokio::select! {
            _ = &mut stopped, if !entries.is_closed() => entries.close(),
            count = entries.recv_many(&mut batch, BATCH) => if count == 0 { return },
        }
        let is_full = batch.len() == BATCH;
        write(&control, batch, &lost).await;
        if !is_full {
            sleep(PAUSE).await;
        }
    }
}

/// Each table has its own transaction, so a failure in one keeps the other's rows.
async fn write(control: &Control, batch: Vec<Entry>, lost: &Lost) {
    let mut verdicts = Vec::new();
    let requests: Vec<_> = batch
        .into_iter()
        .map(|entry| rows(entry, &mut verdicts))
        .collect();
    for (table, count, lost) in [
        (GatewayTable::Requests, requests.len(), &lost.requests),
        (GatewayTable::Verdicts, verdicts.len(), &lost.verdicts),
    ] {
        let transaction = async {
            let mut writer = control.store().write(control.now()).await?;
            match table {
                GatewayTable::Requests => writer.add_gateway_requests(&requests).await?,
                GatewayTable::Verdicts => writer.add_guardrail_verdicts(&verdicts).await?,
            }
            writer.commit().await
        };
        if count > 0
            && let Err(error) = transaction.await
        {
            lost.inc_by(count as u64);
            tracing::error!(?table, count, %error, "the gateway's evidence was not stored");
        }
    }
}

fn rows((call, cost): Entry, verdicts: &mut Vec<GuardrailVerdict>) -> GatewayRequest {
    let request = GatewayRequest {
        request_id: new_id(),
        occurred_at: call.occurred_at,
        route: call.route.to_owned(),
        project_id: call.identity.project_id,
        user_id: call.identity.user_id,
        agent_id: call.identity.agent_id(),
        run_id: call.identity.run_id,
        provider: call.provider,
        model: call.model.map(|model| mask_secrets(&model).into_owned()),
        status: call.status.into(),
        error_code: call.error_code,
        input_tokens: call.usage.input_tokens,
        output_tokens: call.usage.output_tokens,
        usage_estimated: call.usage_estimated,
        cost,
        duration_ms: call.duration.as_millis() as u64,
    };
    verdicts.extend(call.verdicts.into_iter().map(|verdict| GuardrailVerdict {
        request_id: request.request_id.clone(),
        occurred_at: request.occurred_at,
        route: request.route.clone(),
        project_id: request.project_id,
        user_id: request.user_id,
        run_id: request.run_id.clone(),
        verdict,
    }));
    request
}

async fn keep_pruning(control: Control, retention: SignedDuration) {
    loop {
        for table in [GatewayTable::Requests, GatewayTable::Verdicts] {
            let (control, cutoff) = (&control, control.now() - retention);
            let delete = |most| async move {
                let mut writer = control.store().write(control.now()).await?;
                let deleted = writer.prune(table, cutoff, most).await?;
                writer.commit().await.map(|()| deleted)
            };
            if let Err(error) = prune(delete).await {
                tracing::warn!(?table, %error, "expired rows stay until the next pruning");
            }
        }
        sleep(PRUNE_EVERY).await;
    }
}

/// Calls `delete` with the size of a batch, until no row or none of the budget is left.
async fn prune<F: Future<Output = Result<u64>>>(delete: impl Fn(u32) -> F) -> Result<()> {
    let started = Instant::now();
    for _ in 0..PRUNE_BATCHES {
        if delete(PRUNE_ROWS).await? < PRUNE_ROWS.into() || started.elapsed() > PRUNE_TIME {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn the_call_after_20_000_waiting_ones_is_counted_as_lost() {
        let (log, entries) = Log::new();
        let call = CallRecord {
            occurred_at: Default::default(),
            route: "/llm/v1/messages",
            identity: Default::default(),
            provider: None,
            model: None,
            status: 200,
            error_code: None,
            usage: Default::default(),
            usage_estimated: false,
            duration: Duration::ZERO,
            verdicts: Vec::new(),
        };
        for _ in 0..20_001 {
            log.add(call.clone(), None);
        }
        assert_eq!((entries.len(), log.lost.requests.get()), (20_000, 1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_prune_stops_after_100_batches_or_10_seconds() {
        for (expired, batch_millis, kept) in [
            (1_000_000, 0, 0),
            (1_000_001, 0, 1),
            (30_000, 5_000, 0),
            (30_000, 5_001, 10_000),
        ] {
            let rows = &Cell::new(expired);
            let delete = |most| async move {
                sleep(Duration::from_millis(batch_millis)).await;
                let deleted = rows.get().min(u64::from(most));
                rows.set(rows.get() - deleted);
                Ok(deleted)
            };
            prune(delete).await.unwrap();
            assert_eq!(rows.get(), kept, "{expired} rows, {batch_millis} ms");
        }
    }
}
