//! The tests of the Rust crates, and the examples in the manual.

use crate::shell::{Run, cargo};
use crate::{Result, install};

/// The programs that the tests start, each with its Debian package.
const PROGRAMS: &[(&str, &str)] = &[
    ("pg_createcluster", "postgresql"),
    ("nats-server", "nats-server"),
    ("openssl", "openssl"),
    ("curl", "curl"),
    ("jq", "jq"),
];

pub(super) fn run() -> Result {
    for (program, package) in PROGRAMS {
        install::system(program, package)?;
    }
    cargo("test --no-fail-fast").run()
}
