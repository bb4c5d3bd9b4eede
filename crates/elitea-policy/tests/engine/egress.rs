//! The egress rules. Every address here is data for a pure function; nothing is connected to.

use elitea_policy::Refusal;
use elitea_policy::egress::{Allowlist, Destination, Item, classify};
use serde_json::json;

use crate::support::conformance_cases;

fn list(items: &[&str]) -> Allowlist {
    serde_json::from_value(json!(items)).unwrap()
}

fn to(host: &str, port: u16) -> Destination<'_> {
    let named = false;
    Destination { host, port, named }
}

fn verdict(items: &[&str], to: Destination<'_>, address: &str) -> &'static str {
    let list = list(items);
    let admitted = list
        .admit_host(to)
        .and_then(|()| list.admit_address(to, address.parse().unwrap()));
    admitted.map_or_else(|denied| denied.reason().unwrap(), |()| "ok")
}

#[test]
fn the_published_vectors_agree() {
    let cases = conformance_cases("egress-classify-vectors.json", "vectors");
    for case in cases.unwrap_or_default() {
        let ip = case["ip"].as_str().unwrap();
        assert_eq!(
            json!(classify(ip.parse().unwrap())),
            case["verdict"],
            "{ip}"
        );
        let lifted =
            verdict(&[], to(ip, 443), ip) != "ok" && verdict(&[ip], to(ip, 443), ip) == "ok";
        assert_eq!(json!(lifted), case["liftable"], "{ip}");
    }
}

#[test]
fn hosts_and_addresses_are_admitted_as_documented() {
    let public = "93.184.216.34";
    let rows: &[(&[&str], &str, u16, &str, &str)] = &[
        (&[], "api.example.com", 443, public, "ok"),
        (&[], "api.example.com", 443, "10.0.0.1", "private_address"),
        (&[], "localhost", 80, "127.0.0.1", "private_address"),
        (&["API.example.com."], "api.Example.com", 443, public, "ok"),
        (&["api.example.com"], "api.example.com.", 443, public, "ok"),
        (
            &["api.example.com"],
            "example.com",
            443,
            public,
            "not_listed",
        ),
        (
            &["example.com:443"],
            "example.com",
            80,
            public,
            "not_listed",
        ),
        (&["*.example.com"], "a.b.example.com", 443, public, "ok"),
        (&["*.example.com"], "example.com", 443, public, "not_listed"),
        (
            &["*.example.com"],
            "badexample.com",
            443,
            public,
            "not_listed",
        ),
        (&["pii.internal"], "pii.internal", 80, "10.0.0.1", "ok"),
        (&["*.svc"], "pii.svc", 80, "10.0.0.1", "private_address"),
        (
            &["*.svc", "localhost"],
            "pii.svc",
            80,
            "127.0.0.1",
            "private_address",
        ),
        (&["*.svc", "10.0.0.0/8"], "pii.svc", 80, "10.0.0.1", "ok"),
        (&["10.0.0.0/8"], "pii.svc", 80, "10.0.0.1", "not_listed"),
        (&["10.0.0.0/8"], "10.9.9.9", 80, "10.9.9.9", "ok"),
        (
            &["10.0.0.0/8"],
            "[::ffff:10.0.0.1]",
            80,
            "::ffff:10.0.0.1",
            "ok",
        ),
        (&["[::1]:80"], "[::1]", 80, "::1", "ok"),
        (&["[::1]:80"], "[::1]", 81, "::1", "not_listed"),
        (
            &["0.0.0.0/0"],
            "169.254.0.1",
            80,
            "169.254.0.1",
            "forbidden_address",
        ),
        (&["pii.svc"], "pii.svc", 80, "fe80::1", "forbidden_address"),
    ];
    for &(items, host, port, address, expected) in rows {
        let found = verdict(items, to(host, port), address);
        assert_eq!(found, expected, "{items:?} {host}:{port} {address}");
    }
}

#[test]
fn a_host_from_the_command_line_is_named_but_never_link_local() {
    let mut named = to("llm.internal", 80);
    named.named = true;
    assert_eq!(verdict(&["example.com"], named, "10.0.0.1"), "ok");
    assert_eq!(verdict(&[], named, "169.254.0.1"), "forbidden_address");
}

#[test]
fn items_read_back_as_written_and_bad_ones_are_errors() {
    for good in [
        "a.example:8080",
        "*.a.example",
        "10.0.0.0/8",
        "[::1]:80",
        "fc00::/7",
    ] {
        assert_eq!(good.parse::<Item>().unwrap().to_string(), good);
    }
    for bad in [
        "",
        "*",
        "*.",
        "a.*.example",
        "https://a.example",
        "a.example/v1",
        "a.example:0",
        "a.example:70000",
        "10.0.0",
        "10.0.0.0/33",
        "a b",
        "user@a.example",
        "[10.0.0.1]",
    ] {
        assert!(bad.parse::<Item>().is_err(), "{bad}");
    }
}
