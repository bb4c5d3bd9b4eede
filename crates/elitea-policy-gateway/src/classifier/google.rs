//! Google access tokens, from a service account key or from the workload's metadata server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use elitea_policy::Timestamp;
use elitea_policy::guardrail::classifier::SecretName;
use http_body_util::Full;
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use hyper::{Request, Uri};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Failure, Question, parse_url};
use crate::ConfigError;
use crate::client::{Origin, Trust};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const GRANT_TYPE: &str = "urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer";
const METADATA_PATH: &str = "/computeMetadata/v1/instance/service-accounts/default/token";
const ASSERTION_SECONDS: i64 = 3600;
const RENEWAL_MARGIN_SECONDS: u32 = 60;
const BAD_KEY: Failure = Failure::Setup("`credentials_secret` is not a service account key");

/// It has no `Debug`, so that no token can be printed.
pub(super) struct Tokens {
    metadata_server: Option<Arc<Origin>>,
    /// By the digest of the key. The lock is held during a renewal, so that one call makes it.
    valid: tokio::sync::Mutex<HashMap<[u8; 32], (String, Instant)>>,
}

#[derive(Deserialize)]
struct ServiceAccount {
    client_email: String,
    private_key: String,
    private_key_id: Option<String>,
    token_uri: String,
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
    expires_in: u32,
}

impl Tokens {
    pub(super) fn new(metadata_url: Option<&str>) -> Result<Self, ConfigError> {
        let origin = metadata_url.map(|url| Origin::new(&parse_url(url)?, Trust::CredentialSource));
        let origin = origin
            .transpose()
            .map_err(|cause| ConfigError(format!("`google_metadata_url`: {cause}")))?;
        Ok(Self {
            metadata_server: origin.map(Arc::new),
            valid: Default::default(),
        })
    }

    pub(super) async fn get(
        &self,
        question: &Question<'_>,
        key: Option<&SecretName>,
    ) -> Result<String, Failure> {
        let key = match key {
            Some(name) => Some(question.secret(name).await?),
            None => None,
        };
        let digest = Sha256::digest(key.as_deref().unwrap_or_default()).into();
        let mut valid = self.valid.lock().await;
        valid.retain(|_, (_, until)| Instant::now() < *until);
        if let Some((token, _)) = valid.get(&digest) {
            return Ok(token.clone());
        }
        let grant = match key {
            Some(key) => exchange(question, &key).await?,
            None => self.ask_metadata_server(question).await?,
        };
        let lifetime = Duration::from_secs(
            grant
                .expires_in
                .saturating_sub(RENEWAL_MARGIN_SECONDS)
                .into(),
        );
        valid.insert(
            digest,
            (grant.access_token.clone(), Instant::now() + lifetime),
        );
        Ok(grant.access_token)
    }

    /// Drops a token that was refused, so that the next call does not wait out its hour.
    pub(super) async fn forget(&self, refused: &str) {
        let mut valid = self.valid.lock().await;
        valid.retain(|_, (token, _)| token != refused);
    }

    async fn ask_metadata_server(&self, question: &Question<'_>) -> Result<Grant, Failure> {
        let missing = Failure::Setup(
            "`workload_identity` needs `gateway.google_metadata_url` in the server configuration",
        );
        let server = self.metadata_server.as_ref().ok_or(missing)?;
        let mut request = Request::new(Full::default());
        *request.uri_mut() = Uri::from_static(METADATA_PATH);
        request
            .headers_mut()
            .insert("metadata-flavor", HeaderValue::from_static("Google"));
        question.fetch(server, request).await
    }
}

async fn exchange(question: &Question<'_>, key: &str) -> Result<Grant, Failure> {
    let account: ServiceAccount = serde_json::from_str(key).or(Err(BAD_KEY))?;
    let assertion = account
        .assertion(Timestamp::now().as_second())
        .ok_or(BAD_KEY)?;
    let form = HeaderValue::from_static("application/x-www-form-urlencoded");
    let body = format!("grant_type={GRANT_TYPE}&assertion={assertion}");
    question
        .post_text(
            &parse_url(&account.token_uri)?,
            HeaderMap::from_iter([(CONTENT_TYPE, form)]),
            body,
        )
        .await
}

impl ServiceAccount {
    /// A signed JWT that asks for a token.
    fn assertion(&self, now: i64) -> Option<String> {
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": self.private_key_id});
        let claims = json!({
            "iss": self.client_email,
            "scope": SCOPE,
            "aud": self.token_uri,
            "iat": now,
            "exp": now + ASSERTION_SECONDS,
        });
        let signed = [header, claims]
            .map(|part: Value| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let key = PrivatePkcs8KeyDer::from_pem_slice(self.private_key.as_bytes()).ok()?;
        let key = RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok()?;
        let mut signature = vec![0; key.public().modulus_len()];
        key.sign(
            &RSA_PKCS1_SHA256,
            &SystemRandom::new(),
            signed.as_bytes(),
            &mut signature,
        )
        .ok()?;
        Some(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
