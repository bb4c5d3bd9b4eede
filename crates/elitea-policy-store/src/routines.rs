//! The schedule that all replicas share.

use elitea_policy::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::column::params;
use crate::record::record;
use crate::{Reader, Result, Writer};

record! {
    /// Work that one replica does at intervals.
    #[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
    pub struct Routine in "routines" {
        /// Its name.
        name: String,
        /// Whether it runs on its schedule.
        enabled: bool,
        /// How often.
        every_seconds: u32,
        /// When it last started.
        #[schemars(with = "Option<String>")]
        last_started_at: Option<Timestamp>,
        /// When it last succeeded.
        #[schemars(with = "Option<String>")]
        last_success_at: Option<Timestamp>,
    }
}

impl Reader {
    /// Every routine.
    pub async fn routines(&mut self) -> Result<Vec<Routine>> {
        self.select("ORDER BY name", params![]).await
    }
}

impl Writer {
    /// Reads a routine, and makes other writers of it wait.
    pub async fn lock_routine(&mut self, name: &str) -> Result<Option<Routine>> {
        self.find("WHERE name = $1 FOR UPDATE", params![name]).await
    }

    /// Saves a locked routine.
    pub async fn update_routine(&mut self, routine: &Routine) -> Result<()> {
        self.update_from(routine, "enabled").await
    }
}
