//! The kill switch's self-test: it stops and resumes an agent that does not exist.

use std::time::Instant;

use elitea_policy::audit::{Actor, Draft, Kind, PLATFORM_CHAIN};
use elitea_policy::scope::MAX_ID;
use elitea_policy::supervision::STOP_TARGET;
use elitea_policy::suspension::{
    self, PLATFORM_ACTOR, ResumeStep, Source, Suspension, Target, Work,
};

use crate::operations::{impose, lift};
use crate::{Control, Error, Result};

impl Control {
    pub(super) async fn self_test(&self) -> Result<()> {
        // A pass that was cut short may have left its suspension behind.
        self.resume_synthetic_agent().await?;
        let start = Instant::now();
        let mut writer = self.write_alone().await?;
        let (target, reason) = (
            Target::agent(MAX_ID, MAX_ID),
            "kill switch self-test".to_owned(),
        );
        if writer.suspension_of(&target).await?.is_none() {
            let mut suspension = Suspension::new(target, Source::SelfTest, reason, writer.now());
            impose(&mut writer, &mut suspension).await?;
        }
        writer.commit().await?;
        self.suspensions_changed().await;
        let refused = self.synthetic_refusals().await? == [true, true];
        let latency = start.elapsed();
        self.resume_synthetic_agent().await?;
        let resumed = self.synthetic_refusals().await? == [false, false];

        let passed = refused && resumed && latency <= STOP_TARGET;
        let action = "safety.kill_switch.selftest";
        let event = Draft::new(Kind::Lifecycle, action, PLATFORM_CHAIN, Actor::Platform)
            .reason("passed", passed)
            .reason("refused", refused)
            .reason("resumed", resumed)
            .reason("stop_latency_ms", latency.as_millis());
        let mut writer = self.write().await?;
        writer.audit(event);
        writer.commit().await?;
        let failure = || {
            Error::new(
                "self_test_failed",
                format!("refused={refused} resumed={resumed} in {latency:?}"),
            )
        };
        passed.ok_or_else(failure)
    }

    /// Whether admission, and the copy that the gateway asks, refuse the synthetic agent. A real
    /// stop of the whole platform is left out, so that it neither passes nor fails the test.
    async fn synthetic_refusals(&self) -> Result<[bool; 2]> {
        let stored = self
            .read()
            .await?
            .suspensions_near(MAX_ID, Some(MAX_ID))
            .await?;
        let copy = self.replica.suspensions().unwrap_or_default().to_vec();
        Ok([stored, copy].map(|mut suspensions| {
            suspensions.retain(|one| one.source == Source::SelfTest);
            suspension::admit(&suspensions, &Work::of_agent(MAX_ID, MAX_ID)).is_err()
        }))
    }

    async fn resume_synthetic_agent(&self) -> Result<()> {
        let mut writer = self.write_alone().await?;
        let active = writer.suspension_of(&Target::agent(MAX_ID, MAX_ID)).await?;
        if let Some(mut own) = active.filter(|one| one.source == Source::SelfTest) {
            lift(
                &mut writer,
                &mut own,
                ResumeStep::Resume,
                PLATFORM_ACTOR,
                None,
            )
            .await?;
            writer.commit().await?;
            self.suspensions_changed().await;
        }
        Ok(())
    }
}
