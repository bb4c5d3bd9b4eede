//! The checked settings of the six detectors that are services. The host makes their calls.

mod checks;

use std::collections::BTreeMap;

use crate::named::named_enum;

/// A service that reads text and reports findings.
#[derive(Debug, Clone, PartialEq)]
pub enum Classifier {
    /// The `http` adapter.
    Http(Http),
    /// `azure_content_safety`.
    Azure(Azure),
    /// `bedrock_guardrails`.
    Bedrock(Bedrock),
    /// `model_armor`.
    ModelArmor(ModelArmor),
    /// `llama_guard`.
    LlamaGuard(LlamaGuard),
    /// `presidio`.
    Presidio(Presidio),
}

/// The `NAME` of a `{{secret.NAME}}` reference: letters, digits and `_.-`, and not only dots.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SecretName(String);

impl SecretName {
    /// The name, without its braces.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A classifier that speaks `elitea.guardrail.http.v1`.
#[derive(Debug, Clone, PartialEq)]
pub struct Http {
    /// Where to post.
    pub url: String,
    /// The header that carries the credential.
    pub auth_header: String,
    /// The credential, to be sent as it is.
    pub auth_secret: Option<SecretName>,
    /// The labels that count, or empty for all. The engine applies it.
    pub labels: Vec<String>,
    /// The lowest score that counts. The engine applies it.
    pub min_score: f64,
}

/// Azure AI Content Safety.
#[derive(Debug, Clone, PartialEq)]
pub struct Azure {
    /// The resource's address, with no `/` at its end.
    pub endpoint: String,
    /// The subscription key.
    pub api_key_secret: SecretName,
    /// The scale of severities.
    pub output_type: SeverityLevels,
    /// The lowest severity that counts in each category.
    pub categories: BTreeMap<HarmCategory, u8>,
    /// The blocklists to apply.
    pub blocklists: Vec<String>,
    /// Whether to ask Prompt Shields.
    pub prompt_shields: bool,
}

/// An AWS Bedrock guardrail.
#[derive(Debug, Clone, PartialEq)]
pub struct Bedrock {
    /// The region's address unless another is given, with no `/` at its end.
    pub endpoint: String,
    /// The region to sign for.
    pub region: String,
    /// An id or an ARN.
    pub guardrail_identifier: String,
    /// A number or `DRAFT`.
    pub guardrail_version: String,
    /// The access key id.
    pub access_key_id_secret: SecretName,
    /// The secret access key.
    pub secret_access_key_secret: SecretName,
    /// The token of temporary credentials.
    pub session_token_secret: Option<SecretName>,
}

/// A Google Cloud Model Armor template.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelArmor {
    /// The location's address unless another is given, with no `/` at its end.
    pub endpoint: String,
    /// `projects/P/locations/L/templates/T`.
    pub template: String,
    /// The service account key, or `None` for workload identity.
    pub credentials_secret: Option<SecretName>,
}

/// A Llama Guard model behind a chat completions route.
#[derive(Debug, Clone, PartialEq)]
pub struct LlamaGuard {
    /// The chat completions route.
    pub url: String,
    /// The model's name.
    pub model: String,
    /// A bearer token.
    pub auth_secret: Option<SecretName>,
    /// The codes that count, such as `S1`, or empty for all.
    pub categories: Vec<String>,
}

/// A Presidio Analyzer.
#[derive(Debug, Clone, PartialEq)]
pub struct Presidio {
    /// The `analyze` route.
    pub url: String,
    /// A bearer token.
    pub auth_secret: Option<SecretName>,
    /// The language of the text.
    pub language: String,
    /// The entity types that count, or empty for all. The engine applies it too.
    pub entities: Vec<String>,
    /// The lowest score that counts. The engine applies it too.
    pub min_score: f64,
}

named_enum! {
    /// A harm category of Azure AI Content Safety.
    pub enum HarmCategory {
        /// Hate and unfairness.
        Hate = "Hate",
        /// Sexual content.
        Sexual = "Sexual",
        /// Violence.
        Violence = "Violence",
        /// Self-harm.
        SelfHarm = "SelfHarm",
    }
}

named_enum! {
    /// The scale on which Azure reports a severity.
    #[derive(Default)]
    pub enum SeverityLevels {
        /// 0, 2, 4 or 6.
        #[default]
        Four = "FourSeverityLevels",
        /// 0 to 7.
        Eight = "EightSeverityLevels",
    }
}

impl SeverityLevels {
    /// The highest severity, which has score 1.
    pub const fn top(self) -> u8 {
        match self {
            Self::Four => 6,
            Self::Eight => 7,
        }
    }
}

named_enum! {
    /// How to sign in to Google Cloud.
    pub enum AuthMode {
        /// With the key in `credentials_secret`. This is the default.
        Key = "key",
        /// As the workload that the gateway runs in.
        WorkloadIdentity = "workload_identity",
    }
}

impl Classifier {
    /// The most UTF-16 code units that one call may hold.
    pub(super) fn unit_size(&self) -> usize {
        match self {
            Self::Http(_) => usize::MAX,
            Self::Azure(_) => 10_000,
            Self::Bedrock(_) => 25_000,
            Self::ModelArmor(_) => 32_000,
            Self::LlamaGuard(_) => 16_000,
            Self::Presidio(_) => 100_000,
        }
    }

    /// Whether the settings let this finding count.
    pub(super) fn counts(&self, label: &str, score: f64) -> bool {
        let (listed, min_score) = match self {
            Self::Http(http) => (&http.labels, http.min_score),
            Self::Presidio(presidio) => (&presidio.entities, presidio.min_score),
            _ => return true,
        };
        let is_listed = listed.iter().any(|item| item.eq_ignore_ascii_case(label));
        score >= min_score && (is_listed || listed.is_empty())
    }
}
