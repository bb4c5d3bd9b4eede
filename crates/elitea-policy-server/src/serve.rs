//! `serve`: one replica of the control service.

use std::process::ExitCode;

use anyhow::Result;
use elitea_policy_control::{Control, Error, Options, Webhook, api, console};

use crate::config::Config;
use crate::{gateway, nats, process};

pub(crate) async fn run(flags: Config) -> Result<ExitCode> {
    let config = flags.with_file()?;
    process::start_logging();
    let termination = process::termination()?;
    // Whatever can be wrong with the settings is found before the database is touched.
    let policy = config.policy()?;
    let listener = process::bind(config.listen()).await?;
    let metrics_listener = match config.metrics_listen {
        Some(address) => Some(process::bind(address).await?),
        None => None,
    };
    let webhook = |url: &String| Webhook::new(url, config.webhook_token.clone());
    let options = Options {
        nats: nats::connect(&config).await?,
        webhook: config.webhook.as_ref().map(webhook).transpose()?,
        run_token_key: config.run_token_key()?,
        clock: None,
    };

    let control = Control::open(config.open_store().await?, options).await?;
    if let Some(policy) = policy {
        control.import_policy(&policy).await?;
        if control.policy().digest() != policy.digest() {
            tracing::warn!("the policy file was in force before; a later revision stays in force");
        }
    }

    let (proxy, unsaved) = gateway::mount(&config.gateway(), &control).await?;
    let unknown = async || Error::new("not_found", "there is no such route");
    let mut router = api::router(control.clone())
        .merge(console::router(control.clone()))
        .merge(proxy)
        .fallback(unknown);
    let metrics = api::metrics_router(control.clone());
    if metrics_listener.is_none() {
        router = router.merge(metrics.clone());
    }
    greet(&control, &config, listener.local_addr()?).await?;

    let background = tokio::spawn({
        let control = control.clone();
        async move { control.run_background().await }
    });
    let stop = async {
        termination.await;
        tracing::info!("shutting down");
        control.stop();
    };
    let serve_metrics = async {
        if let Some(listener) = metrics_listener {
            process::serve(listener, metrics, control.stopped()).await;
        }
    };
    tokio::join!(process::serve(listener, router, stop), serve_metrics);
    background.await?;
    unsaved.finish().await?;
    control.store().close().await;
    Ok(ExitCode::SUCCESS)
}

async fn greet(control: &Control, config: &Config, address: std::net::SocketAddr) -> Result<()> {
    let tokens = control.store().read().await?.tokens().await?;
    let mut greeting =
        format!("Listening on http://{address}\nThe console is at http://{address}/console\n");
    if tokens.iter().all(|token| token.revoked_at.is_some()) {
        greeting += &format!(
            "There is no API token yet. Create an administrator's, in this folder:\n  \
            elitea-policy-server token create --user YOUR_NAME --role admin{}\n",
            config.storage_hint()
        );
    }
    // A server whose output nobody reads still serves.
    let _ = std::io::Write::write_all(&mut std::io::stdout(), greeting.as_bytes());
    Ok(())
}
