//! Each time limit, on a clock that jumps to the next timer once a call is left waiting.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use bytes::Bytes;
use elitea_policy_gateway::Identity;
use http_body_util::{Full, StreamBody};
use hyper::Request;
use hyper::body::{Body, Frame};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, pause, resume};

use crate::support::{Scene, text_of};

/// Asserts that `work` ends `seconds` after its start. Sockets need the real clock, so that runs
/// until `stalled` is done, and the time until then is the only slack.
async fn ends_after<T, S>(
    seconds: u64,
    stalled: impl Future<Output = S>,
    work: impl Future<Output = T>,
) -> T {
    let started = Instant::now();
    let stall = async {
        let kept_open = stalled.await;
        pause();
        (kept_open, started.elapsed())
    };
    let ((_, slack), outcome) = tokio::join!(stall, work);
    let (limit, took) = (Duration::from_secs(seconds), started.elapsed());
    resume();
    assert!(
        (limit..limit + slack + Duration::from_millis(500)).contains(&took),
        "{took:?}"
    );
    outcome
}

async fn scene(scheme: &str) -> (Scene, TcpListener) {
    let provider = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("{scheme}://{}/v1", provider.local_addr().unwrap());
    (
        Scene::in_front_of(url, "version: 1", Identity::default()).await,
        provider,
    )
}

fn post<B: Body>(body: B) -> Request<B> {
    Request::post("/llm/v1/responses").body(body).unwrap()
}

fn call() -> Request<Full<Bytes>> {
    post(r#"{"model":"m","stream":true}"#.into())
}

/// The provider's end of a connection on which the gateway has begun to speak.
async fn accept(provider: &TcpListener) -> TcpStream {
    let (mut socket, _) = provider.accept().await.unwrap();
    socket.read_u8().await.unwrap();
    socket
}

#[tokio::test]
async fn a_connection_has_120_seconds_for_its_next_headers() {
    for sent in [
        "",
        "GET /healthz HTTP/1.1\r\nhost:",
        "GET /healthz HTTP/1.1\r\n\r\n",
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (scene, _provider) = scene("http").await;
        let [mut idle, mut later] = [
            TcpStream::connect(address).await.unwrap(),
            TcpStream::connect(address).await.unwrap(),
        ];
        idle.write_all(sent.as_bytes()).await.unwrap();
        tokio::spawn(scene.gateway.serve(listener, pending()));
        let accepted = async {
            let request = b"GET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n";
            later.write_all(request).await.unwrap();
            later.read_to_end(&mut Vec::new()).await.unwrap();
        };
        let mut received = String::new();
        ends_after(120, accepted, idle.read_to_string(&mut received))
            .await
            .unwrap();
        assert_eq!(received.contains("200 OK"), sent.ends_with("\r\n\r\n"));
    }
}

#[tokio::test]
async fn a_body_has_120_seconds() {
    let (scene, _provider) = scene("http").await;
    let silence = futures_util::stream::pending::<Result<Frame<Bytes>, Infallible>>();
    let handling = scene.gateway.handle(post(StreamBody::new(silence)));
    let response = ends_after(120, async {}, handling).await;
    assert_eq!(response.status(), 408);
    assert!(text_of(response).await.contains("request_timeout"));
}

#[tokio::test]
async fn connecting_has_5_seconds_with_its_tls_handshake() {
    let (scene, provider) = scene("https").await;
    let response = ends_after(5, accept(&provider), scene.gateway.handle(call())).await;
    assert_eq!(response.status(), 502);
    assert!(
        text_of(response)
            .await
            .contains("cannot connect: timed out")
    );
}

#[tokio::test]
async fn a_provider_has_10_minutes_to_answer() {
    let (scene, provider) = scene("http").await;
    let response = ends_after(600, accept(&provider), scene.gateway.handle(call())).await;
    assert_eq!(response.status(), 504);
    assert!(text_of(response).await.contains("upstream_timeout"));
}

#[tokio::test]
async fn a_stream_may_be_silent_for_10_minutes() {
    let (scene, provider) = scene("http").await;
    let begin = async {
        let mut socket = accept(&provider).await;
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        socket
    };
    let (_socket, response) = tokio::join!(begin, scene.gateway.handle(call()));
    let events = ends_after(600, async {}, text_of(response)).await;
    assert!(events.starts_with("event: error") && events.contains("upstream_timeout"));
}
