//! A NATS server with JetStream.

use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{free_port, program, wait_for};

/// A running `nats-server`.
#[derive(Debug)]
pub struct Nats {
    port: u16,
    process: Option<Child>,
    folder: TempDir,
}

impl Nats {
    /// Starts a server and waits until it listens.
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// Starts a server with these lines in its configuration file.
    pub fn start_with(settings: &str) -> Self {
        let mut nats = Self {
            port: free_port(),
            process: None,
            folder: TempDir::new().expect("a temporary folder"),
        };
        let settings = format!("server_name: test\n{settings}\n");
        std::fs::write(nats.folder.path().join("nats.conf"), settings).expect("our own file");
        nats.restart();
        nats
    }

    /// Its address.
    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// Kills it.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Starts it again on the same port with the same files.
    pub fn restart(&mut self) {
        self.stop();
        let process = Command::new(program("nats-server"))
            .args(["--addr", "127.0.0.1", "--port", &self.port.to_string()])
            .args(["--config", "nats.conf", "--jetstream", "--store_dir", "."])
            .current_dir(&self.folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        self.process = Some(process.expect("nats-server starts"));
        wait_for("NATS", || {
            TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok()
        });
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.stop();
    }
}
