//! A replica on a loopback port, with no background work: each test says what runs when.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use elitea_policy::access::Role;
use elitea_policy::run::{Run, RunOptions};
use elitea_policy::{SignedDuration, Timestamp};
use elitea_policy_control::{Control, Options, api, tokens};
use elitea_policy_store::Store;
use elitea_policy_testkit::{Client, Database, PROJECT, SUSPENSIONS};
use serde_json::{Value, json};

pub(crate) struct World {
    pub(crate) control: Control,
    pub(crate) base: String,
    /// A platform administrator, `ada`.
    pub(crate) admin: Client,
    /// A worker of the project.
    pub(crate) worker: Client,
    seconds_ahead: Arc<AtomicI64>,
}

pub(crate) async fn listen(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    base
}

impl World {
    pub(crate) async fn new(database: &Database) -> Self {
        Self::with(database, Options::default(), Arc::default()).await
    }

    /// Another replica, on the same clock.
    pub(crate) async fn replica(&self, database: &Database, options: Options) -> Self {
        Self::with(database, options, self.seconds_ahead.clone()).await
    }

    async fn with(database: &Database, options: Options, seconds_ahead: Arc<AtomicI64>) -> Self {
        let store = Store::open(&database.url).await.unwrap();
        let ahead = seconds_ahead.clone();
        let clock =
            move || Timestamp::now() + SignedDuration::from_secs(ahead.load(Ordering::SeqCst));
        let options = Options {
            clock: Some(Arc::new(clock)),
            ..options
        };
        let control = Control::open(store, options).await.unwrap();
        let base = listen(api::router(control.clone())).await;
        let token = async |user, role, project| {
            tokens::create(control.store(), user, role, project)
                .await
                .unwrap()
        };
        Self {
            admin: Client::new(&base, &token("ada", Role::Admin, None).await),
            worker: Client::new(&base, &token("worker", Role::Worker, Some(PROJECT)).await),
            control,
            base,
            seconds_ahead,
        }
    }

    pub(crate) async fn user(&self, name: &str, role: Role, project: Option<u32>) -> Client {
        let token = tokens::create(self.control.store(), name, role, project)
            .await
            .unwrap();
        Client::new(&self.base, &token)
    }

    pub(crate) fn advance(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, Ordering::SeqCst);
    }

    pub(crate) async fn set_policy(&self, sections: &str) -> Value {
        self.admin
            .send(
                "PUT",
                "/api/v2/admin/policy",
                format!("version: 1\n{sections}"),
            )
            .await
            .is(200)
    }

    pub(crate) async fn sql(&self, sql: &str) {
        let mut writer = self.control.store().write(Timestamp::now()).await.unwrap();
        writer.script(sql).await.unwrap();
        writer.commit().await.unwrap();
    }

    pub(crate) async fn active_suspensions(&self) -> Vec<Value> {
        let list = self
            .admin
            .get(&format!("{SUSPENSIONS}?active=true"))
            .await
            .is(200);
        list["suspensions"].as_array().unwrap().clone()
    }

    /// The `data` of a chain's events whose action starts with `prefix`, oldest first.
    /// The chain must verify.
    pub(crate) async fn events(&self, chain: u32, prefix: &str) -> Vec<Value> {
        let store = self.control.store();
        assert_eq!(
            store.verify_chain(chain, None).await.unwrap().first_break,
            None
        );
        let rows = store
            .read()
            .await
            .unwrap()
            .audit_rows(chain, None)
            .await
            .unwrap();
        let all = rows
            .iter()
            .rev()
            .map(|row| row.decode().unwrap().event.data);
        all.filter(|data| data.action.starts_with(prefix))
            .map(|data| json!(data))
            .collect()
    }

    pub(crate) fn has_metric(&self, line: &str) -> bool {
        self.control
            .metrics_text()
            .lines()
            .any(|found| found == line)
    }

    /// Admits a run, and starts the engine's side of it as a worker does.
    pub(crate) async fn engine_run(&self, request: Value) -> Run {
        let admitted = self.worker.admit(request).await.is(201);
        let options = json!({"run_id": admitted["run_id"], "tier": admitted["tier"], "admitted_caps": admitted["run_caps"]});
        let options: RunOptions = serde_json::from_value(options).unwrap();
        self.control
            .policy()
            .start_run(options, self.control.now())
            .unwrap()
    }
}

/// The values of one key in a list of objects.
pub(crate) fn each<'a>(items: impl IntoIterator<Item = &'a Value>, key: &str) -> Value {
    items.into_iter().map(|item| item[key].clone()).collect()
}

/// Asserts that an object has at least these keys and values.
#[track_caller]
pub(crate) fn assert_has(object: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&object[key], value, "`{key}` of {object}");
    }
}
