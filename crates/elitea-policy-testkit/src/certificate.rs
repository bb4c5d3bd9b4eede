//! A certificate for a server on loopback.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::{program, succeed};

/// A certificate for `127.0.0.1` alone, from an authority of its own.
#[derive(Debug)]
pub struct Certificate(TempDir);

impl Certificate {
    /// Makes the authority and the certificate.
    pub fn issue() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let new = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        for which in [
            "-subj /CN=authority -keyout root.key -out root.crt",
            "-subj /CN=server -keyout server.key -out server.crt -CA root.crt -CAkey root.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            let mut openssl = Command::new(program("openssl"));
            succeed(
                openssl
                    .current_dir(&folder)
                    .args(new.split(' '))
                    .args(which.split(' ')),
            );
        }
        Self(folder)
    }

    /// The path of `root.crt`, `server.crt` or `server.key`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
