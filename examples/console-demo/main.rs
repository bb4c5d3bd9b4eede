//! A throwaway server full of scripted activity, to look around the console in:
//! `cargo run --example console-demo [ADDRESS]`.

mod activity;
mod worker;

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use elitea_policy::access::Role;
use elitea_policy::{Policy, SignedDuration, Timestamp};
use elitea_policy_control::{BREAKER, Control, Options, api, console, tokens};
use elitea_policy_store::Store;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const PROJECT: u32 = 7;
const POLICY: &str = include_str!("policy.yaml");

#[tokio::main]
async fn main() -> Result {
    let address = std::env::args().nth(1);
    let listener =
        tokio::net::TcpListener::bind(address.as_deref().unwrap_or("127.0.0.1:0")).await?;
    let folder = tempfile::tempdir()?;
    let store = Store::open(&folder.path().join("demo.db").to_string_lossy()).await?;

    // The breaker judges a run half a minute after its end, so the story starts in the past.
    let seconds_ago = Arc::new(AtomicI64::new(60));
    let offset = Arc::clone(&seconds_ago);
    let clock =
        move || Timestamp::now() - SignedDuration::from_secs(offset.load(Ordering::Relaxed));
    let options = Options {
        clock: Some(Arc::new(clock)),
        ..Options::default()
    };
    let control = Control::open(store, options).await?;
    control.import_policy(&Policy::from_yaml(POLICY)?).await?;

    let token = |user, role, project| tokens::create(control.store(), user, role, project);
    let first = token("admin-1", Role::Admin, None).await?;
    let second = token("admin-2", Role::Admin, None).await?;
    let worker = token("worker", Role::Worker, Some(PROJECT)).await?;
    let admin = control.authenticate(&first).await?;
    let worker = control.authenticate(&worker).await?;
    activity::finished_runs(&control, &admin, &worker).await?;
    seconds_ago.store(0, Ordering::Relaxed);
    control.run_routine(&admin, BREAKER).await?;
    activity::waiting_runs(&control, &worker).await?;

    println!(
        "The console is at http://{}/console",
        listener.local_addr()?
    );
    println!("Sign in as admin-1 with {first}");
    println!("Sign in as admin-2 with {second}");
    println!("Ctrl-C ends the demo and deletes its data.");
    let router = api::router(control.clone()).merge(console::router(control));
    tokio::select! {
        served = axum::serve(listener, router) => served?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    Ok(())
}
