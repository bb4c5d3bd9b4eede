//! Passwords, tokens and certificates, against servers that ask for them.

use std::fs;
use std::process::Command;

use data_encoding::BASE64URL_NOPAD;
use elitea_policy_testkit::{Certificate, Client, Database, Nats, Postgres};
use futures_util::StreamExt;
use nkeys::KeyPair;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Server, command, refused, token};

/// Every secret here holds this word, which no output may.
const HIDDEN: &str = "hidden";
const SECRET: &str = "hidden/p@ss";
const SECRET_IN_URL: &str = "hidden%2Fp%40ss";

fn serve(database: &str) -> Command {
    let mut serve = command();
    serve.args(["serve", "--listen=127.0.0.1:0", "--database", database]);
    serve
}

#[track_caller]
fn assert_refused(command: &mut Command, words: &str) {
    let output = refused(command);
    assert!(
        output.contains(words) && !output.contains(HIDDEN),
        "{words}: {output}"
    );
}

#[tokio::test]
async fn postgres_is_verified_and_a_wrong_certificate_or_password_is_named() {
    let (postgres, ours, other) = (
        Postgres::start(),
        Certificate::issue(),
        Certificate::issue(),
    );
    let bare = postgres.url();
    assert_refused(
        &mut serve(&format!("{bare}?sslmode=require")),
        "does not support TLS",
    );
    postgres.secure(&ours, SECRET);
    let [root, other_root] = [&ours, &other].map(|one| one.file("root.crt").display().to_string());
    let query = format!("?sslmode=verify-full&sslrootcert={root}");
    let url = bare.replace('@', &format!(":{SECRET_IN_URL}@")) + &query;

    let server = Server::spawn(serve(&(bare + &query)).env("PGPASSWORD", SECRET));
    let admin = Client::new(&server.base, &token(&url, "ada", "admin", None));
    admin.start(json!({})).await;

    for (right, wrong, words) in [
        (SECRET_IN_URL, HIDDEN, "password authentication failed"),
        (&root, &other_root, "invalid peer certificate"),
        (&query, "?sslmode=verify-full", "invalid peer certificate"),
        ("127.0.0.1", "localhost", "not valid for name"),
        (
            &root,
            "missing.crt",
            "cannot read the file that `sslrootcert` names",
        ),
        (&query, "?sslmode=disable", "no encryption"),
        (
            "verify-full",
            "require",
            "`sslrootcert` is checked only with",
        ),
        ("sslmode", "sslmod", "a parameter other than sslmode"),
        (
            &query,
            "?sslpassword=hidden",
            "a parameter other than sslmode",
        ),
    ] {
        assert_refused(&mut serve(&url.replace(right, wrong)), words);
    }
}

#[test]
fn a_malformed_password_file_is_not_quoted() {
    use std::os::unix::fs::PermissionsExt;
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("pgpass");
    fs::write(&file, "127.0.0.1:*:hidden").unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    let url = format!("{}_missing", Postgres::shared().url());
    assert_refused(serve(&url).env("PGPASSFILE", file), "does not exist");
}

/// Starts the server, and requires that `listener` hears it announce a suspension.
async fn assert_heard(serve: &mut Command, database: &Database, listener: async_nats::Client) {
    let mut messages = listener
        .subscribe("elitea.rt.v1.safety.suspension")
        .await
        .unwrap();
    listener.flush().await.unwrap();
    let server = Server::spawn(serve);
    let admin = Client::new(&server.base, &token(&database.url, "ada", "admin", None));
    admin.suspend_agent(1).await.is(201);
    let heard = tokio::time::timeout(std::time::Duration::from_secs(30), messages.next());
    assert!(heard.await.unwrap().is_some());
}

#[tokio::test]
async fn nats_takes_a_password_or_a_token_and_a_wrong_one_stops_the_start() {
    use async_nats::ConnectOptions;
    for (setting, user, listener) in [
        (
            "user: ada, password",
            "ada:",
            ConnectOptions::with_user_and_password("ada".into(), SECRET.into()),
        ),
        ("token", "", ConnectOptions::with_token(SECRET.into())),
    ] {
        let database = Database::sqlite();
        let nats = Nats::start_with(&format!("authorization {{{setting}: '{SECRET}'}}"));
        let with = |login: &str| {
            let mut serve = serve(&database.url);
            serve.env(
                "ELITEA_POLICY_NATS",
                nats.url().replace("//", &format!("//{login}")),
            );
            serve
        };
        for wrong in ["", &format!("{user}{HIDDEN}@")] {
            assert_refused(&mut with(wrong), "cannot use NATS: authorization violation");
        }
        let listener = listener.connect(nats.url()).await.unwrap();
        assert_heard(
            &mut with(&format!("{user}{SECRET_IN_URL}@")),
            &database,
            listener,
        )
        .await;
    }
}

#[tokio::test]
async fn the_certificate_of_nats_is_verified() {
    let (database, ours, other) = (
        Database::sqlite(),
        Certificate::issue(),
        Certificate::issue(),
    );
    let [cert_file, key_file] = ["server.crt", "server.key"].map(|name| ours.file(name));
    let tls = json!({"cert_file": cert_file, "key_file": key_file});
    let nats = Nats::start_with(&format!("tls: {tls}\nauthorization {{token: {HIDDEN}}}"));
    let with = |nats: &Nats, host: &str, trusted: &Certificate| {
        let url = nats
            .url()
            .replace("nats://127.0.0.1", &format!("tls://{HIDDEN}@{host}"));
        let mut serve = serve(&database.url);
        serve
            .args(["--nats", &url])
            .env("SSL_CERT_FILE", trusted.file("root.crt"));
        serve
    };
    assert_refused(
        &mut with(&nats, "127.0.0.1", &other),
        "invalid peer certificate",
    );
    assert_refused(&mut with(&nats, "localhost", &ours), "is not valid for");
    assert_refused(&mut with(&Nats::start(), "127.0.0.1", &ours), "TLS");
    let listener = async_nats::ConnectOptions::with_token(HIDDEN.into())
        .add_root_certificates(ours.file("root.crt"));
    let listener = listener.connect(nats.url()).await.unwrap();
    assert_heard(&mut with(&nats, "127.0.0.1", &ours), &database, listener).await;
}

/// What `issuer` says about `subject`, as NATS signs it.
fn jwt(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let header = json!({"typ": "JWT", "alg": "ed25519-nkey"});
    let body = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let signed = [header, body]
        .map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes()))
        .join(".");
    format!(
        "{signed}.{}",
        BASE64URL_NOPAD.encode(&issuer.sign(signed.as_bytes()).unwrap())
    )
}

#[tokio::test]
async fn nats_takes_a_credentials_file() {
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let [system, account, stranger] = [(); 3].map(|()| KeyPair::new_account());
    let unlimited = json!({"type": "account", "limits": {"subs": -1, "conn": -1, "data": -1, "payload": -1, "wildcards": true}});
    let preload = [&system, &account].map(|one| {
        format!(
            "{}: '{}'",
            one.public_key(),
            jwt(&operator, one, unlimited.clone())
        )
    });
    let nats = Nats::start_with(&format!(
        "operator: '{}'\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {{{}}}",
        jwt(&operator, &operator, json!({"type": "operator"})),
        system.public_key(),
        preload.join(", "),
    ));
    let (database, folder, seed) = (
        Database::sqlite(),
        TempDir::new().unwrap(),
        user.seed().unwrap(),
    );
    let file = folder.path().join("user.creds");
    let write = |issuer, seed: &str| {
        let claims = json!({"type": "user", "subs": -1, "data": -1, "payload": -1});
        let block =
            |name, text: &str| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n");
        let text =
            block("NATS USER JWT", &jwt(issuer, &user, claims)) + &block("USER NKEY SEED", seed);
        fs::write(&file, text).unwrap();
    };
    let mut serve = serve(&database.url);
    serve
        .args(["--nats", &nats.url(), "--nats-credentials"])
        .arg(&file);

    write(&stranger, &seed);
    let output = refused(&mut serve);
    assert!(
        output.contains("authorization violation") && !output.contains(&seed),
        "{output}"
    );
    write(&account, HIDDEN);
    assert_refused(&mut serve, "user.creds");
    write(&account, &seed);
    let listener = async_nats::ConnectOptions::with_credentials_file(&file)
        .await
        .unwrap();
    assert_heard(
        &mut serve,
        &database,
        listener.connect(nats.url()).await.unwrap(),
    )
    .await;
}
