//! One pass of the circuit breaker. A pass reads the runs that ended between the shared cursor
//! and a moment ago, and counts only if it is the one that moves the cursor.

use std::collections::BTreeMap;

use elitea_policy::breaker::{self, Activity, Limits, Period, Trip};
use elitea_policy::suspension::{self, Target, Work};
use elitea_policy::{Policy, Tier, Timestamp};
use elitea_policy_store::{BreakerWindow, Reader};

use super::BREAKER;
use super::notifications::notify_trip;
use super::schedule::lock_routine;
use crate::operations::impose;
use crate::{Control, Result};

const CURSOR: &str = "breaker_cursor";

struct Candidate {
    tier: Tier,
    has_new_runs: bool,
}

struct Verdict {
    project_id: u32,
    agent_id: u32,
    resumed_at: Option<Timestamp>,
    limits: Limits,
    trip: Trip,
}

impl Control {
    pub(super) async fn breaker_pass(&self) -> Result<()> {
        let (policy, now) = (self.policy(), self.now());
        let settings = policy.file().circuit_breaker;
        let mut reader = self.read().await?;
        let cursor: Option<Timestamp> = reader.setting(CURSOR).await?;
        let period = Period::since(cursor, now);
        let mut verdicts = Vec::new();
        if settings.enabled {
            for (agent, candidate) in candidates(&mut reader, period).await? {
                verdicts
                    .extend(judge_agent(&mut reader, &policy, period, agent, &candidate).await?);
            }
        }
        drop(reader);
        let is_storm = breaker::is_storm(&settings, verdicts.iter().map(|verdict| &verdict.trip));
        verdicts.retain(|verdict| !(is_storm && verdict.trip.rule.counts_failures()));
        if self.conclude_pass(cursor, period, verdicts).await? && is_storm {
            tracing::error!("too many agents fail at once; the breaker stops none of them for it");
            self.metrics.storms.inc();
        }
        Ok(())
    }

    /// Moves the cursor and stops the agents, unless another pass has read the same runs.
    async fn conclude_pass(
        &self,
        cursor: Option<Timestamp>,
        period: Period,
        verdicts: Vec<Verdict>,
    ) -> Result<bool> {
        let mut writer = if verdicts.is_empty() {
            self.write().await?
        } else {
            self.write_alone().await?
        };
        lock_routine(&mut writer, BREAKER).await?;
        if writer.setting(CURSOR).await? != cursor {
            return Ok(false);
        }
        writer.set_setting(CURSOR, &period.until).await?;
        writer.forget_spend(period.hour_ago).await?;
        let mut stopped = Vec::new();
        for Verdict {
            project_id,
            agent_id,
            resumed_at,
            limits,
            trip,
        } in verdicts
        {
            // A person may have stopped or resumed the agent since it was judged.
            if is_suspended(&mut writer, project_id, agent_id).await?
                || writer.last_resume(project_id, agent_id).await? != resumed_at
            {
                continue;
            }
            let rule = trip.rule;
            let mut suspension =
                trip.suspension(Target::agent(project_id, agent_id), &limits, writer.now());
            impose(&mut writer, &mut suspension).await?;
            notify_trip(&mut writer, &suspension).await?;
            stopped.push((suspension.id, rule));
        }
        writer.commit().await?;
        for &(suspension, rule) in &stopped {
            tracing::warn!(suspension, %rule, "the breaker stopped an agent");
            self.metrics.trips(rule).inc();
        }
        if !stopped.is_empty() {
            self.suspensions_changed().await;
        }
        Ok(true)
    }
}

/// The agents with something to judge, each at the highest tier that those runs had.
async fn candidates(
    reader: &mut Reader,
    period: Period,
) -> Result<BTreeMap<(u32, u32), Candidate>> {
    let spending = reader.agents_with_spend(period.hour_ago).await?;
    let ending = reader
        .agents_with_ended_runs(period.after, period.until)
        .await?;
    let mut candidates = BTreeMap::new();
    for (agents, has_new_runs) in [(spending, false), (ending, true)] {
        for agent in agents {
            let key = (agent.project_id, agent.agent_id);
            let known = candidates.get(&key).map(|known: &Candidate| known.tier);
            let tier = known.unwrap_or(agent.tier).max(agent.tier);
            candidates.insert(key, Candidate { tier, has_new_runs });
        }
    }
    Ok(candidates)
}

async fn judge_agent(
    reader: &mut Reader,
    policy: &Policy,
    period: Period,
    (project_id, agent_id): (u32, u32),
    candidate: &Candidate,
) -> Result<Option<Verdict>> {
    if is_suspended(reader, project_id, agent_id).await? {
        return Ok(None);
    }
    let agent = reader.agent_or_unrated(project_id, agent_id).await?;
    let limits = policy.breaker_limits(agent.tier.max(candidate.tier), &agent.circuit_breaker);
    let resumed_at = reader.last_resume(project_id, agent_id).await?;
    let since = |after| BreakerWindow {
        project_id,
        agent_id,
        after,
        until: period.until,
        resumed_at: resumed_at.unwrap_or_default(),
    };
    let last_hour = since(period.hour_ago);
    let mut activity = Activity::default();
    if limits.spend_per_hour_usd != elitea_policy::Money::ZERO {
        activity.spend_last_hour = reader.spend_in(last_hour).await?;
    }
    if candidate.has_new_runs {
        if limits.runs_per_hour != 0 {
            activity.runs_last_hour = reader.count_runs_in(last_hour).await?;
        }
        let (all, window) = (
            since(resumed_at.unwrap_or_default()),
            limits.error_rate_window_runs,
        );
        activity.latest_runs_failed = reader.latest_runs_failed(all, window).await?;
        activity.streak = longest_streak(reader, since(period.after), &limits).await?;
    }
    let trip = policy.judge_agent(&limits, &activity);
    Ok(trip.map(|trip| Verdict {
        project_id,
        agent_id,
        resumed_at,
        limits,
        trip,
    }))
}

async fn longest_streak(
    reader: &mut Reader,
    new_runs: BreakerWindow,
    limits: &Limits,
) -> Result<Option<breaker::Streak>> {
    let mut streaks = Vec::new();
    if limits.tool_failure_streak != 0 {
        for run_id in reader
            .runs_with_tool_failures(new_runs, limits.tool_failure_streak)
            .await?
        {
            streaks.extend(breaker::longest_streak(
                &run_id,
                &reader.tool_calls(&run_id).await?,
            ));
        }
    }
    Ok(streaks.into_iter().max_by_key(|streak| streak.failures))
}

async fn is_suspended(reader: &mut Reader, project_id: u32, agent_id: u32) -> Result<bool> {
    let near = reader.suspensions_near(project_id, Some(agent_id)).await?;
    Ok(suspension::admit(&near, &Work::of_agent(project_id, agent_id)).is_err())
}
