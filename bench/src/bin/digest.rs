//! The digest of arguments given as text, beside a round trip through a sorted tree.

use std::hint::black_box;

use elitea_policy::arguments::argument_digest;
use elitea_policy::sha256_digest;
use harness::{ours, peer, tickets};
use serde_json::Value;

fn main() {
    let members: Vec<_> = (0..100_000u64)
        .map(|n| format!("\"key{}\":0", n * 7919 % 100_003))
        .collect();
    let wide = format!("{{{}}}", members.join(","));
    for (size, text) in [
        ("300 B", tickets::one()),
        ("100 KiB", tickets::many(100 << 10)),
        ("100,000 keys", wide),
    ] {
        let row = format!("Argument digest of JSON text, {size}, Rust");
        let direct = || argument_digest(black_box(&text)).ok();
        let by_tree = || {
            let tree: Value = serde_json::from_str(black_box(&text)).ok()?;
            serde_json::to_vec(&tree).ok().map(sha256_digest)
        };
        ours(&row).answer(direct()).time(direct);
        peer(&row, "serde_json + sha2")
            .answer(by_tree())
            .time(by_tree);
    }
}
