//! Starting, configuring and stopping the server.

use std::fs;
use std::io::Read;
use std::process::Command;

use elitea_policy_testkit::{Client, Database, Nats, PROJECT, free_port, in_project};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{PROGRAM, Server, command, finish, refused, token};

#[tokio::test]
async fn a_first_start_needs_nothing_and_says_how_to_get_a_token() {
    let folder = TempDir::new().unwrap();
    let run = |arguments: &str| finish(command().current_dir(&folder).args(arguments.split(' ')));
    assert_eq!(run("audit verify").0, 1);
    let mut server = Server::spawn(
        command()
            .current_dir(&folder)
            .args(["serve", "--listen=127.0.0.1:0"]),
    );
    let (code, token) = run("token create --user ada --role admin");
    assert_eq!(code, 0);
    let admin = Client::new(&server.base, token.trim());
    admin.get("/healthz").await.is(200);
    assert_eq!(
        admin.get("/api/v2/nothing").await.is(404)["error"],
        "there is no such route"
    );
    admin.start(json!({})).await;

    assert!(run("token list").1.contains("ada (id 1)"));
    assert_eq!((run("token revoke 1").0, run("token revoke 1").0), (0, 1));
    admin.admit(json!({})).await.is(401);
    assert_eq!(run("token create --user ada --role king").0, 2);
    server.kill();
    let mut greeting = String::new();
    server
        .process
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut greeting)
        .unwrap();
    assert!(
        greeting.contains("elitea-policy-server token create --user"),
        "{greeting}"
    );
}

#[tokio::test]
async fn a_flag_beats_the_environment_which_beats_the_file() {
    let (folder, database, metrics) = (TempDir::new().unwrap(), Database::sqlite(), free_port());
    let path = |name: &str| folder.path().join(name);
    fs::write(path("policy.yaml"), "version: 1\nmax_wall_seconds: 60").unwrap();
    let settings = format!(
        "\u{feff}# Ours.\r\npolicy: policy.yaml\r\nlisten: 127.0.0.1:1\r\ndatabase: mysql://x\r\nmetrics_listen: 127.0.0.1:{metrics}\r\n"
    );
    fs::write(path("server.yaml"), settings).unwrap();
    let mut serve = command();
    serve
        .args(["serve", "--listen=127.0.0.1:0", "--config"])
        .arg(path("server.yaml"));
    let server = Server::spawn(
        serve
            .env("ELITEA_POLICY_DATABASE", &database.url)
            .env("ELITEA_POLICY_LISTEN", "127.0.0.1:2"),
    );
    let admin = Client::new(&server.base, &token(&database.url, "ada", "admin", None));
    assert_eq!(
        admin.admit(json!({})).await.is(201)["run_caps"]["max_wall_seconds"],
        60
    );
    admin.get("/metrics").await.is(404);
    admin
        .at(&format!("http://127.0.0.1:{metrics}"))
        .get("/metrics")
        .await
        .is(200);
}

#[test]
fn a_wrong_setting_stops_the_start_and_is_named() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("typo.yaml"), "databse: x").unwrap();
    fs::write(
        folder.path().join("policy.yaml"),
        "version: 1\nmax_wall_seconds: 5",
    )
    .unwrap();
    let unreachable = format!(
        "--database=postgres://user:hidden@127.0.0.1:{}/db",
        free_port()
    );
    for (flag, words) in [
        ("--config=typo.yaml", "did you mean `database`?"),
        ("--policy=policy.yaml", "policy.yaml: line 2"),
        ("--policy=missing.yaml", "cannot read missing.yaml"),
        (
            &format!("--run-token-key={:31}", "hidden"),
            "at least 32 bytes",
        ),
        ("--webhook=nowhere", "http or https"),
        (&unreachable, "cannot use the database"),
    ] {
        let output =
            refused(
                command()
                    .current_dir(&folder)
                    .args(["serve", "--listen=127.0.0.1:0", flag]),
            );
        assert!(
            output.contains(words) && !output.contains("hidden"),
            "{flag}: {output}"
        );
    }
    assert!(!folder.path().join("elitea-policy.db").exists());
}

#[test]
fn the_gateway_takes_no_flag_of_the_service_and_no_help_shows_a_secret() {
    let output = refused(command().args(["gateway", "--database=hidden"]));
    assert!(output.contains("only `serve` takes --database"), "{output}");
    let secrets = ["DATABASE", "NATS"].map(|name| (format!("ELITEA_POLICY_{name}"), "hidden"));
    let output = refused(command().arg("gateway").envs(secrets.clone()));
    assert!(output.contains("there is no policy"), "{output}");
    for (words, has_database) in [("gateway", false), ("serve", true), ("token list", true)] {
        let (_, help) = finish(
            command()
                .args(words.split(' '))
                .arg("--help")
                .envs(secrets.clone()),
        );
        assert!(
            help.contains("--database") == has_database && !help.contains("hidden"),
            "{help}"
        );
    }
}

#[tokio::test]
async fn the_manual_s_settings_for_replicas_load() {
    let page = include_str!("../../../../docs/replicas.md");
    let settings = page.split("```").nth(1).unwrap().trim_start_matches("yaml");
    let (folder, database, nats) = (TempDir::new().unwrap(), Database::sqlite(), Nats::start());
    fs::write(folder.path().join("server.yaml"), settings).unwrap();
    fs::write(folder.path().join("elitea-policy.yaml"), "version: 1").unwrap();
    // Flags replace every address of the example.
    let addresses = ["--metrics-listen=127.0.0.1:0", "--nats", &nats.url()];
    let file = format!("--config={}", folder.path().join("server.yaml").display());
    let server = Server::start(&database.url, &[&addresses[..], &[&file]].concat());
    let admin = Client::new(&server.base, &token(&database.url, "ada", "admin", None));
    assert_eq!(admin.admit(json!({})).await.is(201)["policy_revision"], 1);
}

#[tokio::test]
async fn sigterm_answers_the_requests_in_progress() {
    let database = Database::sqlite();
    let mut server = Server::start(&database.url, &[]);
    let admin = Client::new(&server.base, &token(&database.url, "ada", "admin", None));
    let run = admin.start(json!({})).await;
    admin.pause(&run, "p").await.is(200);
    let wait = in_project(PROJECT, "approvals", &format!("/{run}/p?wait=60"));
    let terminate = async {
        admin.run(&run).await;
        assert_eq!(
            finish(Command::new("sh").args(["-c", &format!("kill {}", server.process.id())])).0,
            0
        );
    };
    let (waited, ()) = tokio::join!(admin.get(&wait), terminate);
    assert!(waited.is(200)["outcome"].is_null());
    assert!(server.process.wait().unwrap().success());
}

/// Runs the `sh` blocks of a page against a new server. They need `curl` and `jq`.
fn follow(page: &str) -> String {
    let folder = TempDir::new().unwrap();
    let server = Server::spawn(
        command()
            .current_dir(&folder)
            .args(["serve", "--listen=127.0.0.1:0"]),
    );
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let script = blocks
        .collect::<String>()
        .replace("http://127.0.0.1:8080", &server.base);
    let script = script.replace("elitea-policy-server", &format!("'{PROGRAM}'"));
    let (code, output) = finish(
        Command::new("sh")
            .current_dir(&folder)
            .args(["-eu", "-c", &script]),
    );
    assert_eq!(code, 0, "{output}");
    output
}

#[test]
fn the_manual_s_commands_work() {
    let output = follow(concat!(
        include_str!("../../../../docs/control-service.md"),
        include_str!("../../../../docs/audit.md")
    ));
    for words in [
        r#""outcome":"approved""#,
        r#""code":"execution_suspended""#,
        r#""active":false"#,
        "chain 7 is intact",
    ] {
        assert!(output.contains(words), "{words}: {output}");
    }
}
