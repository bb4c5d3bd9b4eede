//! One item of an allowlist.

use core::net::IpAddr;
use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::Destination;
use super::address::{Range, unwrapped};

/// A host, an IP address or `*.domain`, each with an optional port, or a CIDR range.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Item {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Hosts {
    Name(String),
    /// The domain with its leading dot.
    Subdomains(String),
    Address(IpAddr),
    Range(Range),
}

/// Text that is not an allowlist item.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected a host or `*.domain`, with an optional `:port`, or a range such as `10.0.0.0/8`")]
pub struct ItemError(());

impl Item {
    /// Whether the destination is on the list because of this item.
    pub(super) fn matches(&self, to: Destination<'_>) -> bool {
        let name = || to.host.trim_suffix('.').to_lowercase();
        let host_matches = match &self.hosts {
            Hosts::Name(own) => name() == *own,
            Hosts::Subdomains(domain) => name().ends_with(domain),
            Hosts::Address(_) | Hosts::Range(_) => {
                ip_literal(to.host).is_some_and(|address| self.holds(address))
            }
        };
        host_matches && self.has_port(to.port)
    }

    /// Whether this item admits a private address for a destination that is on the list.
    pub(super) fn lifts(&self, to: Destination<'_>, address: IpAddr) -> bool {
        match self.hosts {
            Hosts::Name(_) => self.matches(to),
            _ => self.holds(address) && self.has_port(to.port),
        }
    }

    fn holds(&self, address: IpAddr) -> bool {
        [address, unwrapped(address)]
            .into_iter()
            .any(|address| match &self.hosts {
                Hosts::Address(own) => *own == address,
                Hosts::Range(range) => range.contains(address),
                Hosts::Name(_) | Hosts::Subdomains(_) => false,
            })
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }
}

/// The address that a host spells, with or without the brackets of a URL.
pub(super) fn ip_literal(host: &str) -> Option<IpAddr> {
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.strip_suffix(']')?.parse().ok().map(IpAddr::V6),
        None => host.parse().ok(),
    }
}

fn parse(text: &str) -> Option<Item> {
    if let Some((base, bits)) = text.split_once('/') {
        let (base, bits): (IpAddr, u32) = (base.parse().ok()?, bits.parse().ok()?);
        let hosts = Hosts::Range(Range { base, bits });
        let width = if base.is_ipv4() { 32 } else { 128 };
        return (bits <= width).then_some(Item { hosts, port: None });
    }
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if ip_literal(text).is_none() => {
            (host, Some(port.parse::<NonZeroU16>().ok()?.get()))
        }
        _ => (text, None),
    };
    let hosts = match (ip_literal(host), host.strip_prefix("*.")) {
        (Some(address), _) => Hosts::Address(address),
        (None, Some(domain)) => Hosts::Subdomains(format!(".{}", domain_name(domain)?)),
        (None, None) => Hosts::Name(domain_name(host)?),
    };
    Some(Item { hosts, port })
}

fn domain_name(text: &str) -> Option<String> {
    let name = text.trim_suffix('.');
    let is_label = |label: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        (1..=63).contains(&label.len()) && label.bytes().all(allowed)
    };
    // A name that ends in a number is a mistyped address, such as `10.0.0`.
    let numeric = name.rsplit('.').next()?.bytes().all(|b| b.is_ascii_digit());
    (name.split('.').all(is_label) && !numeric).then(|| name.to_ascii_lowercase())
}

impl FromStr for Item {
    type Err = ItemError;

    fn from_str(text: &str) -> Result<Self, ItemError> {
        parse(text.trim()).ok_or(ItemError(()))
    }
}

impl TryFrom<String> for Item {
    type Error = ItemError;

    fn try_from(text: String) -> Result<Self, ItemError> {
        text.parse()
    }
}

impl From<Item> for String {
    fn from(item: Item) -> Self {
        item.to_string()
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Name(name) => write!(f, "{name}"),
            Hosts::Subdomains(domain) => write!(f, "*{domain}"),
            Hosts::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
            Hosts::Address(address) => write!(f, "{address}"),
            Hosts::Range(Range { base, bits }) => write!(f, "{base}/{bits}"),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl JsonSchema for Item {
    fn schema_name() -> Cow<'static, str> {
        "EgressItem".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A host, an IP address or `*.domain`, each with an optional `:port`, or a CIDR range.",
            "type": "string",
        })
    }
}
