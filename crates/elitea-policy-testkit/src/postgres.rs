//! A PostgreSQL cluster.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

use crate::{Certificate, free_port, program, succeed};

/// PostgreSQL refuses to run as root, so under root it runs as `nobody`.
const NOBODY: u32 = 65534;

/// A running cluster that trusts the user `postgres` on loopback.
#[derive(Debug)]
pub struct Postgres {
    port: u16,
    folder: TempDir,
    as_nobody: bool,
}

impl Postgres {
    /// Creates a cluster and waits until it accepts connections.
    pub fn start() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let as_nobody = folder.path().metadata().is_ok_and(|own| own.uid() == 0);
        if as_nobody {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).expect("root can give a folder away");
        }
        let cluster = Self {
            port: free_port(),
            folder,
            as_nobody,
        };
        let options = [
            "--username=postgres",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
        ];
        succeed(cluster.command("initdb").args(options).arg("--no-sync"));
        cluster.restart();
        cluster
    }

    /// The one cluster of this process. Each test takes its own database.
    pub fn shared() -> &'static Self {
        // A static is never dropped, so a shell cleans up when this process closes its input.
        static SHARED: LazyLock<(Postgres, Child)> = LazyLock::new(|| {
            let cluster = Postgres::start();
            let cleaner = (cluster.command("sh"))
                .args(["-c", r#"read -r _; "$0" stop --mode=immediate; rm -r "$1""#])
                .args([&program("pg_ctl"), cluster.folder.path()])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn();
            (cluster, cleaner.expect("a shell starts"))
        });
        &SHARED.0
    }

    /// The address of the database that every cluster has.
    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// Creates an empty database and returns its address.
    pub(crate) fn new_database(&self) -> String {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let number = CREATED.fetch_add(1, Ordering::Relaxed);
        self.run(&format!("CREATE DATABASE postgres_{number}"));
        format!("{}_{number}", self.url())
    }

    /// From now on, admits `postgres` only over TLS and with this password.
    pub fn secure(&self, certificate: &Certificate, password: &str) {
        for sql in [
            &format!("ALTER USER postgres PASSWORD '{password}'"),
            "ALTER SYSTEM SET ssl = on",
        ] {
            self.run(sql);
        }
        let data = self.folder.path().join("data");
        for name in ["server.crt", "server.key"] {
            std::fs::copy(certificate.file(name), data.join(name)).expect("a certificate");
            chown(data.join(name), self.as_nobody.then_some(NOBODY), None).expect("our own file");
        }
        let only_tls = "hostssl all all 127.0.0.1/32 scram-sha-256\n";
        std::fs::write(data.join("pg_hba.conf"), only_tls).expect("our own file");
        self.restart();
    }

    /// Ends the server as a crash would, with no clean shutdown.
    pub fn stop(&self) {
        let _ = self
            .command("pg_ctl")
            .args(["stop", "--mode=immediate"])
            .output();
    }

    /// Starts it again on the same port with the same files.
    pub fn restart(&self) {
        self.stop();
        let options = format!("-h 127.0.0.1 -p {} -k '' -c max_connections=300", self.port);
        succeed(
            self.command("pg_ctl")
                .args(["start", "--log=log", "-o", &options]),
        );
    }

    fn run(&self, sql: &str) {
        succeed(
            self.command("psql")
                .args(["--no-psqlrc", "--command", sql, &self.url()]),
        );
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        command
            .current_dir(self.folder.path())
            .env("PGDATA", "data");
        if self.as_nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
