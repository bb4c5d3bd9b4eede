//! Notifications that wait to be delivered.

use elitea_policy::Timestamp;
use elitea_policy::supervision::Notification;

use crate::column::params;
use crate::record::record;
use crate::{Reader, Result, Writer};

record! {
    Notification in "notifications": id, body, created_at, attempts, due_at
}

impl Reader {
    /// The notifications that have been due the longest.
    pub async fn due_notifications(
        &mut self,
        now: Timestamp,
        most: u32,
    ) -> Result<Vec<Notification>> {
        self.select(
            "WHERE due_at <= $1 ORDER BY due_at, id LIMIT $2",
            params![now, most],
        )
        .await
    }
}

impl Writer {
    /// Saves a notification.
    pub async fn add_notification(&mut self, notification: &Notification) -> Result<()> {
        self.insert(notification, "").await
    }

    /// Takes the next attempt at a notification, unless another replica has.
    pub async fn attempt_notification(
        &mut self,
        seen: &Notification,
        retry_at: Timestamp,
    ) -> Result<bool> {
        let sql = "UPDATE notifications SET attempts = attempts + 1, due_at = $3
            WHERE id = $1 AND attempts = $2";
        Ok(self
            .execute(sql, params![seen.id, seen.attempts, retry_at])
            .await?
            == 1)
    }

    /// Removes a notification that was delivered or given up.
    pub async fn remove_notification(&mut self, id: &str) -> Result<()> {
        self.execute("DELETE FROM notifications WHERE id = $1", params![id])
            .await
            .map(drop)
    }
}
