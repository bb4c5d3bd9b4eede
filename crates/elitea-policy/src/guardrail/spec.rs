//! The `guardrails` section of a policy file, as it is written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::classifier::{AuthMode, HarmCategory, SeverityLevels};
use crate::named::named_enum;
use crate::scope::Scope;

/// One guardrail: the calls that it selects, and the detectors that read their text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntrySpec {
    /// A name that no other entry has. Refusals and verdicts quote it. Required in a policy.
    #[serde(default)]
    pub name: String,
    /// The calls that it applies to. The default is every call.
    #[serde(default)]
    pub scope: Scope,
    /// What it checks.
    pub guardrail: Settings,
}

/// What an entry checks, and what happens when it cannot.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Whether it reads requests or answers.
    pub stage: Stage,
    /// From 1 to 16 detectors, which run in this order.
    #[schemars(length(min = 1, max = 16))]
    pub detectors: Vec<DetectorSpec>,
    /// The time that all classifier calls of one check share: 50 to 30000.
    #[serde(default = "default_timeout_ms")]
    #[schemars(range(min = 50, max = 30_000))]
    pub timeout_ms: u32,
    /// What a failed detector does. The default is `closed`, or `open` if all detectors flag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fail_mode: Option<FailMode>,
    /// Whether an input entry reads embedding requests too.
    #[serde(default)]
    pub apply_to_embeddings: bool,
    /// How much of a stream is held for a classifier: 64 to 8192. Built-in detectors need none.
    #[serde(default = "default_window_bytes")]
    #[schemars(range(min = 64, max = 8192))]
    pub stream_window_bytes: u32,
}

const fn default_timeout_ms() -> u32 {
    2000
}

const fn default_window_bytes() -> u32 {
    256
}

impl Settings {
    /// The fail mode that is written, or else its default.
    pub fn effective_fail_mode(&self) -> FailMode {
        let only_flags = self.detectors.iter().all(|d| d.action == Action::Flag);
        match self.fail_mode {
            Some(written) => written,
            None if only_flags => FailMode::Open,
            None => FailMode::Closed,
        }
    }
}

/// Declares the settings that only some detector types have, each with those types.
macro_rules! detector_spec {
    ($($(#[doc = $doc:literal])+ $key:ident: $value:ty => $($owner:ident)|+,)+) => {
        /// One detector. Each setting after `slot` belongs to the types that it names.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct DetectorSpec {
            /// A name that no other detector of the entry has. The default is the type.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub name: Option<String>,
            /// What does the finding.
            #[serde(rename = "type")]
            pub kind: DetectorType,
            /// What a finding does.
            pub action: Action,
            /// What it reads of a request.
            #[serde(default)]
            pub content: Content,
            /// The role that it fills.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub slot: Option<Slot>,
            $(
                $(#[doc = $doc])+
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $key: Option<$value>,
            )+
        }

        impl DetectorSpec {
            /// The first setting that is given although this type does not have it.
            pub(super) fn foreign_key(&self) -> Option<&'static str> {
                $(if self.$key.is_some() && !matches!(self.kind, $(DetectorType::$owner)|+) {
                    return Some(stringify!($key));
                })+
                None
            }
        }
    };
}

detector_spec! {
    /// `regex`: at most 64 RE2 patterns.
    patterns: Vec<String> => Regex,
    /// `regex`: at most 1000 words or phrases, found in any case and on word boundaries.
    terms: Vec<String> => Regex,
    /// `regex`: the label of its findings. The default is `custom`.
    label: String => Regex,
    /// `secrets`: the rules to use. The default is all of them.
    rules: Vec<SecretRule> => Secrets,
    /// `http`, `llama_guard`, `presidio`: where to send the text.
    url: String => Http | LlamaGuard | Presidio,
    /// `http`: the header that carries `auth_secret`. The default is `Authorization`.
    auth_header: String => Http,
    /// `http`, `llama_guard`, `presidio`: the credential, as `{{secret.NAME}}`.
    auth_secret: String => Http | LlamaGuard | Presidio,
    /// `http`: count only findings with one of these labels.
    labels: Vec<String> => Http,
    /// `http`, `presidio`: ignore findings below this score, from 0 to 1.
    min_score: f64 => Http | Presidio,
    /// The cloud types: the service's `https` address.
    endpoint: String => AzureContentSafety | BedrockGuardrails | ModelArmor,
    /// `azure_content_safety`: the key, as `{{secret.NAME}}`.
    api_key_secret: String => AzureContentSafety,
    /// `azure_content_safety`: the scale of severities.
    output_type: SeverityLevels => AzureContentSafety,
    /// `azure_content_safety`: the lowest severity that counts, by category.
    /// `llama_guard`: the codes that count, such as `S1`.
    categories: Categories => AzureContentSafety | LlamaGuard,
    /// `azure_content_safety`: at most 10 blocklists.
    blocklists: Vec<String> => AzureContentSafety,
    /// `azure_content_safety`: whether to ask Prompt Shields.
    prompt_shields: bool => AzureContentSafety,
    /// `bedrock_guardrails`: the AWS region.
    region: String => BedrockGuardrails,
    /// `bedrock_guardrails`: the guardrail's id or ARN.
    guardrail_identifier: String => BedrockGuardrails,
    /// `bedrock_guardrails`: a version number, or `DRAFT`.
    guardrail_version: String => BedrockGuardrails,
    /// `bedrock_guardrails`: the access key id, as `{{secret.NAME}}`.
    access_key_id_secret: String => BedrockGuardrails,
    /// `bedrock_guardrails`: the secret access key, as `{{secret.NAME}}`.
    secret_access_key_secret: String => BedrockGuardrails,
    /// `bedrock_guardrails`: the session token, as `{{secret.NAME}}`.
    session_token_secret: String => BedrockGuardrails,
    /// `model_armor`: `projects/P/locations/L/templates/T`.
    template: String => ModelArmor,
    /// `model_armor`: how to sign in.
    auth_mode: AuthMode => ModelArmor,
    /// `model_armor`: the service account key, as `{{secret.NAME}}`.
    credentials_secret: String => ModelArmor,
    /// `llama_guard`: the model's name on its server.
    model: String => LlamaGuard,
    /// `presidio`: the language of the text. The default is `en`.
    language: String => Presidio,
    /// `presidio`: at most 64 entity types, such as `EMAIL_ADDRESS`. The default is all.
    entities: Vec<String> => Presidio,
}

impl DetectorSpec {
    /// The name that is written, or else the type.
    pub fn effective_name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.kind.as_str())
    }
}

/// The categories of a classifier that count.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Categories {
    /// For `azure_content_safety`.
    Severities(BTreeMap<HarmCategory, u8>),
    /// For `llama_guard`.
    Codes(Vec<String>),
}

// The derived reader of an untagged enum would lose the place and name of a mistyped category.
impl<'de> Deserialize<'de> for Categories {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Categories;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a list of codes, or a mapping of categories to severities")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, codes: A) -> Result<Categories, A::Error> {
                Deserialize::deserialize(SeqAccessDeserializer::new(codes)).map(Categories::Codes)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Categories, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map))
                    .map(Categories::Severities)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

named_enum! {
    /// Which side of a model call is read.
    pub enum Stage {
        /// The request, before the provider sees it.
        Input = "input",
        /// The answer, streamed or not.
        Output = "output",
    }
}

named_enum! {
    /// What a finding does.
    pub enum Action {
        /// Changes nothing, and is recorded in the verdict.
        Flag = "flag",
        /// Replaces what was found with `[REDACTED:<label>]`.
        Mask = "mask",
        /// Refuses the request or the answer.
        Block = "block",
    }
}

named_enum! {
    /// What happens when a detector fails or runs out of time.
    pub enum FailMode {
        /// The text goes on, and the verdict records the failure.
        Open = "open",
        /// The text is refused.
        Closed = "closed",
    }
}

named_enum! {
    /// What a detector reads of a request.
    #[derive(Default)]
    pub enum Content {
        /// All of its text.
        #[default]
        All = "all",
        /// Only the tool results.
        ToolResults = "tool_results",
    }
}

named_enum! {
    /// A role that a detector can fill.
    pub enum Slot {
        /// It looks for instructions hidden in tool results.
        PromptInjection = "prompt_injection",
    }
}

named_enum! {
    /// What does the finding.
    pub enum DetectorType {
        /// Your patterns and terms.
        Regex = "regex",
        /// The built-in secret rules.
        Secrets = "secrets",
        /// A classifier that you run.
        Http = "http",
        /// Azure AI Content Safety.
        AzureContentSafety = "azure_content_safety",
        /// An AWS Bedrock guardrail.
        BedrockGuardrails = "bedrock_guardrails",
        /// A Google Cloud Model Armor template.
        ModelArmor = "model_armor",
        /// A Llama Guard model that you host.
        LlamaGuard = "llama_guard",
        /// A Presidio Analyzer that you host.
        Presidio = "presidio",
    }
}

named_enum! {
    /// A kind of secret. Its name is the label of its findings.
    pub enum SecretRule {
        /// `AKIA…` and its relatives.
        AwsAccessKeyId = "aws-access-key-id",
        /// The value of `aws_secret_access_key`.
        AwsSecretAccessKey = "aws-secret-access-key",
        /// A whole PEM block.
        PrivateKey = "private-key",
        /// `ghp_…` and its relatives.
        GithubToken = "github-token",
        /// `github_pat_…`.
        GithubFineGrainedToken = "github-fine-grained-token",
        /// `glpat-…` and its relatives.
        GitlabToken = "gitlab-token",
        /// `xoxb-…` and its relatives.
        SlackToken = "slack-token",
        /// The URL of an incoming webhook or a workflow.
        SlackWebhook = "slack-webhook",
        /// A JSON Web Token.
        Jwt = "jwt",
        /// `sk-proj-…` and its relatives.
        OpenaiApiKey = "openai-api-key",
        /// `sk-ant-…`.
        AnthropicApiKey = "anthropic-api-key",
        /// `AIza…`.
        GoogleApiKey = "google-api-key",
        /// `sk_live_…` and its relatives.
        StripeApiKey = "stripe-api-key",
        /// The password in a URL.
        ConnectionStringPassword = "connection-string-password",
        /// The value of `password`, `passwd` or `pwd`.
        PasswordAssignment = "password-assignment",
    }
}
