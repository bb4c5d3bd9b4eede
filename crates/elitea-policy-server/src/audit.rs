//! `audit`: verifying and exporting the chains.

mod export;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use elitea_policy::audit::Head;
use elitea_policy::document;
use elitea_policy_store::{ChainReport, Store};

use crate::config::{Storage, read};

const BROKEN: u8 = 3;

type Heads = BTreeMap<u32, Head>;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check every chain. Exit 0: intact. 3: broken. 2: usage. 1: could not check
    Verify(Verify),
    /// Write the events as JSON Lines, verifying each. Exit 3 if a chain is broken
    Export(export::Export),
}

#[derive(Args)]
pub(crate) struct Verify {
    /// Only this chain; 0 is the platform's
    #[arg(long, value_name = "ID")]
    project: Option<u32>,
    /// Heads saved earlier, which the chains must still pass through
    #[arg(long, value_name = "FILE")]
    heads: Option<PathBuf>,
    /// Save the heads here if every chain is intact
    #[arg(long, value_name = "FILE")]
    save_heads: Option<PathBuf>,
    /// Check this export, and no database
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    storage: Storage,
}

pub(crate) async fn run(command: Command) -> Result<ExitCode> {
    let reports = match command {
        Command::Verify(flags) => verify(flags).await?,
        Command::Export(flags) => export::run(flags).await?,
    };
    let intact = reports.iter().all(|report| report.intact);
    Ok(if intact {
        ExitCode::SUCCESS
    } else {
        BROKEN.into()
    })
}

async fn verify(flags: Verify) -> Result<Vec<ChainReport>> {
    let mut heads = flags
        .heads
        .as_deref()
        .map(read_heads)
        .transpose()?
        .unwrap_or_default();
    let mut reports = Vec::new();
    if let Some(path) = &flags.export {
        reports = export::verify_file(path, &heads)?;
        reports.retain(|report| flags.project.is_none_or(|id| id == report.head.project_id));
    } else {
        let store = flags.storage.open_existing().await?;
        for chain in chains(&store, flags.project, &heads).await? {
            reports.push(
                store
                    .verify_chain(chain, heads.get(&chain).cloned())
                    .await?,
            );
        }
    }
    for ChainReport {
        head, first_break, ..
    } in &reports
    {
        let Head {
            project_id,
            last_seq,
            last_hash,
        } = head;
        match first_break {
            Some(found) => writeln!(stdout(), "{found}")?,
            None => writeln!(
                stdout(),
                "audit chain {project_id} is intact: {last_seq} events, head {last_hash}"
            )?,
        }
    }
    if reports.is_empty() {
        writeln!(stdout(), "there are no audit events")?;
    }
    if let Some(path) = flags
        .save_heads
        .filter(|_| reports.iter().all(|report| report.intact))
    {
        heads.extend(
            reports
                .iter()
                .map(|report| (report.head.project_id, report.head.clone())),
        );
        let json = serde_json::to_string_pretty(&Vec::from_iter(heads.values()))? + "\n";
        std::fs::write(&path, json).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(reports)
}

/// A chain that is known elsewhere is checked even if the database has no trace of it.
async fn chains(store: &Store, only: Option<u32>, known: &Heads) -> Result<BTreeSet<u32>> {
    if let Some(chain) = only {
        return Ok([chain].into());
    }
    let stored = store.read().await?.chains().await?;
    Ok(stored.into_iter().chain(known.keys().copied()).collect())
}

fn read_heads(path: &Path) -> Result<Heads> {
    let heads: Vec<Head> =
        document::read_strict(&read(path)?, "HEADS_INVALID", |root| root.deserialize())
            .with_context(|| path.display().to_string())?;
    Ok(heads
        .into_iter()
        .map(|head| (head.project_id, head))
        .collect())
}
