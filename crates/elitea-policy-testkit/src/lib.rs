//! Throwaway PostgreSQL and NATS servers for tests and benchmarks. Each listens on a free
//! loopback port, keeps its files in a temporary folder, and ends when it is dropped.

#![expect(
    clippy::expect_used,
    clippy::panic,
    reason = "a test that lacks its server must fail"
)]

mod certificate;
mod client;
mod database;
mod nats;
mod postgres;
mod runs;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use certificate::Certificate;
pub use client::{Client, Reply, http, in_project};
pub use database::Database;
pub use nats::Nats;
pub use postgres::Postgres;
pub use runs::{DIGEST, PROJECT, SUSPENSIONS};

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let address = listener.and_then(|listener| listener.local_addr());
    address.expect("a free loopback port").port()
}

/// Finds a server's program on the `PATH`, or where Debian puts it.
fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let versions = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    std::env::split_paths(&path)
        .chain(versions.map(|version| version.path().join("bin")))
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join(name))
        .find(|program| program.is_file())
}

fn program(name: &str) -> PathBuf {
    find_program(name).unwrap_or_else(|| {
        panic!("`{name}` is not installed: run `cargo xtask test`, or install the Debian packages postgresql, nats-server and openssl")
    })
}

fn wait_for(what: &str, mut is_ready: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_ready() {
        assert!(Instant::now() < deadline, "{what} did not start");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn succeed(command: &mut Command) {
    let Output { status, stderr, .. } = command.output().expect("the program starts");
    assert!(
        status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&stderr)
    );
}
