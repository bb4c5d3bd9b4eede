//! Exports: one event a line, with its hashes. The file itself says where to go on.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, BufWriter, Read, Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use elitea_policy::audit::{Break, Entry, Head, Row, Verifier};
use elitea_policy_store::{ChainReport, Store};

use super::{Heads, chains};
use crate::config::Storage;

/// Far more than the validator lets an event hold.
const LONGEST_LINE: u64 = 1 << 20;
const LINE_START: &[u8] = br#"{"event":"#;

#[derive(Args)]
pub(crate) struct Export {
    /// Only this chain; 0 is the platform's
    #[arg(long, value_name = "ID")]
    project: Option<u32>,
    /// Add to this file the events that it does not have yet [default: standard output]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Start after the event with this sequence
    #[arg(
        long,
        value_name = "SEQUENCE",
        requires = "project",
        conflicts_with = "output"
    )]
    after: Option<u64>,
    #[command(flatten)]
    storage: Storage,
}

pub(super) async fn run(flags: Export) -> Result<Vec<ChainReport>> {
    let store = flags.storage.open_existing().await?;
    let mut anchors = Heads::new();
    if let (Some(chain), Some(sequence @ 1..)) = (flags.project, flags.after) {
        let rows = store
            .read()
            .await?
            .audit_rows(chain, Some(sequence.saturating_add(1)))
            .await?;
        let anchor = rows.first().filter(|row| row.sequence == sequence);
        anchors.insert(
            chain,
            anchor
                .with_context(|| format!("chain {chain} has no event {sequence}"))?
                .head(),
        );
    }
    let reports = match &flags.output {
        None => write(&store, flags.project, &anchors, stdout()).await?,
        Some(path) => append(&store, flags.project, path)
            .await
            .with_context(|| path.display().to_string())?,
    };
    for found in reports.iter().filter_map(|report| report.first_break) {
        eprintln!("{found}");
    }
    Ok(reports)
}

async fn append(store: &Store, only: Option<u32>, path: &Path) -> Result<Vec<ChainReport>> {
    let mut file = OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(path)?;
    file.try_lock()
        .context("another export is writing this file")?;
    let contents = Contents::read(&file, &Heads::new())?;
    let exported = contents.reports();
    if exported.iter().any(|report| !report.intact) {
        return Ok(exported);
    }
    file.set_len(contents.whole_bytes)?;
    if !contents.ends_with_newline {
        file.write_all(b"\n")?;
    }
    let anchors = exported
        .into_iter()
        .map(|report| (report.head.project_id, report.head));
    let reports = write(store, only, &anchors.collect(), &file).await?;
    file.sync_all()?;
    Ok(reports)
}

async fn write(
    store: &Store,
    only: Option<u32>,
    anchors: &Heads,
    out: impl Write,
) -> Result<Vec<ChainReport>> {
    let (mut out, mut reports) = (BufWriter::new(out), Vec::new());
    for chain in chains(store, only, anchors).await? {
        let anchor = anchors
            .get(&chain)
            .cloned()
            .unwrap_or_else(|| Head::genesis(chain));
        let mut walk = store.walk_chain(Verifier::after(anchor)).await?;
        while let rows @ [_, ..] = walk.next_rows().await?.as_slice() {
            for row in rows {
                let Entry {
                    event,
                    prev_hash,
                    hash,
                } = row.decode()?;
                let event = event.canonical();
                writeln!(
                    out,
                    r#"{{"event":{event},"prev_hash":"{prev_hash}","hash":"{hash}"}}"#
                )?;
            }
        }
        reports.push(walk.finish().await?);
    }
    out.flush()?;
    Ok(reports)
}

pub(super) fn verify_file(path: &Path, saved: &Heads) -> Result<Vec<ChainReport>> {
    let contents = File::open(path)
        .map_err(Into::into)
        .and_then(|file| Contents::read(&file, saved));
    let contents = contents.with_context(|| path.display().to_string())?;
    if contents.whole_bytes == 0 && !contents.is_torn {
        bail!("{}: the file is empty", path.display());
    }
    if contents.is_torn {
        bail!(
            "{}: the last line is cut short; `audit export --output` repairs it",
            path.display()
        );
    }
    Ok(contents.reports())
}

/// What an export holds.
struct Contents {
    chains: BTreeMap<u32, (Verifier, Option<Break>)>,
    /// Its length without a last line that an interrupted export left unfinished.
    whole_bytes: u64,
    is_torn: bool,
    ends_with_newline: bool,
}

impl Contents {
    fn read(file: &File, saved: &Heads) -> Result<Self> {
        let start = |chain: u32| {
            (
                Verifier::after(Head::genesis(chain)).through(saved.get(&chain).cloned()),
                None,
            )
        };
        let mut contents = Self {
            chains: saved.keys().map(|&chain| (chain, start(chain))).collect(),
            whole_bytes: 0,
            is_torn: false,
            ends_with_newline: true,
        };
        let (mut file, mut line) = (BufReader::new(file), Vec::new());
        for number in 1u64.. {
            line.clear();
            let length = file
                .by_ref()
                .take(LONGEST_LINE + 1)
                .read_until(b'\n', &mut line)? as u64;
            if length == 0 {
                break;
            }
            let json = line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&line)
                .trim_ascii();
            let is_last = !line.ends_with(b"\n");
            if is_last && length > LONGEST_LINE {
                bail!("line {number} is not an exported audit event: it is longer than 1 MiB");
            }
            match serde_json::from_slice::<Entry>(json).map(Row::from) {
                Ok(row) => {
                    let chain = contents.chains.entry(row.project_id);
                    let (verifier, first_break) = chain.or_insert_with(|| start(row.project_id));
                    *first_break = first_break.or_else(|| verifier.check(&row).err());
                }
                Err(_) if json.is_empty() => {}
                Err(error)
                    if is_last
                        && error.is_eof()
                        && json.iter().zip(LINE_START).all(|(a, b)| a == b) =>
                {
                    contents.is_torn = true;
                    break;
                }
                Err(error) => bail!("line {number} is not an exported audit event: {error}"),
            }
            contents.whole_bytes += length;
            contents.ends_with_newline = !is_last;
        }
        Ok(contents)
    }

    fn reports(&self) -> Vec<ChainReport> {
        let report = |(verifier, first_break): &(Verifier, Option<Break>)| {
            ChainReport::new(
                verifier,
                first_break.or_else(|| verifier.finish(verifier.reached()).err()),
            )
        };
        self.chains.values().map(report).collect()
    }
}
