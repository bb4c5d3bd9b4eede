//! A client of the control API.

use std::sync::LazyLock;

use serde_json::Value;

/// The path of a project's route: `in_project(7, "runs", "/RUN/lease")`.
pub fn in_project(project_id: u32, name: &str, rest: &str) -> String {
    format!("/api/v2/elitea_core/{name}/prompt_lib/{project_id}{rest}")
}

/// A plain client for loopback, which follows no redirect.
pub fn http() -> reqwest::Client {
    // Loopback needs no roots, and loading the system's takes long.
    static TLS: LazyLock<rustls::ClientConfig> = LazyLock::new(|| {
        let roots = rustls::RootCertStore::empty();
        #[expect(deprecated, reason = "no connection of a test uses TLS")]
        rustls::ClientConfig::builder()
            .with_root_certificates(roots)
            .with_no_client_auth()
    });
    let http = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_backend_preconfigured(TLS.clone());
    http.build().expect("an HTTP client")
}

/// The holder of one token, calling one server.
#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    base: String,
    token: String,
}

/// An answer. A body that is not JSON is a string.
#[derive(Debug, Clone)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The body.
    pub body: Value,
}

impl Reply {
    /// The body of an answer that must have this status.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    /// The body of a refusal that must have this status and code.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!(self.body.get("code"), Some(&code.into()), "{}", self.body);
        self.is(status)
    }
}

impl Client {
    /// A client of the server at `base`, such as `http://127.0.0.1:8080`.
    pub fn new(base: &str, token: &str) -> Self {
        Self {
            http: http(),
            base: base.to_owned(),
            token: token.to_owned(),
        }
    }

    /// The same caller at another server.
    #[must_use]
    pub fn at(&self, base: &str) -> Self {
        Self::new(base, &self.token)
    }

    /// Sends a request. A server that cannot be reached gives the status 0.
    pub async fn send(&self, method: &str, path: &str, body: String) -> Reply {
        let method = method.parse().expect("an HTTP method");
        let request = self.http.request(method, format!("{}{path}", self.base));
        let exchange = async {
            let answer = request.bearer_auth(&self.token).body(body).send().await?;
            Ok::<_, reqwest::Error>((answer.status().as_u16(), answer.text().await?))
        };
        let (status, text) = exchange
            .await
            .unwrap_or_else(|error| (0, error.to_string()));
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Reply { status, body }
    }

    /// Sends a `GET`.
    pub async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, String::new()).await
    }

    /// Sends a `POST`.
    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body.to_string()).await
    }

    /// Sends a `PUT`.
    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, body.to_string()).await
    }
}
