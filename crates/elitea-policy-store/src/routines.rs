//! The schedule that all replicas share.

use elitea_policy::supervision::Routine;

use crate::column::params;
use crate::record::record;
use crate::{Reader, Result, Writer};

record! {
    Routine in "routines": name, enabled, every_seconds, last_started_at, last_success_at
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
