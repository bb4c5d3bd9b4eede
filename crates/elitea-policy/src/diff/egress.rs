//! The egress allowlist.

use core::net::IpAddr;

use foldhash::HashSet;

use super::report::{Report, both_ways, code};
use crate::Policy;
use crate::egress::{Allowlist, Destination, Item};

const SETTING: &str = "egress_allowlist";
/// Last labels that no public name has.
const PRIVATE_DOMAINS: &str =
    "arpa corp home internal intranet lan local localdomain localhost private svc";

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    for (stricter, other, direction) in
        both_ways(&old.file().egress_allowlist, &new.file().egress_allowlist)
    {
        if other.0.is_empty() && !stricter.0.is_empty() {
            let message = direction.words(
                "emptied, so any public host may be called",
                "only the listed hosts may now be called",
            );
            report.add(direction, SETTING, message);
        }
        let listed: HashSet<_> = stricter.0.iter().map(Item::to_string).collect();
        let unlisted = other
            .0
            .iter()
            .filter(|item| !listed.contains(&item.to_string()));
        for item in unlisted.filter(|item| !admits(stricter, item)) {
            let state = direction.words("may now", "may no longer");
            report.add(
                direction,
                SETTING,
                format!("{} {state} be called", code(item)),
            );
        }
    }
}

/// Whether the list, which lacks `item`, already admits whatever that does.
fn admits(list: &Allowlist, item: &Item) -> bool {
    let written = item.to_string();
    if let Some((base, bits)) = range(&written) {
        let holds = |own: &Item| {
            range(&own.to_string()).is_some_and(|(own_base, own_bits)| {
                own_bits <= bits
                    && own_base.contains(':') == base.contains(':')
                    && reaches(&Allowlist(vec![own.clone()]), base, 0)
            })
        };
        return list.0.iter().any(holds);
    }
    // No item names port 0, so only an item for every port matches it.
    let with_port = written
        .rsplit_once(':')
        .filter(|_| written.parse::<IpAddr>().is_err());
    let with_port = with_port.and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = with_port.unwrap_or((&written, 0));
    if is_private_name(host) {
        // Naming a host also admits its private addresses, which no wildcard does.
        return list.0.iter().any(|own| own.to_string() == host);
    }
    reaches(list, host, port)
}

fn range(item: &str) -> Option<(&str, u32)> {
    let (base, bits) = item.split_once('/')?;
    Some((base, bits.parse().ok()?))
}

fn reaches(list: &Allowlist, host: &str, port: u16) -> bool {
    list.admit_host(Destination {
        host,
        port,
        named: false,
    })
    .is_ok()
}

fn is_private_name(host: &str) -> bool {
    let is_name = !host.starts_with(['*', '[']) && host.parse::<IpAddr>().is_err();
    let last_label = host.rsplit_once('.').map(|(_, last)| last);
    is_name
        && last_label.is_none_or(|last| PRIVATE_DOMAINS.split(' ').any(|private| private == last))
}
