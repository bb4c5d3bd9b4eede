//! The first line is a route. The rest is what a provider on loopback answers, as JSON or as
//! server-sent events, and JSON is also sent as a request. A masked word reaches neither side, not
//! even in pieces, nor does a key in the place of media, and JSON stays JSON.
#![no_main]

use std::collections::HashMap;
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
  - {name: in, guardrail: {stage: input, detectors: &d [{type: regex, action: mask, patterns: [zebra]}, {type: secrets, action: mask}]}}
  - {name: out, guardrail: {stage: output, detectors: *d}}
";
const ROUTES: [&str; 4] = ["chat/completions", "completions", "responses", "messages"];
/// Where the SDKs read text in a request, an answer or an event.
const TEXTS: [&str; 9] = [
    "/prompt/variables/password",
    "/messages/0/content",
    "/choices/0/message/content",
    "/choices/0/delta/content",
    "/choices/0/text",
    "/content/0/text",
    "/output/0/content/0/text",
    "/delta/text",
    "/delta",
];
const MEDIA: [&str; 2] = ["/content/0/signature", "/content/0/source/data"];
const KEY: [&str; 2] = ["AKIA", "FAKEFAKEFAKEFAKE"];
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

/// No text holds the word: alone, or joined with the earlier ones of its place, as a client would.
fn assert_clean<'a>(documents: impl IntoIterator<Item = &'a str>) {
    let mut joined = HashMap::<_, String>::new();
    for json in documents.into_iter().filter(|&data| data != "[DONE]") {
        serde_json::from_str::<&RawValue>(json).unwrap_or_else(|_| panic!("not JSON: {json:?}"));
        let document: Value = serde_json::from_str(json).unwrap_or_default();
        for text in TEXTS.iter().filter_map(|at| document.pointer(at)?.as_str()) {
            assert!(!text.contains(WORD), "{json}");
        }
        for data in MEDIA.iter().filter_map(|at| document.pointer(at)?.as_str()) {
            assert_ne!(data, KEY.concat(), "{json}");
        }
        if let Some((place, text)) = continued(&document) {
            let so_far = joined.entry(place).or_default();
            so_far.push_str(text);
            assert!(!so_far.contains(WORD), "{json}");
        }
    }
}

/// The format and the indexes of the text that an event adds to, and what it adds.
fn continued(event: &Value) -> Option<((&'static str, u64, u64), &str)> {
    let index = |at| event.pointer(at)?.as_u64().filter(|&index| index < 1000);
    let (place, at) = match event["type"].as_str() {
        None => (
            ("chat", index("/choices/0/index")?, 0),
            "/choices/0/delta/content",
        ),
        Some("message_start") => (("messages", 0, 0), "/message/content/0/text"),
        Some("content_block_start") => (("messages", index("/index")?, 0), "/content_block/text"),
        Some("content_block_delta") if event["delta"]["type"] == "text_delta" => {
            (("messages", index("/index")?, 0), "/delta/text")
        }
        Some("response.output_text.delta") => (
            (
                "responses",
                index("/output_index")?,
                index("/content_index")?,
            ),
            "/delta",
        ),
        Some(_) => return None,
    };
    Some((place, event.pointer(at)?.as_str()?))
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
