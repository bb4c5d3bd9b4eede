//! Notifications: written with what they tell of, then sent to a webhook at least once.

use std::time::Duration;

use elitea_policy::ledger::Approval;
use elitea_policy::supervision::{Notification, RunRecord};
use elitea_policy::suspension::Suspension;
use elitea_policy_store::{Writer, new_id};
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use crate::{Control, Error, Result};

const AT_ONCE: u32 = 16;
const TIMEOUT: Duration = Duration::from_secs(5);

/// The receiver of notifications.
#[derive(Clone)]
pub struct Webhook {
    client: reqwest::Client,
    url: reqwest::Url,
    bearer_token: Option<String>,
}

impl Webhook {
    /// A receiver at an `http` or `https` address. Redirects are not followed.
    pub fn new(url: &str, bearer_token: Option<String>) -> Result<Self> {
        let url = reqwest::Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::invalid("the webhook must be an http or https URL"))?;
        // An error means that a provider is installed already.
        #[expect(deprecated, reason = "the post-quantum provider needs a long C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let client = client.timeout(TIMEOUT).build().map_err(Error::invalid)?;
        Ok(Self {
            client,
            url,
            bearer_token,
        })
    }

    async fn send(&self, body: &str) -> std::result::Result<(), String> {
        let mut request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json");
        if let Some(token) = &self.bearer_token {
            request = request.bearer_auth(token);
        }
        // A webhook's address is often its secret.
        let answer = request
            .body(body.to_owned())
            .send()
            .await
            .map_err(|error| causes(&error.without_url()))?;
        let status = answer.status();
        status
            .is_success()
            .ok_or_else(|| format!("the webhook answered {status}"))
    }
}

/// The client's own message is only that the request failed; its sources say why.
fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

impl Control {
    /// Sends the notifications that are due, and drops those that are three days old.
    pub async fn deliver_notifications(&self) -> Result<()> {
        let due = self
            .read()
            .await?
            .due_notifications(self.now(), AT_ONCE)
            .await?;
        let attempts = due.iter().map(|notification| self.attempt(notification));
        futures_util::future::join_all(attempts)
            .await
            .into_iter()
            .collect()
    }

    async fn attempt(&self, notification: &Notification) -> Result<()> {
        if let Some(retry_at) = notification.retry_at(self.now()) {
            let mut writer = self.write().await?;
            let is_ours = writer.attempt_notification(notification, retry_at).await?;
            writer.commit().await?;
            let Some(webhook) = self.webhook.as_ref().filter(|_| is_ours) else {
                return Ok(());
            };
            if let Err(error) = webhook.send(&notification.body).await {
                tracing::warn!(
                    notification = notification.id,
                    error,
                    "cannot deliver a notification"
                );
                self.metrics.notification_failures.inc();
                return Ok(());
            }
        } else {
            tracing::warn!(
                notification = notification.id,
                "dropping an undelivered notification"
            );
        }
        let mut writer = self.write().await?;
        writer.remove_notification(&notification.id).await?;
        Ok(writer.commit().await?)
    }
}

/// `text` holds no name that a model or an author chose, so a chat tool can show it as it is.
async fn notify(writer: &mut Writer, kind: &str, text: String, data: Value) -> Result<()> {
    let (id, now) = (new_id(), writer.now());
    let notification = Notification {
        body: json!({"id": id, "type": kind, "time": now, "text": text, "data": data}).to_string(),
        id,
        created_at: now,
        attempts: 0,
        due_at: now,
    };
    Ok(writer.add_notification(&notification).await?)
}

pub(crate) async fn notify_waiting(
    writer: &mut Writer,
    run: &RunRecord,
    pause: &Approval,
) -> Result<()> {
    let text = format!(
        "Run {} of project {} waits for an approval.",
        run.run_id, run.project_id
    );
    let data = json!({
        "project_id": run.project_id,
        "agent_id": run.agent_id,
        "run_id": run.run_id,
        "owner_user_id": run.owner_user_id,
        "pause_id": pause.pause_id,
        "toolkit": pause.toolkit,
        "tool": pause.tool,
        "approval_rule": pause.approval_rule,
        "expires_at": pause.expires_at,
    });
    notify(writer, "approval.waiting", text, data).await
}

pub(super) async fn notify_trip(writer: &mut Writer, suspension: &Suspension) -> Result<()> {
    let [agent, project] = [
        suspension.target.application_id,
        suspension.target.project_id,
    ]
    .map(Option::unwrap_or_default);
    let text = format!(
        "Agent {agent} of project {project} was stopped by the {}.",
        suspension.reason
    );
    notify(writer, "breaker.tripped", text, json!(suspension)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failure_names_its_cause_and_not_the_address() -> Result<()> {
        let url = format!(
            "http://127.0.0.1:{}/hidden",
            elitea_policy_testkit::free_port()
        );
        let failure = Webhook::new(&url, None)?.send("{}").await.err();
        let failure = failure.unwrap_or_default();
        assert!(
            failure.contains("refused") && !failure.contains("hidden"),
            "{failure}"
        );
        Ok(())
    }
}
