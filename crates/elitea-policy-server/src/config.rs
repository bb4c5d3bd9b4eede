//! Deployment settings. A flag beats its environment variable, which beats the file.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Arg, Args};
use elitea_policy::access::RunTokenKey;
use elitea_policy::{Policy, document};
use elitea_policy_gateway::ProviderConfig;
use elitea_policy_store::Store;
use serde::Deserialize;

const DEFAULT_DATABASE: &str = "elitea-policy.db";
const DEFAULT_PORT: u16 = 8080;

/// The flags that only `serve` takes. A file that both commands share may still hold them.
const OF_SERVE: [&str; 5] = [
    "database",
    "metrics_listen",
    "webhook",
    "webhook_token",
    "run_token_key",
];

/// The flags of `serve` and `gateway`, which are also the keys of the file.
#[derive(Default, Args, Deserialize)]
#[command(mut_args = |flag| flag.hide_env_values(true))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// A YAML file with any of these settings, and with providers and tokens under `gateway`
    #[arg(long, env = "ELITEA_POLICY_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// The policy file. `serve` imports it unless its database has ever had it
    #[arg(long, env = "ELITEA_POLICY_FILE", value_name = "FILE")]
    policy: Option<PathBuf>,
    /// postgres://..., sqlite:PATH or a path [default: elitea-policy.db]
    #[arg(long, env = "ELITEA_POLICY_DATABASE", value_name = "URL")]
    database: Option<String>,
    /// NATS servers, separated by commas, through which replicas hear of changes and share rate counters
    #[arg(long, env = "ELITEA_POLICY_NATS", value_name = "URL")]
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
    #[arg(long, env = "ELITEA_POLICY_WEBHOOK", value_name = "URL")]
    pub(crate) webhook: Option<String>,
    /// A bearer token for the webhook
    #[arg(long, env = "ELITEA_POLICY_WEBHOOK_TOKEN", value_name = "TOKEN")]
    pub(crate) webhook_token: Option<String>,
    /// At least 32 bytes that sign run tokens [default: a key kept in the database]
    #[arg(long, env = "ELITEA_POLICY_RUN_TOKEN_KEY", value_name = "KEY")]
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

/// The flags of a command that needs only the database.
#[derive(Args)]
#[command(mut_args = |flag| flag.hide_env_values(true))]
pub(crate) struct Storage {
    /// The server's settings file
    #[arg(long, env = "ELITEA_POLICY_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// postgres://..., sqlite:PATH or a path [default: elitea-policy.db]
    #[arg(long, env = "ELITEA_POLICY_DATABASE", value_name = "URL")]
    database: Option<String>,
}

/// Keeps a flag of `serve` out of the help and the environment of `gateway`.
pub(crate) fn hide_if_of_serve(flag: Arg) -> Arg {
    if OF_SERVE.contains(&flag.get_id().as_str()) {
        flag.hide(true).env(None)
    } else {
        flag
    }
}

impl Config {
    /// Refuses a flag that `gateway` would ignore.
    pub(crate) fn require_none_of_serve(&self) -> Result<()> {
        let texts = [
            &self.database,
            &self.webhook,
            &self.webhook_token,
            &self.run_token_key,
        ];
        ensure!(
            texts.into_iter().all(Option::is_none) && self.metrics_listen.is_none(),
            "only `serve` takes --{}",
            OF_SERVE.join(", --").replace('_', "-")
        );
        Ok(())
    }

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
