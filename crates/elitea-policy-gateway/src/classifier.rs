//! Calls to the six detectors that are services. The engine plans them and merges the answers.
//!
//! An answer without a verdict is a failure. No body is ever logged: several repeat the text.

mod azure;
mod bedrock;
mod google;
mod http;
mod llama_guard;
mod model_armor;
mod presidio;
mod sigv4;

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use elitea_policy::egress::Allowlist;
use elitea_policy::guardrail::classifier::SecretName;
use elitea_policy::guardrail::{Answer, Batch, Call, Classifier, Finding, Span, Stage};
use futures_util::future::join_all;
use http_body_util::Full;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use hyper::{Method, Request, StatusCode, Uri};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, timeout_at};

use crate::body::ReadError;
use crate::client::{ClientError, Origin, Origins};
use crate::gateway::State;
use crate::secrets::{SecretError, bearer};
use crate::{Config, ConfigError};

const CALLS_AT_ONCE: usize = 4;
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_LABEL_CHARACTERS: usize = 64;

pub(crate) struct Classifiers {
    origins: Origins,
    google: google::Tokens,
}

/// One call to a classifier.
struct Question<'a> {
    state: &'a State,
    allowlist: &'a Allowlist,
    detector: &'a str,
    stage: Stage,
    text: &'a str,
    is_tool_result: bool,
    deadline: Instant,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("it answered with status {0}")]
    Status(StatusCode),
    #[error("its answer holds no verdict")]
    NoVerdict,
    #[error("it did not answer within `timeout_ms`")]
    Timeout(#[from] Elapsed),
    #[error("{0}")]
    Setup(&'static str),
}

impl Classifiers {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        Ok(Self {
            origins: Origins::default(),
            google: google::Tokens::new(config.google_metadata_url.as_deref())?,
        })
    }
}

/// One answer for each call of the batch, in order.
pub(crate) async fn ask(state: &State, allowlist: &Allowlist, batch: &Batch) -> Vec<Answer> {
    let deadline = Instant::now() + batch.timeout;
    let turns = &Semaphore::new(CALLS_AT_ONCE);
    let answer = async |call: &Call| {
        let question = Question {
            state,
            allowlist,
            detector: batch.detector(),
            stage: batch.stage(),
            text: &call.text,
            is_tool_result: call.tool_results,
            deadline,
        };
        let in_turn = async {
            let _turn = timeout_at(deadline, turns.acquire()).await?;
            question.put_to(batch.classifier()).await
        };
        let answer = in_turn.await.inspect_err(|cause| question.report(cause));
        let Ok(answer) = answer else {
            return Answer::Failed;
        };
        if let Some(fault) = batch.fault(call, &answer) {
            question.report(&fault);
        }
        answer
    };
    let mut answers = Vec::new();
    for call in &batch.calls {
        answers.push(answer(call));
    }
    join_all(answers).await
}

impl Question<'_> {
    async fn put_to(&self, classifier: &Classifier) -> Result<Answer, Failure> {
        match classifier {
            Classifier::Http(it) => self.in_time(http::ask(self, it)).await,
            Classifier::Azure(it) => azure::ask(self, it).await,
            Classifier::Bedrock(it) => self.in_time(bedrock::ask(self, it)).await,
            Classifier::ModelArmor(it) => self.in_time(model_armor::ask(self, it)).await,
            Classifier::LlamaGuard(it) => self.in_time(llama_guard::ask(self, it)).await,
            Classifier::Presidio(it) => self.in_time(presidio::ask(self, it)).await,
        }
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        timeout_at(self.deadline, work).await?
    }

    fn report(&self, cause: &impl Display) {
        tracing::warn!(detector = self.detector, %cause, "a classifier failed");
    }

    async fn secret(&self, name: &SecretName) -> Result<String, SecretError> {
        self.state.secrets.read(name.as_str()).await
    }

    async fn bearer_headers(&self, secret: Option<&SecretName>) -> Result<HeaderMap, SecretError> {
        let mut headers = HeaderMap::new();
        if let Some(name) = secret {
            headers.insert(AUTHORIZATION, bearer(&self.secret(name).await?)?);
        }
        Ok(headers)
    }

    async fn post<T: DeserializeOwned>(
        &self,
        url: &str,
        headers: HeaderMap,
        body: &Value,
    ) -> Result<T, Failure> {
        self.post_text(&parse_url(url)?, headers, body.to_string())
            .await
    }

    async fn post_text<T: DeserializeOwned>(
        &self,
        url: &Uri,
        mut headers: HeaderMap,
        body: String,
    ) -> Result<T, Failure> {
        headers
            .entry(CONTENT_TYPE)
            .or_insert(HeaderValue::from_static("application/json"));
        let mut request = Request::new(Full::from(body));
        *request.method_mut() = Method::POST;
        *request.headers_mut() = headers;
        *request.uri_mut() = url
            .path_and_query()
            .cloned()
            .map(Uri::from)
            .unwrap_or_default();
        self.fetch(&self.state.classifiers.origins.of(url)?, request)
            .await
    }

    async fn fetch<T: DeserializeOwned>(
        &self,
        origin: &Arc<Origin>,
        request: Request<Full<Bytes>>,
    ) -> Result<T, Failure> {
        let response = origin.send(self.allowlist, request).await?;
        if response.status() != StatusCode::OK {
            return Err(Failure::Status(response.status()));
        }
        let body = response
            .into_body()
            .bytes(MAX_ANSWER_BYTES, &self.state.room);
        serde_json::from_slice(&body.await?).or(Err(Failure::NoVerdict))
    }
}

fn parse_url(url: &str) -> Result<Uri, ClientError> {
    url.parse().or(Err(ClientError::BadUrl))
}

/// A finding under a name that a vendor or its customer chose, spelled as a label.
fn finding(name: &str, score: f64, span: Option<Span>) -> Finding {
    let spell = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '.' | ':' | '-' => c.to_ascii_lowercase(),
        _ => '_',
    };
    let label = name.chars().map(spell).take(MAX_LABEL_CHARACTERS).collect();
    Finding { label, score, span }
}

/// The score of a confidence level of Bedrock or Model Armor.
fn score_of(confidence: Option<&str>) -> f64 {
    match confidence {
        Some("LOW" | "LOW_AND_ABOVE") => 0.33,
        Some("MEDIUM" | "MEDIUM_AND_ABOVE") => 0.66,
        _ => 1.0,
    }
}

/// A finding at each place where `matched` stands in `text`, or one for all of the text.
fn findings_at(text: &str, matched: Option<&str>, name: &str) -> Vec<Finding> {
    let places = matched.into_iter().filter(|matched| !matched.is_empty());
    let places = places.flat_map(|matched| text.match_indices(matched));
    let spans = places.map(|(start, matched)| Span::Bytes(start..start + matched.len()));
    let mut findings: Vec<_> = spans.map(|span| finding(name, 1.0, Some(span))).collect();
    if findings.is_empty() {
        findings.push(finding(name, 1.0, None));
    }
    findings
}

/// The items of a list that may be absent.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn without_nulls(mut request: Value) -> Value {
    if let Some(members) = request.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    request
}

/// The value at a JSON pointer, or null.
fn at<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}
