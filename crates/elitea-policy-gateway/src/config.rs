//! The deployment settings of a gateway. They stay out of the policy.

use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::Deserialize;

/// The `gateway` part of the server configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A call goes to the first provider that serves its API and model.
    pub providers: Vec<ProviderConfig>,
    /// Who may call a gateway that has no database.
    pub tokens: Vec<StaticToken>,
    /// A folder with one file for each `{{secret.NAME}}`. Without it, secrets are environment variables.
    pub secrets_dir: Option<PathBuf>,
    /// The metadata server that gives Model Armor's `workload_identity` its tokens. There is no default.
    pub google_metadata_url: Option<String>,
    /// How many days `serve` keeps the request log and the verdicts. The default is 30.
    pub retention_days: Option<NonZeroU16>,
    /// The MiB that all calls in flight and their bodies may take together. The default is 512.
    pub max_in_flight_mib: Option<NonZeroU16>,
}

/// One model provider.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderConfig {
    /// The name that `scope.providers` selects it by.
    pub name: String,
    /// Its base, such as `https://api.openai.com/v1`.
    pub url: String,
    /// The one API that it speaks. The default is both.
    #[serde(default)]
    pub api: Option<Api>,
    /// The models that it serves, in any case; a final `*` matches any ending. The default is all.
    #[serde(default)]
    pub models: Vec<String>,
    /// Its key, as `{{secret.NAME}}`.
    #[serde(default)]
    pub api_key_secret: Option<String>,
    /// The operator gave the URL on the command line, so it needs no allowlist item.
    #[serde(skip)]
    pub from_command_line: bool,
}

/// A family of routes, with its way of sending a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat completions, completions, Responses and embeddings.
    OpenAi,
    /// Messages.
    Anthropic,
}

/// A token of a gateway that has no database.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StaticToken {
    /// The SHA-256 of the token, as 64 hex digits.
    pub sha256: String,
    /// The project that its calls belong to.
    #[serde(default)]
    pub project_id: Option<u32>,
    /// The user that its calls are made for.
    #[serde(default)]
    pub user_id: Option<u32>,
}

/// Why a gateway does not start.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(crate) String);

impl ProviderConfig {
    /// The provider of `--upstream URL`, named `upstream`.
    pub fn upstream(url: String, api_key_secret: Option<String>) -> Self {
        Self {
            name: "upstream".to_owned(),
            url,
            api: None,
            models: Vec::new(),
            api_key_secret,
            from_command_line: true,
        }
    }
}
