//! The gateway: alone as the `gateway` command, and as a part of `serve`.

mod evidence;
mod host;
mod line;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{any, get};
use elitea_policy_control::Control;
use elitea_policy_gateway::{self as proxy, Gateway, Standalone};

pub(crate) use self::evidence::Recorder;
use self::host::ControlHost;
use crate::config::Config;
use crate::{nats, process};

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

/// The gateway's routes inside `serve`, and the task that stores its evidence.
pub(crate) async fn mount(
    settings: &proxy::Config,
    control: &Control,
) -> Result<(Router, Recorder)> {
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
    let host = ControlHost {
        control: control.clone(),
        log,
        line: Default::default(),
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
    Ok((router.with_state(gateway), recorder))
}
