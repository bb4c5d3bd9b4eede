//! Deployment settings. A flag beats its environment variable, which beats the file.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use elitea_policy::access::RunTokenKey;
use elitea_policy::{Policy, document};
use elitea_policy_gateway::ProviderConfig;
use elitea_policy_store::Store;
use serde::Deserialize;

const DEFAULT_DATABASE: &str = "elitea-policy.db";
const DEFAULT_PORT: u16 = 8080;

/// The flags of `serve`, which are also the keys of the file.
#[derive(Default, Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// A YAML file with any of these settings
    #[arg(long, env = "ELITEA_POLICY_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// A policy file, imported unless this database has ever had it
    #[arg(long, env = "ELITEA_POLICY_FILE", value_name = "FILE")]
    policy: Option<PathBuf>,
    /// postgres://..., sqlite:PATH or a path [default: elitea-policy.db]
    #[arg(
        long,
        env = "ELITEA_POLICY_DATABASE",
        hide_env_values = true,
        value_name = "URL"
    )]
    database: Option<String>,
    /// NATS servers, separated by commas, through which replicas hear of changes at once
    #[arg(
        long,
        env = "ELITEA_POLICY_NATS",
        hide_env_values = true,
        value_name = "URL"
    )]
    pub(crate) nats: Option<String>,
    /// A NATS credentials file
    #[arg(long, env = "ELITEA_POLICY_NATS_CREDENTIALS", value_name = "FILE")]
    pub(crate) nats_credentials: Option<PathBuf>,
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, env = "ELITEA_POLICY_LISTEN", value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Serve /metrics on this address, and not on the main one
    #[arg(long, env = "ELITEA_POLICY_METRICS_LISTEN", value_name = "ADDR")]
    pub(crate) metrics_listen: Option<SocketAddr>,
    /// Where to send notifications of waiting approvals and breaker trips
    #[arg(
        long,
        env = "ELITEA_POLICY_WEBHOOK",
        hide_env_values = true,
        value_name = "URL"
    )]
    pub(crate) webhook: Option<String>,
    /// A bearer token for the webhook
    #[arg(
        long,
        env = "ELITEA_POLICY_WEBHOOK_TOKEN",
        hide_env_values = true,
        value_name = "TOKEN"
    )]
    pub(crate) webhook_token: Option<String>,
    /// At least 32 bytes that sign run tokens [default: a key kept in the database]
    #[arg(
        long,
        env = "ELITEA_POLICY_RUN_TOKEN_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    run_token_key: Option<String>,
    /// A model provider's base, such as `https://api.openai.com/v1`; clients use `http://ADDR/llm/v1`
    #[arg(long, env = "ELITEA_POLICY_UPSTREAM", value_name = "URL")]
    upstream: Option<String>,
    /// The secret, by default an environment variable, that holds that provider's key
    #[arg(long, env = "ELITEA_POLICY_UPSTREAM_KEY_SECRET", value_name = "NAME")]
    upstream_key_secret: Option<String>,
    #[arg(skip)]
    gateway: elitea_policy_gateway::Config,
}

/// The flags of `gateway`.
#[derive(Args)]
pub(crate) struct GatewayFlags {
    /// A YAML file with any of these settings, and with providers and tokens under `gateway`
    #[arg(long, env = "ELITEA_POLICY_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The policy file
    #[arg(long, env = "ELITEA_POLICY_FILE", value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The provider's base, such as `https://api.openai.com/v1`
    #[arg(long, env = "ELITEA_POLICY_UPSTREAM", value_name = "URL")]
    upstream: Option<String>,
    /// The secret that holds the provider's key [default: pass on each caller's own]
    #[arg(long, env = "ELITEA_POLICY_UPSTREAM_KEY_SECRET", value_name = "NAME")]
    upstream_key_secret: Option<String>,
    /// Where to listen; clients use `http://ADDR/llm/v1` [default: 127.0.0.1:8080]
    #[arg(long, env = "ELITEA_POLICY_LISTEN", value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// NATS servers, separated by commas, through which replicas share their rate counters
    #[arg(
        long,
        env = "ELITEA_POLICY_NATS",
        hide_env_values = true,
        value_name = "URL"
    )]
    nats: Option<String>,
    /// A NATS credentials file
    #[arg(long, env = "ELITEA_POLICY_NATS_CREDENTIALS", value_name = "FILE")]
    nats_credentials: Option<PathBuf>,
}

impl From<GatewayFlags> for Config {
    fn from(flags: GatewayFlags) -> Self {
        Self {
            config: flags.config,
            policy: flags.policy,
            upstream: flags.upstream,
            upstream_key_secret: flags.upstream_key_secret,
            listen: flags.listen,
            nats: flags.nats,
            nats_credentials: flags.nats_credentials,
            ..Self::default()
        }
    }
}

/// The flags of a command that needs only the database.
#[derive(Args)]
pub(crate) struct Storage {
    /// The server's settings file
    #[arg(long, env = "ELITEA_POLICY_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// postgres://..., sqlite:PATH or a path [default: elitea-policy.db]
    #[arg(
        long,
        env = "ELITEA_POLICY_DATABASE",
        hide_env_values = true,
        value_name = "URL"
    )]
    database: Option<String>,
}

impl Config {
    /// These settings, with the file's for those that are not given.
    pub(crate) fn with_file(self) -> Result<Self> {
        let Some(path) = &self.config else {
            return Ok(self);
        };
        let file: Self =
            document::read_strict(&read(path)?, "CONFIG_INVALID", |root| root.deserialize())
                .with_context(|| path.display().to_string())?;
        let beside = |name: PathBuf| path.parent().unwrap_or(Path::new("")).join(name);
        Ok(Self {
            policy: self.policy.or(file.policy.map(beside)),
            database: self.database.or(file.database),
            nats: self.nats.or(file.nats),
            nats_credentials: self.nats_credentials.or(file.nats_credentials.map(beside)),
            listen: self.listen.or(file.listen),
            metrics_listen: self.metrics_listen.or(file.metrics_listen),
            webhook: self.webhook.or(file.webhook),
            webhook_token: self.webhook_token.or(file.webhook_token),
            run_token_key: self.run_token_key.or(file.run_token_key),
            upstream: self.upstream.or(file.upstream),
            upstream_key_secret: self.upstream_key_secret.or(file.upstream_key_secret),
            gateway: elitea_policy_gateway::Config {
                secrets_dir: file.gateway.secrets_dir.map(beside),
                ..file.gateway
            },
            config: self.config,
        })
    }

    /// The gateway's settings, with `upstream` as the last provider.
    pub(crate) fn gateway(&self) -> elitea_policy_gateway::Config {
        let key = self
            .upstream_key_secret
            .as_ref()
            .map(|name| format!("{{{{secret.{name}}}}}"));
        let upstream = self
            .upstream
            .clone()
            .map(|url| ProviderConfig::upstream(url, key));
        let mut settings = self.gateway.clone();
        settings.providers.extend(upstream);
        settings
    }

    pub(crate) fn listen(&self) -> SocketAddr {
        self.listen
            .unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into())
    }

    pub(crate) fn policy(&self) -> Result<Option<Policy>> {
        let load = |path: &Path| {
            Policy::from_yaml(&read(path)?).with_context(|| path.display().to_string())
        };
        self.policy.as_deref().map(load).transpose()
    }

    pub(crate) fn run_token_key(&self) -> Result<Option<RunTokenKey>> {
        let key = self
            .run_token_key
            .as_ref()
            .map(|secret| RunTokenKey::new(secret.as_bytes()));
        Ok(key.transpose()?)
    }

    /// What another command needs in order to find this server's database.
    pub(crate) fn storage_hint(&self) -> String {
        match (&self.config, &self.database) {
            (Some(path), _) => format!(" --config {}", path.display()),
            (None, Some(url)) if url.starts_with("postgres") => " --database URL".to_owned(),
            (None, Some(path)) => format!(" --database {path}"),
            (None, None) => String::new(),
        }
    }

    /// Opens the database, creating and migrating it as needed.
    pub(crate) async fn open_store(&self) -> Result<Store> {
        Store::open(self.database()).await.map_err(cannot_open)
    }

    fn database(&self) -> &str {
        self.database.as_deref().unwrap_or(DEFAULT_DATABASE)
    }
}

impl Storage {
    pub(crate) async fn open(self) -> Result<Store> {
        self.into_config()?.open_store().await
    }

    /// A mistyped address must not pass for an empty database.
    pub(crate) async fn open_existing(self) -> Result<Store> {
        Store::open_existing(self.into_config()?.database())
            .await
            .map_err(cannot_open)
    }

    fn into_config(self) -> Result<Config> {
        let Self { config, database } = self;
        Config {
            config,
            database,
            ..Config::default()
        }
        .with_file()
    }
}

fn cannot_open(error: elitea_policy_store::StoreError) -> anyhow::Error {
    anyhow!("cannot use the database: {error}")
}

pub(crate) fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
