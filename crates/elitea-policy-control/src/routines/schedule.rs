//! When the breaker and the self-test run, and maintenance mode, in which they do not.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::{Actor, Draft, Kind, PLATFORM_CHAIN};
use elitea_policy::supervision::{Routine, RoutineChange};
use elitea_policy_store::{Reader, Writer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::control::authorize;
use crate::{Control, Error, Result};

/// The circuit breaker's routine.
pub const BREAKER: &str = "main.agent_breaker";
/// The kill switch's self-test.
pub const SELF_TEST: &str = "main.kill_switch_selftest";

const MAINTENANCE: &str = "maintenance";

/// Maintenance mode. While it is on, the breaker and the self-test do not run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Maintenance {
    /// Whether it is on.
    pub enabled: bool,
}

impl Control {
    /// Lists the routines.
    pub async fn routines(&self, caller: &Principal) -> Result<Vec<Routine>> {
        authorize(caller, Permission::Governance, None)?;
        Ok(self.read().await?.routines().await?)
    }

    /// Changes a routine's schedule.
    pub async fn change_routine(
        &self,
        caller: &Principal,
        name: &str,
        change: RoutineChange,
    ) -> Result<Routine> {
        authorize(caller, Permission::Governance, None)?;
        let mut writer = self.write().await?;
        let mut routine = lock_routine(&mut writer, name).await?;
        routine.change(change)?;
        writer.update_routine(&routine).await?;
        let event = changed("routine", routine.enabled, caller).about("routine", name);
        writer.audit(event.reason("every_seconds", routine.every_seconds));
        writer.commit().await?;
        Ok(routine)
    }

    /// Runs a routine now, whatever its schedule.
    pub async fn run_routine(&self, caller: &Principal, name: &str) -> Result<Routine> {
        authorize(caller, Permission::Governance, None)?;
        if maintenance(&mut self.read().await?).await?.enabled {
            let refusal = elitea_policy::PolicyError::new(
                "maintenance_mode",
                "routines do not run in maintenance mode",
            );
            return Err(Error::conflict(refusal));
        }
        self.start_routine(name, |_| true).await?;
        self.perform(name).await
    }

    /// Whether maintenance mode is on.
    pub async fn maintenance(&self, caller: &Principal) -> Result<Maintenance> {
        authorize(caller, Permission::Governance, None)?;
        maintenance(&mut self.read().await?).await
    }

    /// Turns maintenance mode on or off.
    pub async fn set_maintenance(
        &self,
        caller: &Principal,
        mode: Maintenance,
    ) -> Result<Maintenance> {
        authorize(caller, Permission::Governance, None)?;
        let mut writer = self.write().await?;
        writer.set_setting(MAINTENANCE, &mode).await?;
        writer.audit(changed(MAINTENANCE, mode.enabled, caller));
        writer.commit().await?;
        Ok(mode)
    }

    /// Runs each routine that is due and that no other replica has taken.
    pub async fn run_due_routines(&self) -> Result<()> {
        let mut reader = self.read().await?;
        let routines = reader.routines().await?;
        let paused = maintenance(&mut reader).await?.enabled;
        drop(reader);
        for routine in &routines {
            self.publish_success(routine);
            let is_due = |routine: &Routine| routine.is_due(self.started_at, self.now());
            if !paused && is_due(routine) && self.start_routine(&routine.name, is_due).await? {
                let _ = self.perform(&routine.name).await;
            }
        }
        Ok(())
    }

    async fn start_routine(&self, name: &str, is_due: impl Fn(&Routine) -> bool) -> Result<bool> {
        let mut writer = self.write().await?;
        let mut routine = lock_routine(&mut writer, name).await?;
        if !is_due(&routine) {
            return Ok(false);
        }
        routine.last_started_at = Some(writer.now());
        writer.update_routine(&routine).await?;
        writer.commit().await?;
        Ok(true)
    }

    async fn perform(&self, name: &str) -> Result<Routine> {
        let outcome = match name {
            BREAKER => self.breaker_pass().await.inspect_err(|_| {
                self.metrics.pass_failures.inc();
            }),
            SELF_TEST => self.self_test().await,
            _ => Err(Error::not_found("routine")),
        };
        outcome.inspect_err(|error| tracing::error!(routine = name, %error, "routine failed"))?;
        let mut writer = self.write().await?;
        let mut routine = lock_routine(&mut writer, name).await?;
        routine.last_success_at = Some(writer.now());
        writer.update_routine(&routine).await?;
        writer.commit().await?;
        self.publish_success(&routine);
        Ok(routine)
    }

    fn publish_success(&self, routine: &Routine) {
        if let (SELF_TEST, Some(passed)) = (routine.name.as_str(), routine.last_success_at) {
            self.metrics.self_test_success.set(passed.as_second());
        }
    }
}

pub(super) async fn lock_routine(writer: &mut Writer, name: &str) -> Result<Routine> {
    writer
        .lock_routine(name)
        .await?
        .ok_or_else(|| Error::not_found("routine"))
}

async fn maintenance(reader: &mut Reader) -> Result<Maintenance> {
    Ok(reader.setting(MAINTENANCE).await?.unwrap_or_default())
}

fn changed(what: &str, enabled: bool, caller: &Principal) -> Draft {
    let (action, actor) = (
        format!("config.{what}.changed"),
        Actor::User(caller.user_id),
    );
    Draft::new(Kind::ConfigChanged, action, PLATFORM_CHAIN, actor).reason("enabled", enabled)
}
