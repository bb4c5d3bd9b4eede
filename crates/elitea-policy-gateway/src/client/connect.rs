//! Opening one connection.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use elitea_policy::egress::Allowlist;
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::{ClientError, Connection, Origin};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Trusts the system's roots, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
static TLS: LazyLock<Result<TlsConnector, rustls::Error>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but needs no C build of its own"
    )]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(ring).with_safe_default_protocol_versions()?;
    let config = config.with_root_certificates(roots).with_no_client_auth();
    Ok(Arc::new(config).into())
});

/// Connects to the first address of the origin that is admitted and answers.
pub(super) async fn open(
    origin: &Origin,
    allowlist: &Allowlist,
) -> Result<Connection, ClientError> {
    origin.admit(allowlist, None)?;
    let host = origin.host.trim_matches(['[', ']']);
    let mut failure = io::Error::other("the host has no address").into();
    let resolving = timeout(CONNECT_TIMEOUT, lookup_host((host, origin.port)));
    for socket in resolving.await.map_err(io::Error::from)?? {
        let address = socket.ip();
        if let Err(denied) = origin.admit(allowlist, Some(address)) {
            failure = denied.into();
            continue;
        }
        match timeout(CONNECT_TIMEOUT, dial(socket, origin.tls.then_some(host))).await {
            Ok(Ok(sender)) => return Ok(Connection { sender, address }),
            Ok(Err(error)) => failure = error,
            Err(elapsed) => failure = io::Error::from(elapsed).into(),
        }
    }
    Err(failure)
}

async fn dial(
    socket: SocketAddr,
    tls_name: Option<&str>,
) -> Result<SendRequest<Full<Bytes>>, ClientError> {
    let tcp = TcpStream::connect(socket).await?;
    tcp.set_nodelay(true)?;
    let Some(name) = tls_name else {
        return handshake(tcp).await;
    };
    let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
    let connector = TLS.clone().map_err(io::Error::other)?;
    handshake(connector.connect(name, tcp).await?).await
}

async fn handshake(
    io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<SendRequest<Full<Bytes>>, ClientError> {
    let (sender, connection) = http1::handshake(TokioIo::new(io)).await?;
    tokio::spawn(connection);
    Ok(sender)
}
