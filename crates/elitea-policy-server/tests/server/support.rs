//! Running the command.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use elitea_policy_testkit::Client;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_elitea-policy-server");

/// The command, with none of the developer's own settings.
pub(crate) fn command() -> Command {
    let mut command = Command::new(PROGRAM);
    command.env_clear();
    command
}

/// The exit code of a command, and what it wrote to standard output and then standard error.
pub(crate) fn finish(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// What a server wrote that must not have started.
#[track_caller]
pub(crate) fn refused(command: &mut Command) -> String {
    let mut process = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let greeting = BufReader::new(process.stdout.take().unwrap())
        .lines()
        .next();
    if greeting.is_some() {
        process.kill().unwrap();
    }
    let output = process.wait_with_output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{command:?}: {errors}");
    errors
}

pub(crate) fn token(database: &str, user: &str, role: &str, project: Option<u32>) -> String {
    let mut create = command();
    create.args([
        "token",
        "create",
        "--database",
        database,
        "--user",
        user,
        "--role",
        role,
    ]);
    create.args(project.map(|id| format!("--project={id}")));
    let (code, output) = finish(&mut create);
    assert_eq!((code, output.lines().count()), (0, 1), "{output}");
    output.trim().to_owned()
}

/// A server process, which is killed when it is dropped.
pub(crate) struct Server {
    pub(crate) base: String,
    pub(crate) process: Child,
}

impl Server {
    /// Starts `serve` on a free port.
    pub(crate) fn start(database: &str, flags: &[&str]) -> Self {
        Self::spawn(
            command()
                .args(["serve", "--listen=127.0.0.1:0", "--database", database])
                .args(flags),
        )
    }

    /// Starts a command that prints `Listening on ADDRESS`, and waits for that.
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut server = Self {
            base: String::new(),
            process,
        };
        // One byte at a time, so that a test can read the rest of the greeting.
        let mut output = BufReader::with_capacity(1, server.process.stdout.as_mut().unwrap());
        output.read_line(&mut server.base).unwrap();
        let address = server
            .base
            .trim()
            .strip_prefix("Listening on ")
            .map(str::to_owned);
        assert!(address.is_some(), "did not start: {command:?}");
        server.base = address.unwrap();
        server
    }

    /// Two replicas, and a platform administrator at each.
    pub(crate) fn pair(database: &str, flags: &[&str]) -> ([Self; 2], [Client; 2]) {
        let servers = [(); 2].map(|()| Self::start(database, flags));
        let admin = token(database, "ada", "admin", None);
        let clients = servers
            .each_ref()
            .map(|server| Client::new(&server.base, &admin));
        (servers, clients)
    }

    /// `kill -9`.
    pub(crate) fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Waits until something holds, and fails if it does not within this many seconds.
pub(crate) async fn within(seconds: u64, what: &str, holds: impl AsyncFn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while !holds().await {
        assert!(Instant::now() < deadline, "not within {seconds} s: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
