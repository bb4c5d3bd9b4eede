//! Outbound HTTP: pooled connections to addresses that the egress rules admit. It follows no
//! redirect and uses no proxy, so the address that was checked is the one that is called.

mod connect;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use elitea_policy::egress::{Allowlist, Destination, EgressDenied};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper::header::{HOST, HeaderValue};
use hyper::{Request, Response, Uri};

use crate::body::{self, ReadError};
use crate::locked;
use crate::room::Room;

/// Shorter than the time after which load balancers silently forget a connection.
const MAX_IDLE_TIME: Duration = Duration::from_secs(50);
const MAX_IDLE_CONNECTIONS: usize = 512;

/// None of these quotes a body, a header or a query.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ClientError {
    #[error("expected an `http` or `https` URL with no user name or password")]
    BadUrl,
    #[error(transparent)]
    Egress(#[from] EgressDenied),
    #[error("cannot connect: {0}")]
    Connect(#[from] std::io::Error),
    #[error("{0}")]
    Http(#[from] hyper::Error),
}

/// Who chose an origin, which decides how the egress rules treat it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    /// The server configuration, for a provider.
    Configured,
    /// The policy, for a classifier.
    Policy,
    /// `--upstream`, which counts as an allowlist item.
    CommandLine,
    /// The operator's own metadata server. It gets one fixed request and never any text, and no
    /// policy can name it, so the egress rules do not apply.
    CredentialSource,
}

/// One server, and its idle connections.
#[derive(Debug)]
pub(crate) struct Origin {
    tls: bool,
    host: String,
    port: u16,
    trust: Trust,
    authority: HeaderValue,
    idle: Mutex<Vec<(Connection, Instant)>>,
}

/// The origins that a policy names, which change while the gateway runs.
#[derive(Debug, Default)]
pub(crate) struct Origins(Mutex<HashMap<(bool, HeaderValue), Arc<Origin>>>);

#[derive(Debug)]
struct Connection {
    sender: SendRequest<Full<Bytes>>,
    address: IpAddr,
}

/// The body of an answer. Dropping it before its end closes the connection, which cancels the call.
#[derive(Debug)]
pub(crate) struct Reply {
    body: Incoming,
    reusable: Option<(Arc<Origin>, Connection)>,
}

impl Origins {
    pub(crate) fn of(&self, url: &Uri) -> Result<Arc<Origin>, ClientError> {
        let origin = Origin::new(url, Trust::Policy)?;
        // By spelling, since a signature covers the `Host` header.
        let key = (origin.tls, origin.authority.clone());
        let mut origins = locked(&self.0);
        Ok(origins.entry(key).or_insert(origin.into()).clone())
    }
}

impl Origin {
    pub(crate) fn new(url: &Uri, trust: Trust) -> Result<Self, ClientError> {
        let (tls, default_port) = match url.scheme_str() {
            Some("https") => (true, 443),
            Some("http") => (false, 80),
            _ => return Err(ClientError::BadUrl),
        };
        let authority = url.authority().ok_or(ClientError::BadUrl)?;
        let port_is_readable = authority.port().is_some() || authority == authority.host();
        if authority.as_str().contains('@') || !port_is_readable {
            return Err(ClientError::BadUrl);
        }
        Ok(Self {
            tls,
            host: authority.host().to_owned(),
            port: authority.port_u16().unwrap_or(default_port),
            trust,
            authority: HeaderValue::from_str(authority.as_str()).or(Err(ClientError::BadUrl))?,
            idle: Mutex::default(),
        })
    }

    /// Applies the egress rules to the host, or to an address that it resolved to.
    pub(crate) fn admit(
        &self,
        allowlist: &Allowlist,
        address: Option<IpAddr>,
    ) -> Result<(), EgressDenied> {
        let destination = Destination {
            host: &self.host,
            port: self.port,
            named: self.trust == Trust::CommandLine,
        };
        match address {
            _ if self.trust == Trust::CredentialSource => Ok(()),
            Some(address) => allowlist.admit_address(destination, address),
            None => allowlist.admit_host(destination),
        }
    }

    /// Sends a request whose URI is a path.
    pub(crate) async fn send(
        self: &Arc<Self>,
        allowlist: &Allowlist,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Reply>, ClientError> {
        request.headers_mut().insert(HOST, self.authority.clone());
        while let Some(mut connection) = self.take_idle() {
            // The policy may have changed since this connection was made.
            let admitted = self.admit(allowlist, Some(connection.address));
            if admitted.is_err() || connection.sender.ready().await.is_err() {
                continue;
            }
            // A server may close an idle connection just as it is used again. A classifier can be
            // asked twice; a model call costs money, and is repeated only if it was never written.
            let spare = (self.trust == Trust::Policy).then(|| request.clone());
            let mut error = match connection.sender.try_send_request(request).await {
                Ok(response) => return Ok(self.reply(response, connection)),
                Err(error) => error,
            };
            request = error.take_message().or(spare).ok_or(error.into_error())?;
            break;
        }
        let mut connection = Box::pin(connect::open(self, allowlist)).await?;
        let response = connection.sender.send_request(request).await?;
        Ok(self.reply(response, connection))
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = locked(&self.idle);
        let (newest, since) = idle.pop()?;
        if since.elapsed() > MAX_IDLE_TIME {
            idle.clear();
            return None;
        }
        Some(newest)
    }

    fn reply(
        self: &Arc<Self>,
        head: Response<Incoming>,
        connection: Connection,
    ) -> Response<Reply> {
        // A server that refuses a request may not have read all of it.
        let reusable = head
            .status()
            .is_success()
            .then(|| (self.clone(), connection));
        head.map(|body| Reply { body, reusable })
    }
}

impl Reply {
    /// The next bytes, or `None` at the end.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, hyper::Error> {
        while let Some(frame) = self.body.frame().await {
            if let Ok(data) = frame?.into_data() {
                return Ok(Some(data));
            }
        }
        self.release();
        Ok(None)
    }

    /// The whole body, if it has at most `limit` bytes.
    pub(crate) async fn bytes(mut self, limit: usize, room: &Room) -> Result<Bytes, ReadError> {
        let bytes = body::read(&mut self.body, limit, room).await?;
        self.release();
        Ok(bytes)
    }

    fn release(&mut self) {
        if let Some((origin, connection)) = self.reusable.take() {
            let mut idle = locked(&origin.idle);
            if idle.len() < MAX_IDLE_CONNECTIONS {
                idle.push((connection, Instant::now()));
            }
        }
    }
}
