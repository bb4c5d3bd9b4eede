//! AWS Signature Version 4, for one kind of request: a JSON POST to Bedrock with no query.

use elitea_policy::Timestamp;
use hyper::Uri;
use hyper::header::{AUTHORIZATION, HeaderMap};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::hmac;
use sha2::{Digest, Sha256};

use crate::secrets::{SecretError, sensitive};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) struct Credentials {
    pub(super) access_key_id: String,
    pub(super) secret_access_key: String,
    pub(super) session_token: Option<String>,
}

/// One segment of a path.
pub(super) fn encode(segment: &str) -> String {
    utf8_percent_encode(segment, RESERVED).to_string()
}

impl Credentials {
    /// The headers of the signed request.
    pub(super) fn sign(
        &self,
        region: &str,
        url: &Uri,
        body: &str,
        now: Timestamp,
    ) -> Result<HeaderMap, SecretError> {
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let scope = format!("{}/{region}/bedrock/aws4_request", now.strftime("%Y%m%d"));
        let host = url.authority().map_or("", |authority| authority.as_str());
        let mut signed = vec![
            ("content-type", "application/json"),
            ("host", host),
            ("x-amz-date", &time),
        ];
        signed.extend(
            self.session_token
                .as_deref()
                .map(|token| ("x-amz-security-token", token)),
        );
        let names = signed
            .iter()
            .map(|(name, _)| *name)
            .collect::<Vec<_>>()
            .join(";");
        let lines: String = signed
            .iter()
            .flat_map(|(name, value)| [name, ":", value, "\n"])
            .collect();
        // The path is encoded already, and the canonical form encodes it once more.
        let path = url
            .path()
            .split('/')
            .map(encode)
            .collect::<Vec<_>>()
            .join("/");
        let canonical = format!(
            "POST\n{path}\n\n{lines}\n{names}\n{}",
            hex::encode(Sha256::digest(body))
        );
        let to_sign = format!(
            "{ALGORITHM}\n{time}\n{scope}\n{}",
            hex::encode(Sha256::digest(canonical))
        );
        let first_key = format!("AWS4{}", self.secret_access_key).into_bytes();
        let signature = scope
            .split('/')
            .chain([&*to_sign])
            .fold(first_key, |key, part| {
                hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes())
                    .as_ref()
                    .to_vec()
            });
        let authorization = format!(
            "{ALGORITHM} Credential={}/{scope}, SignedHeaders={names}, Signature={}",
            self.access_key_id,
            hex::encode(signature),
        );
        let mut headers = HeaderMap::new();
        for (name, value) in signed {
            headers.insert(name, sensitive(value)?);
        }
        headers.insert(AUTHORIZATION, sensitive(&authorization)?);
        Ok(headers)
    }
}
