//! The requests that most tests of the control API make.

use serde_json::{Value, json};

use crate::{Client, Reply, in_project};

/// The project of these requests.
pub const PROJECT: u32 = 7;

/// The digest on which [`Client::pause`] pauses.
pub const DIGEST: &str = "sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";

/// The platform's route for suspensions.
pub const SUSPENSIONS: &str = "/api/v2/admin/execution_suspensions";

impl Client {
    /// Asks to start a run.
    pub async fn admit(&self, request: Value) -> Reply {
        self.post(&in_project(PROJECT, "runs", ""), request).await
    }

    /// Starts a run and returns its id.
    pub async fn start(&self, request: Value) -> String {
        let admitted = self.admit(request).await.is(201);
        admitted
            .get("run_id")
            .and_then(Value::as_str)
            .expect("a run id")
            .to_owned()
    }

    /// Reads a run.
    pub async fn run(&self, run: &str) -> Value {
        self.get(&in_project(PROJECT, "runs", &format!("/{run}")))
            .await
            .is(200)
    }

    /// Sends `lease`, `end` or `cancel` to a run.
    pub async fn to_run(&self, run: &str, verb: &str, body: Value) -> Reply {
        self.post(
            &in_project(PROJECT, "runs", &format!("/{run}/{verb}")),
            body,
        )
        .await
    }

    /// Reports a paused call of `slack.send_message`.
    pub async fn pause(&self, run: &str, pause: &str) -> Reply {
        let report = json!({
            "pause_id": pause,
            "toolkit": "slack",
            "tool": "send_message",
            "argument_digest": DIGEST,
            "masked_arguments": r#"{"text": "for display only"}"#,
        });
        self.post(
            &in_project(PROJECT, "approvals", &format!("/{run}")),
            report,
        )
        .await
    }

    /// Sends `decision` or `claim` to a pause.
    pub async fn to_pause(&self, run: &str, pause: &str, verb: &str, body: Value) -> Reply {
        self.post(
            &in_project(PROJECT, "approvals", &format!("/{run}/{pause}/{verb}")),
            body,
        )
        .await
    }

    /// The outcomes in a run's ledger.
    pub async fn ledger_outcomes(&self, run: &str) -> Vec<Value> {
        let ledger = self
            .get(&in_project(PROJECT, "approval_ledger", &format!("/{run}")))
            .await
            .is(200);
        let rows = ledger
            .get("rows")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        rows.filter_map(|row| row.get("outcome").cloned()).collect()
    }

    /// Suspends an agent, as a platform administrator.
    pub async fn suspend_agent(&self, agent: u32) -> Reply {
        let request = json!({"scope": "agent", "project_id": PROJECT, "application_id": agent, "reason": "a test"});
        self.post(SUSPENSIONS, request).await
    }

    /// Resumes the suspension with this id, as a platform administrator.
    pub async fn resume(&self, id: &Value) -> Reply {
        self.post(&format!("{SUSPENSIONS}/{id}:resume"), json!({}))
            .await
    }
}
