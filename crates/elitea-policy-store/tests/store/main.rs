//! What each database guarantees by itself, whatever the service above it does.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test fails by panicking"
)]

mod audit;
mod gateway_log;
mod guards;
mod opening;

use elitea_policy::Timestamp;
use elitea_policy_store::{Result, Store};

async fn run_sql(store: &Store, sql: &str) -> Result<()> {
    let mut writer = store.write(Timestamp::now()).await?;
    writer.script(sql).await?;
    writer.commit().await
}
