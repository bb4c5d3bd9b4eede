//! The gateway: alone as the `gateway` command, and as a part of `serve`.

mod evidence;
mod host;
mod line;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{any, get};
use elitea_policy_control::Control;
use elitea_policy_gateway::{self as proxy, Gateway, Standalone};

use self::evidence::Recorder;
use self::host::ControlHost;
use self::line::Line;
use crate::config::Config;
use crate::{nats, process};

/// With the 25 seconds for requests, it stays inside an orchestrator's 30.
const LAST_CHARGES: Duration = Duration::from_secs(3);

/// What the gateway inside `serve` has still to store.
pub(crate) struct Unsaved {
    line: Line,
    recorder: Recorder,
}

impl Unsaved {
    /// Call it once no request is left, and before the database is closed.
    pub(crate) async fn finish(self) -> Result<()> {
        let paid = tokio::time::timeout(LAST_CHARGES, self.line.until_all_are_paid());
        if paid.await.is_err() {
            tracing::error!("the costs of the last calls are missing from their runs' totals");
        }
        self.recorder.finish().await
    }
}

/// The `gateway` command.
pub(crate) async fn run(flags: Config) -> Result<ExitCode> {
    flags.require_none_of_serve()?;
    let config = flags.with_file()?;
    process::start_logging();
    let termination = process::termination()?;
    let policy = config
        .policy()?
        .context("there is no policy: give `--policy FILE`")?;
    let settings = config.gateway();
    ensure!(
        !settings.providers.is_empty(),
        "there is no provider: give `--upstream URL`"
    );
    let host = Standalone::new(policy, &settings.tokens, config.listen())?;
    let gateway = Gateway::new(&settings, Arc::new(host), nats::connect(&config).await?).await?;
    gateway.check_policy()?;
    let listener = process::bind(config.listen()).await?;
    // A server whose output nobody reads still serves.
    let _ = writeln!(
        std::io::stdout(),
        "Listening on http://{}/llm/v1",
        listener.local_addr()?
    );
    gateway.serve(listener, termination).await;
    Ok(ExitCode::SUCCESS)
}

/// The gateway's routes inside `serve`.
pub(crate) async fn mount(
    settings: &proxy::Config,
    control: &Control,
) -> Result<(Router, Unsaved)> {
    ensure!(
        settings.tokens.is_empty(),
        "`serve` takes its tokens from the database: remove `gateway.tokens`"
    );
    for provider in settings
        .providers
        .iter()
        .filter(|provider| provider.api_key_secret.is_none())
    {
        tracing::warn!(
            provider = provider.name,
            "the provider has no key, and is called without one"
        );
    }
    let (recorder, log) = Recorder::start(control.clone(), settings.retention_days);
    let line = Line::default();
    let host = ControlHost {
        control: control.clone(),
        log,
        line: line.clone(),
    };
    let gateway = Gateway::new(settings, Arc::new(host), control.nats().cloned()).await?;
    if let Err(problem) = gateway.check_policy() {
        // The service must start even so: it is where the policy is changed.
        tracing::warn!(%problem, "the policy does not fit the providers");
    }
    control.with_registry(|registry| gateway.register_metrics(registry));
    let proxy =
        async |State(gateway): State<Gateway>, request: Request| gateway.handle(request).await;
    let status = async |State(gateway): State<Gateway>| gateway.status();
    let router = Router::new()
        .route("/llm/{*route}", any(proxy))
        .route("/governance/status", get(status));
    Ok((router.with_state(gateway), Unsaved { line, recorder }))
}
