//! What kind of network an address belongs to.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

/// How far an address is trusted as a destination.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AddressClass {
    /// On the internet.
    Public,
    /// Loopback or an internal network. An allowlist item can admit it.
    Private,
    /// Link-local, cloud metadata, multicast or reserved. Nothing admits it.
    Forbidden,
}

/// The addresses that share their first `bits` bits with `base`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Range {
    pub(super) base: IpAddr,
    pub(super) bits: u32,
}

const fn v4(octets: [u8; 4], bits: u32) -> Range {
    let base = IpAddr::V4(Ipv4Addr::from_octets(octets));
    Range { base, bits }
}

const fn v6(segments: [u16; 8], bits: u32) -> Range {
    let base = IpAddr::V6(Ipv6Addr::from_segments(segments));
    Range { base, bits }
}

const FORBIDDEN: &[Range] = &[
    v4([0, 0, 0, 0], 8),                           // "this network"
    v4([100, 100, 100, 200], 32),                  // Alibaba Cloud metadata
    v4([168, 63, 129, 16], 32),                    // Azure platform services
    v4([169, 254, 0, 0], 16),                      // link-local, and most clouds' metadata
    v4([192, 0, 0, 0], 24),                        // protocol assignments, Oracle metadata
    v4([224, 0, 0, 0], 3),                         // multicast, reserved, broadcast
    v6([0, 0, 0, 0, 0, 0, 0, 0], 96),              // unspecified, IPv4-compatible
    v6([0x64, 0xff9b, 1, 0, 0, 0, 0, 0], 48),      // local NAT64, whose mapping is unknown
    v6([0x100, 0, 0, 0, 0, 0, 0, 0], 64),          // discard
    v6([0x2001, 0, 0, 0, 0, 0, 0, 0], 32),         // Teredo
    v6([0xfd00, 0xec2, 0, 0, 0, 0, 0, 0], 64),     // AWS metadata and node services
    v6([0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254], 128), // Google Cloud metadata
    v6([0xfe80, 0, 0, 0, 0, 0, 0, 0], 10),         // link-local
    v6([0xff00, 0, 0, 0, 0, 0, 0, 0], 8),          // multicast
];

const PRIVATE: &[Range] = &[
    v4([10, 0, 0, 0], 8),
    v4([100, 64, 0, 0], 10), // carrier-grade NAT
    v4([172, 16, 0, 0], 12),
    v4([192, 168, 0, 0], 16),
    v4([198, 18, 0, 0], 15),               // benchmarking
    v6([0xfc00, 0, 0, 0, 0, 0, 0, 0], 7),  // unique local
    v6([0xfec0, 0, 0, 0, 0, 0, 0, 0], 10), // site-local
];

/// The class of an address. An IPv6 address that carries an IPv4 one has the class of that.
pub fn classify(address: IpAddr) -> AddressClass {
    let address = unwrapped(address);
    let within = |ranges: &[Range]| ranges.iter().any(|range| range.contains(address));
    if address.is_loopback() {
        AddressClass::Private
    } else if within(FORBIDDEN) {
        AddressClass::Forbidden
    } else if within(PRIVATE) {
        AddressClass::Private
    } else {
        AddressClass::Public
    }
}

/// The IPv4 address behind a mapped, NAT64 or 6to4 address; any other address as it is.
pub(super) fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(wide) = address else {
        return address;
    };
    match wide.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into(),
        _ => address,
    }
}

impl Range {
    pub(super) fn contains(&self, address: IpAddr) -> bool {
        let shared_bits = match (self.base, address) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            _ => return false,
        };
        shared_bits >= self.bits
    }
}
