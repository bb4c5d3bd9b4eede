//! Small named values, as JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::column::params;
use crate::{Reader, Result, StoreError, Writer};

impl Reader {
    /// The value saved under a name.
    pub async fn setting<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let sql = "SELECT value FROM settings WHERE name = $1";
        let json: Option<String> = self.value(sql, params![name]).await?;
        let value = json.map(|json| serde_json::from_str(&json)).transpose();
        value.map_err(|_| StoreError::Unreadable("value"))
    }
}

impl Writer {
    /// Saves a value under a name.
    pub async fn set_setting(&mut self, name: &str, value: &(impl Serialize + Sync)) -> Result<()> {
        let sql =
            "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        self.execute(sql, params![name, serde_json::json!(value)])
            .await
            .map(drop)
    }
}
