//! The checked settings of the six detectors that are services. The host makes their calls.

use std::collections::BTreeMap;

use fluent_uri::Uri;

use super::field::{self, Field, field};
use super::spec::{Categories, DetectorSpec};
use crate::SettingError;
use crate::named::named_enum;
use crate::setting::in_range;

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

    pub(super) fn http(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let auth_header = field!(spec.auth_header).optional(|name| {
            let advice = "must be a header name, such as `X-Api-Key`";
            field::word(
                name,
                64,
                |c| c.is_ascii_alphanumeric() || "-_".contains(c),
                advice,
            )
        })?;
        Ok(Self::Http(Http {
            url: field!(spec.url).required(|url| web_address(url))?,
            auth_header: auth_header.unwrap_or_else(|| "Authorization".to_owned()),
            auth_secret: field!(spec.auth_secret).optional(|text| secret_name(text))?,
            labels: field!(spec.labels).list(32, field::label)?,
            min_score: min_score(spec)?,
        }))
    }

    pub(super) fn azure(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let output_type = spec.output_type.unwrap_or_default();
        let categories = field!(spec.categories).optional(|categories| {
            let Categories::Severities(severities) = categories else {
                return Err(SettingError::new("must be a mapping, such as `{Hate: 2}`"));
            };
            for (category, &severity) in severities {
                in_range(category.as_str(), severity, 1..=output_type.top())?;
            }
            Ok(severities.clone())
        })?;
        let azure = Azure {
            endpoint: field!(spec.endpoint).required(|url| cloud_endpoint(url))?,
            api_key_secret: field!(spec.api_key_secret).required(|text| secret_name(text))?,
            output_type,
            categories: categories.unwrap_or_default(),
            blocklists: field!(spec.blocklists).list(10, |name| {
                let advice = "must be a blocklist name: letters, digits and `_.~-`";
                field::word(name, 64, |c| is_name_character(c) || c == '~', advice)
            })?,
            prompt_shields: spec.prompt_shields.unwrap_or_default(),
        };
        if azure.categories.is_empty() && azure.blocklists.is_empty() && !azure.prompt_shields {
            let problem = "checks nothing: give `categories`, `blocklists` or `prompt_shields`";
            return Err(SettingError::new(problem));
        }
        Ok(Self::Azure(azure))
    }

    pub(super) fn bedrock(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let region = field!(spec.region).required(|region| {
            field::word(
                region,
                32,
                is_region_character,
                "must be a region, such as `eu-west-1`",
            )
        })?;
        let endpoint = field!(spec.endpoint).optional(|url| cloud_endpoint(url))?;
        let secret = |field: Field<'_, String>| field.required(|text| secret_name(text));
        Ok(Self::Bedrock(Bedrock {
            endpoint: endpoint
                .unwrap_or_else(|| format!("https://bedrock-runtime.{region}.amazonaws.com")),
            region,
            guardrail_identifier: field!(spec.guardrail_identifier).required(|id| {
                let allowed = |c: char| c.is_ascii_alphanumeric() || "-:/".contains(c);
                field::word(id, 2048, allowed, "must be a guardrail's id or ARN")
            })?,
            guardrail_version: field!(spec.guardrail_version).required(|version| {
                let allowed = |c: char| c.is_ascii_digit() || version == "DRAFT";
                field::word(version, 8, allowed, "must be a version number or `DRAFT`")
            })?,
            access_key_id_secret: secret(field!(spec.access_key_id_secret))?,
            secret_access_key_secret: secret(field!(spec.secret_access_key_secret))?,
            session_token_secret: field!(spec.session_token_secret)
                .optional(|text| secret_name(text))?,
        }))
    }

    pub(super) fn model_armor(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let (template, location) = field!(spec.template).required(|template| {
            let is_name = |name: &str| is_plain_name(&name.replace(':', "-"));
            match template.split('/').collect::<Vec<_>>().as_slice() {
                &[
                    "projects",
                    project,
                    "locations",
                    location,
                    "templates",
                    name,
                ] if [project, location, name].into_iter().all(is_name)
                    && location.chars().all(is_region_character) =>
                {
                    Ok((template.clone(), location))
                }
                _ => Err(SettingError::new(
                    "must be `projects/P/locations/L/templates/T`",
                )),
            }
        })?;
        let credentials = field!(spec.credentials_secret);
        let endpoint = field!(spec.endpoint).optional(|url| cloud_endpoint(url))?;
        Ok(Self::ModelArmor(ModelArmor {
            endpoint: endpoint
                .unwrap_or_else(|| format!("https://modelarmor.{location}.rep.googleapis.com")),
            template,
            credentials_secret: match spec.auth_mode {
                Some(AuthMode::WorkloadIdentity) => credentials.optional(|_| {
                    Err(SettingError::new(
                        "must be left out with `workload_identity`",
                    ))
                })?,
                _ => Some(credentials.required(|text| secret_name(text))?),
            },
        }))
    }

    pub(super) fn llama_guard(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let codes = field!(spec.categories).optional(|categories| match categories {
            Categories::Codes(codes) => Ok(codes),
            Categories::Severities(_) => Err(SettingError::new("must be a list, such as `[S1]`")),
        })?;
        Ok(Self::LlamaGuard(LlamaGuard {
            url: field!(spec.url).required(|url| web_address(url))?,
            model: field!(spec.model).required(|model| {
                let allowed = |c: char| !c.is_control();
                field::word(model.trim(), 256, allowed, "must be a model's name")
            })?,
            auth_secret: field!(spec.auth_secret).optional(|text| secret_name(text))?,
            categories: Field("categories", codes).list(64, |code| match code.as_bytes() {
                [b'S', b'1'..=b'9'] | [b'S', b'1'..=b'9', b'0'..=b'9'] => Ok(code.to_owned()),
                _ => Err(SettingError::new("must be a code, such as `S1`")),
            })?,
        }))
    }

    pub(super) fn presidio(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let language = field!(spec.language).optional(|language| {
            let (code, region) = language.split_once(['-', '_']).unwrap_or((language, "-"));
            let is_code =
                matches!(code.len(), 2 | 3) && code.chars().all(|c| c.is_ascii_lowercase());
            let allowed = |_| is_code && is_plain_name(region);
            field::word(
                language,
                12,
                allowed,
                "must be a language code, such as `en`",
            )
        })?;
        Ok(Self::Presidio(Presidio {
            url: field!(spec.url).required(|url| web_address(url))?,
            auth_secret: field!(spec.auth_secret).optional(|text| secret_name(text))?,
            language: language.unwrap_or_else(|| "en".to_owned()),
            entities: field!(spec.entities).list(64, |entity| {
                let allowed = |c| matches!(c, 'A'..='Z' | '0'..='9' | '_');
                field::word(
                    entity,
                    64,
                    allowed,
                    "must be in upper case, such as `EMAIL_ADDRESS`",
                )
            })?,
            min_score: min_score(spec)?,
        }))
    }
}

fn min_score(spec: &DetectorSpec) -> Result<f64, SettingError> {
    in_range("min_score", spec.min_score.unwrap_or_default(), 0.0..=1.0)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

fn is_region_character(c: char) -> bool {
    matches!(c, 'a'..='z' | '0'..='9' | '-')
}

/// Safe as one step of a file path or a URL.
fn is_plain_name(name: &str) -> bool {
    name.len() <= 128 && name.chars().all(is_name_character) && name.chars().any(|c| c != '.')
}

fn secret_name(reference: &str) -> Result<SecretName, SettingError> {
    let name = reference.strip_prefix("{{secret.");
    match name.and_then(|rest| rest.strip_suffix("}}")) {
        Some(name) if is_plain_name(name) => Ok(SecretName(name.to_owned())),
        _ => Err(SettingError::new(
            "must be a reference in quotes, such as \"{{secret.NAME}}\", never the secret itself",
        )),
    }
}

fn web_address(url: &str) -> Result<String, SettingError> {
    let is_web = |uri: &Uri<&str>| {
        let scheme = uri.scheme().as_str();
        scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
    };
    let uri = Uri::parse(url).ok().filter(is_web);
    match uri.and_then(|uri| uri.authority()) {
        Some(authority) if authority.has_userinfo() => Err(SettingError::new(
            "must not hold a user name or a password; name a secret instead",
        )),
        Some(authority) if !authority.host().is_empty() && authority.port_to_u16().is_ok() => {
            Ok(url.to_owned())
        }
        _ => Err(SettingError::new("must be an `http` or `https` URL")),
    }
}

fn cloud_endpoint(url: &str) -> Result<String, SettingError> {
    if !url.starts_with("https://") || url.contains(['?', '#']) {
        return Err(SettingError::new(
            "must be an `https` URL with no query or fragment",
        ));
    }
    web_address(url.trim_end_matches('/'))
}
