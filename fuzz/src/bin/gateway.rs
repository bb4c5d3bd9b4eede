//! The first line is a route. The rest is what a provider on loopback answers, as JSON or as
//! server-sent events, and JSON is also sent as a request. A masked word reaches neither side, not
//! even in pieces, and JSON stays JSON.
#![no_main]

use std::convert::Infallible;
use std::sync::{Arc, LazyLock, Mutex};

use elitea_policy::Policy;
use elitea_policy_gateway::{Config, Gateway, ProviderConfig, Standalone};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

const WORD: &str = "zebra";
const POLICY: &str = "
version: 1
guardrails:
  - {name: in, guardrail: {stage: input, detectors: &d [{type: regex, action: mask, patterns: [zebra]}]}}
  - {name: out, guardrail: {stage: output, detectors: *d}}
";
const ROUTES: [&str; 4] = ["chat/completions", "completions", "responses", "messages"];
/// Where the SDKs read text in a request, an answer or an event.
const TEXTS: [&str; 8] = [
    "/messages/0/content",
    "/choices/0/message/content",
    "/choices/0/delta/content",
    "/choices/0/text",
    "/content/0/text",
    "/output/0/content/0/text",
    "/delta/text",
    "/delta",
];
const CHUNK_BYTES: usize = 37;

static ANSWER: Mutex<Bytes> = Mutex::new(Bytes::new());
static GATEWAY: LazyLock<(Runtime, Gateway)> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let gateway = runtime.block_on(start());
    (runtime, gateway)
});

async fn start() -> Gateway {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            // Connections that lingered would use up the machine's ports within seconds.
            socket.set_zero_linger().unwrap();
            socket.set_nodelay(true).unwrap();
            let connection =
                http1::Builder::new().serve_connection(TokioIo::new(socket), service_fn(provide));
            tokio::spawn(connection);
        }
    });
    let providers = vec![ProviderConfig::upstream(
        format!("http://{address}/v1"),
        None,
    )];
    let host = Standalone::new(Policy::from_yaml(POLICY).unwrap(), &[], address).unwrap();
    Gateway::new(
        &Config {
            providers,
            ..Config::default()
        },
        Arc::new(host),
        None,
    )
    .await
    .unwrap()
}

async fn provide(
    request: Request<Incoming>,
) -> hyper::Result<Response<impl hyper::body::Body<Data = Bytes, Error = Infallible>>> {
    let received = request.into_body().collect().await?.to_bytes();
    assert_clean([str::from_utf8(&received).unwrap()]);
    let answer = ANSWER.lock().unwrap().clone();
    let content_type = if answer.starts_with(b"{") {
        "application/json"
    } else {
        "text/event-stream"
    };
    let chunks: Vec<_> = answer
        .chunks(CHUNK_BYTES)
        .map(|chunk| Ok(Frame::data(answer.slice_ref(chunk))))
        .collect();
    let body = StreamBody::new(futures_util::stream::iter(chunks));
    Ok(Response::builder()
        .header("content-type", content_type)
        .body(body)
        .unwrap())
}

async fn call(gateway: &Gateway, route: &str, body: Bytes) {
    let request =
        Request::post(format!("/llm/v1/{route}")).header("content-type", "application/json");
    let response = gateway.handle(request.body(Full::new(body)).unwrap()).await;
    let is_stream = response.headers()["content-type"] == "text/event-stream";
    let body = response.into_body().collect().await.unwrap().to_bytes();
    let body = String::from_utf8_lossy(&body);
    if !is_stream {
        return assert_clean([&*body]);
    }
    let lines = body.replace("\r\n", "\n").replace('\r', "\n");
    let data = |event: &str| {
        Vec::from_iter(event.lines().filter_map(|line| line.strip_prefix("data:"))).join("\n")
    };
    let events: Vec<String> = lines.split("\n\n").map(data).collect();
    assert_clean(
        events
            .iter()
            .map(|data| data.trim())
            .filter(|data| !data.is_empty()),
    );
}

/// Joins the texts of neighbouring documents that differ in nothing else, as a client would.
fn assert_clean<'a>(documents: impl IntoIterator<Item = &'a str>) {
    let (mut joined, mut shape) = (String::new(), Value::Null);
    for json in documents.into_iter().take_while(|&data| data != "[DONE]") {
        serde_json::from_str::<&RawValue>(json).unwrap_or_else(|_| panic!("not JSON: {json:?}"));
        let mut document: Value = serde_json::from_str(json).unwrap_or_default();
        let mut texts = Vec::new();
        for place in TEXTS {
            if let Some(Value::String(text)) = document.pointer_mut(place) {
                texts.push(std::mem::take(text));
            }
        }
        if document != shape {
            joined.clear();
        }
        joined += &texts.join(" ");
        assert!(!joined.contains(WORD), "{json}");
        shape = document;
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let split = |route: &'static str| {
        Some((
            route,
            input.strip_prefix(route.as_bytes())?.strip_prefix(b"\n")?,
        ))
    };
    let Some((route, body)) = ROUTES.into_iter().find_map(split) else {
        return;
    };
    let body = Bytes::copy_from_slice(body);
    *ANSWER.lock().unwrap() = body.clone();
    let (runtime, gateway) = &*GATEWAY;
    runtime.block_on(async {
        let is_json = body.starts_with(b"{");
        let plain = format!(r#"{{"model":"m","stream":{}}}"#, !is_json);
        call(gateway, route, plain.into()).await;
        if is_json {
            call(gateway, route, body).await;
        }
    });
});
