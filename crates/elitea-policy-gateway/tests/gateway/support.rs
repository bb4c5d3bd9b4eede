//! A gateway in front of a loopback provider that streams back the bytes that it is given.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use elitea_policy::Policy;
use elitea_policy_gateway::{CallRecord, Config, Denial, Gateway, Host, Identity, ProviderConfig};
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

pub(crate) struct Scene {
    pub(crate) gateway: Gateway,
    pub(crate) host: Arc<FixedHost>,
    answer: Arc<Mutex<Bytes>>,
}

pub(crate) struct FixedHost {
    policy: Policy,
    identity: Identity,
    pub(crate) records: Mutex<Vec<CallRecord>>,
}

impl Scene {
    pub(crate) async fn new(policy: &str, identity: Identity) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let answer = Arc::<Mutex<Bytes>>::default();
        tokio::spawn(provide(listener, answer.clone()));
        Self {
            answer,
            ..Self::in_front_of(url, policy, identity).await
        }
    }

    /// A gateway whose provider is the test's own.
    pub(crate) async fn in_front_of(url: String, policy: &str, identity: Identity) -> Self {
        let policy = Policy::from_yaml(policy).unwrap();
        let host = Arc::new(FixedHost {
            policy,
            identity,
            records: Mutex::default(),
        });
        let config = Config {
            providers: vec![ProviderConfig::upstream(url, None)],
            ..Config::default()
        };
        let gateway = Gateway::new(&config, host.clone(), None).await.unwrap();
        Self {
            gateway,
            host,
            answer: Arc::default(),
        }
    }

    /// The status and the body that a caller of `route` gets when the provider streams `events`.
    pub(crate) async fn stream(&self, route: &str, events: String) -> (u16, String) {
        *self.answer.lock().unwrap() = events.into();
        let body = Full::<Bytes>::from(r#"{"model":"m","stream":true,"input":"hi"}"#);
        let request = Request::post(format!("/llm/v1/{route}"))
            .body(body)
            .unwrap();
        let response = self.gateway.handle(request).await;
        (response.status().as_u16(), text_of(response).await)
    }
}

pub(crate) async fn text_of(response: Response<elitea_policy_gateway::Body>) -> String {
    let bytes = response.collect().await.unwrap().to_bytes();
    String::from_utf8(bytes.into()).unwrap()
}

async fn provide(listener: TcpListener, answer: Arc<Mutex<Bytes>>) {
    while let Ok((socket, _)) = listener.accept().await {
        let answer = answer.clone();
        let service = service_fn(move |_| {
            let body = Full::new(answer.lock().unwrap().clone());
            std::future::ready(Ok::<_, Infallible>(Response::new(body)))
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

impl Host for FixedHost {
    fn policy(&self) -> Policy {
        self.policy.clone()
    }

    fn identify<'a>(&'a self, _: Option<&'a str>) -> BoxFuture<'a, Result<Identity, Denial>> {
        Box::pin(async { Ok(self.identity.clone()) })
    }

    fn record(&self, record: CallRecord) -> Option<BoxFuture<'static, ()>> {
        self.records.lock().unwrap().push(record);
        None
    }
}
