//! Which hosts and addresses outbound calls may reach.
//!
//! A host asks twice: [`Allowlist::admit_host`] before it resolves a name, and
//! [`Allowlist::admit_address`] for each address that it is about to connect to.

mod address;
mod item;

use core::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use address::{AddressClass, classify};
pub use item::{Item, ItemError};

use crate::Refusal;

/// The hosts that providers and classifiers may be on. An empty list admits the public hosts that
/// the operator configured, and no private address.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Allowlist(pub Vec<Item>);

/// Where a call is going.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Destination<'a> {
    /// A host name or an IP address, as a URL writes it.
    pub host: &'a str,
    /// The port.
    pub port: u16,
    /// The operator gave this very host on the command line, which counts as an item naming it.
    pub named: bool,
}

/// A destination that may not be called.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EgressDenied {
    /// There is an allowlist, and no item matches.
    #[error("`{host}:{port}` is not in `egress_allowlist`")]
    NotListed {
        /// The host.
        host: String,
        /// The port.
        port: u16,
    },
    /// The address is private, and no item names the host or its range.
    #[error("`{host}` has the private address {address}: name it in `egress_allowlist`")]
    Private {
        /// The host.
        host: String,
        /// Its address.
        address: IpAddr,
    },
    /// No item can admit the address.
    #[error("`{host}` has the link-local, metadata or reserved address {address}")]
    Forbidden {
        /// The host.
        host: String,
        /// Its address.
        address: IpAddr,
    },
}

impl Allowlist {
    /// Whether the host may be resolved at all. An IP address is judged in full.
    pub fn admit_host(&self, to: Destination<'_>) -> Result<(), EgressDenied> {
        match item::ip_literal(to.host) {
            Some(address) => self.admit_address(to, address),
            None => self.check_listed(to),
        }
    }

    /// Whether a connection may go to `address`, which the host resolved to.
    ///
    /// A private address needs an item with that very host. A `*.domain` item is not enough, since
    /// whoever controls one subdomain could point it inward: it also needs a range with the address.
    pub fn admit_address(&self, to: Destination<'_>, address: IpAddr) -> Result<(), EgressDenied> {
        let host = || to.host.to_owned();
        let class = classify(address);
        if class == AddressClass::Forbidden {
            let host = host();
            return Err(EgressDenied::Forbidden { host, address });
        }
        self.check_listed(to)?;
        let lifted = || to.named || self.0.iter().any(|item| item.lifts(to, address));
        if class == AddressClass::Private && !lifted() {
            let host = host();
            return Err(EgressDenied::Private { host, address });
        }
        Ok(())
    }

    fn check_listed(&self, to: Destination<'_>) -> Result<(), EgressDenied> {
        if to.named || self.0.is_empty() || self.0.iter().any(|item| item.matches(to)) {
            return Ok(());
        }
        Err(EgressDenied::NotListed {
            host: to.host.to_owned(),
            port: to.port,
        })
    }
}

impl Refusal for EgressDenied {
    fn code(&self) -> &'static str {
        "egress_denied"
    }

    fn reason(&self) -> Option<&'static str> {
        Some(match self {
            Self::NotListed { .. } => "not_listed",
            Self::Private { .. } => "private_address",
            Self::Forbidden { .. } => "forbidden_address",
        })
    }
}
