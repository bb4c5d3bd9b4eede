//! From a detector as it is written to the settings of its service.

use std::str::FromStr;

use fluent_uri::Uri;

use super::{
    AuthMode, Azure, Bedrock, Classifier, Http, LlamaGuard, ModelArmor, Presidio, SecretName,
};
use crate::SettingError;
use crate::guardrail::field::{self, Field, field};
use crate::guardrail::spec::{Categories, DetectorSpec};
use crate::setting::in_range;

impl Classifier {
    pub(in crate::guardrail) fn http(spec: &DetectorSpec) -> Result<Self, SettingError> {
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
            auth_secret: field!(spec.auth_secret).optional(|text| text.parse())?,
            labels: field!(spec.labels).list(32, field::label)?,
            min_score: min_score(spec)?,
        }))
    }

    pub(in crate::guardrail) fn azure(spec: &DetectorSpec) -> Result<Self, SettingError> {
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
            api_key_secret: field!(spec.api_key_secret).required(|text| text.parse())?,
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

    pub(in crate::guardrail) fn bedrock(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let region = field!(spec.region).required(|region| {
            field::word(
                region,
                32,
                is_region_character,
                "must be a region, such as `eu-west-1`",
            )
        })?;
        let endpoint = field!(spec.endpoint).optional(|url| cloud_endpoint(url))?;
        let secret = |field: Field<'_, String>| field.required(|text| text.parse());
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
                .optional(|text| text.parse())?,
        }))
    }

    pub(in crate::guardrail) fn model_armor(spec: &DetectorSpec) -> Result<Self, SettingError> {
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
                _ => Some(credentials.required(|text| text.parse())?),
            },
        }))
    }

    pub(in crate::guardrail) fn llama_guard(spec: &DetectorSpec) -> Result<Self, SettingError> {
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
            auth_secret: field!(spec.auth_secret).optional(|text| text.parse())?,
            categories: Field("categories", codes).list(64, |code| match code.as_bytes() {
                [b'S', b'1'..=b'9'] | [b'S', b'1'..=b'9', b'0'..=b'9'] => Ok(code.to_owned()),
                _ => Err(SettingError::new("must be a code, such as `S1`")),
            })?,
        }))
    }

    pub(in crate::guardrail) fn presidio(spec: &DetectorSpec) -> Result<Self, SettingError> {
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
            auth_secret: field!(spec.auth_secret).optional(|text| text.parse())?,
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

impl FromStr for SecretName {
    type Err = SettingError;

    /// Reads `{{secret.NAME}}`.
    fn from_str(reference: &str) -> Result<Self, SettingError> {
        match reference.strip_circumfix("{{secret.", "}}") {
            Some(name) if is_plain_name(name) => Ok(Self(name.to_owned())),
            _ => Err(SettingError::new(
                "must be a reference in quotes, such as \"{{secret.NAME}}\", never the secret itself",
            )),
        }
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
