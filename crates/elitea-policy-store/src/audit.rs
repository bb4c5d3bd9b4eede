//! The audit chains.

use elitea_policy::audit::{Break, Draft, Head, Row, Verifier};
use schemars::JsonSchema;
use serde::Serialize;

use crate::column::{Column, params};
use crate::connect::Dialect;
use crate::record::{Record, record};
use crate::session::Filter;
use crate::{Reader, Result, Store, StoreError, Writer, new_id};

const ROWS_PER_READ: u32 = 2000;
const ADD_AND_MOVE_HEAD: &str =
    "WITH added AS (INSERT INTO audit_events VALUES ($1, $2, $3, $4, $5, $6))
    UPDATE audit_heads SET last_seq = $2, last_hash = $6 WHERE project_id = $1";

record!(Row in "audit_events": project_id, sequence, event_id, event, prev_hash, hash);
record!(Head in "audit_heads": project_id, last_seq, last_hash);

/// The result of checking one chain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ChainReport {
    /// Whether every event is as it was written.
    pub intact: bool,
    /// The last event that was found intact.
    pub head: Head,
    /// The first event that cannot be trusted.
    pub first_break: Option<Break>,
}

impl ChainReport {
    /// What a verifier has found so far.
    pub fn new(verifier: &Verifier, first_break: Option<Break>) -> Self {
        Self {
            intact: first_break.is_none(),
            head: verifier.reached().clone(),
            first_break,
        }
    }
}

/// Reads and verifies a chain, up to where it ended when the walk began.
#[derive(Debug)]
pub struct ChainWalk {
    store: Store,
    verifier: Verifier,
    head: Head,
    last: u64,
    first_break: Option<Break>,
}

impl ChainWalk {
    /// The next intact rows. It is empty at the end of the chain, and after a break.
    pub async fn next_rows(&mut self) -> Result<Vec<Row>> {
        if self.first_break.is_some() {
            return Ok(Vec::new());
        }
        let clause = format!(
            "WHERE project_id = $1 AND sequence > $2 AND sequence <= $3
            ORDER BY sequence LIMIT {ROWS_PER_READ}"
        );
        let params = params![
            self.head.project_id,
            self.verifier.reached().last_seq,
            self.last
        ];
        let mut rows: Vec<Row> = self.store.read().await?.select(&clause, params).await?;
        if rows.is_empty() {
            self.first_break = self.verifier.finish(&self.head).err();
        }
        rows.retain(|row| {
            self.first_break = self.first_break.or_else(|| self.verifier.check(row).err());
            self.first_break.is_none()
        });
        Ok(rows)
    }

    /// Reads the rest, and says what was found.
    pub async fn finish(mut self) -> Result<ChainReport> {
        while !self.next_rows().await?.is_empty() {}
        Ok(ChainReport::new(&self.verifier, self.first_break))
    }
}

impl Store {
    /// Starts to read a chain after the row that the verifier has reached.
    pub async fn walk_chain(&self, verifier: Verifier) -> Result<ChainWalk> {
        let project_id = verifier.reached().project_id;
        // One statement, so that a commit cannot fall between the head and the last row.
        let sql = "SELECT
            (SELECT last_seq FROM audit_heads WHERE project_id = $1),
            (SELECT last_hash FROM audit_heads WHERE project_id = $1),
            (SELECT MAX(sequence) FROM audit_events WHERE project_id = $1)";
        let row = self
            .read()
            .await?
            .rows(sql, params![project_id])
            .await?
            .pop();
        let row = row.ok_or(StoreError::Unreadable("last_seq"))?;
        let genesis = Head::genesis(project_id);
        let head = Head {
            project_id,
            last_seq: Option::read(&row, 0, "last_seq")?.unwrap_or(genesis.last_seq),
            last_hash: Option::read(&row, 1, "last_hash")?.unwrap_or(genesis.last_hash),
        };
        Ok(ChainWalk {
            store: self.clone(),
            verifier,
            head,
            last: Option::read(&row, 2, "sequence")?.unwrap_or(0),
            first_break: None,
        })
    }

    /// Checks a whole chain against its head, and against one that was `saved` elsewhere.
    pub async fn verify_chain(&self, project_id: u32, saved: Option<Head>) -> Result<ChainReport> {
        let verifier = Verifier::after(Head::genesis(project_id)).through(saved);
        self.walk_chain(verifier).await?.finish().await
    }
}

impl Reader {
    /// Every chain that has a head or an event.
    pub async fn chains(&mut self) -> Result<Vec<u32>> {
        let sql = "SELECT project_id FROM audit_heads
            UNION SELECT DISTINCT project_id FROM audit_events ORDER BY 1";
        self.values(sql, params![]).await
    }

    /// A page of a chain, newest first.
    pub async fn audit_rows(&mut self, project_id: u32, before: Option<u64>) -> Result<Vec<Row>> {
        let filter = Filter::default().with("project_id =", Some(project_id));
        self.page(filter, "sequence", before).await
    }
}

impl Writer {
    /// Adds an event to its project's chain when this transaction commits, and returns its id.
    pub fn audit(&mut self, event: Draft) -> String {
        let id = new_id();
        self.events.push((id.clone(), event));
        id
    }

    /// Heads are locked last and in order of project: briefly, and without deadlock.
    pub(crate) async fn append_events(&mut self) -> Result<()> {
        let mut events = std::mem::take(&mut self.events);
        let chain = |(_, event): &(String, Draft)| event.data.tenant_project_id;
        events.sort_by_key(chain);
        let mut events = events.into_iter().peekable();
        while let Some(project_id) = events.peek().map(chain) {
            let mut head = self.lock_head(project_id).await?;
            let mut rows = Vec::new();
            while let Some((id, event)) = events.next_if(|next| chain(next) == project_id) {
                rows.push(head.append(event, &id, self.now())?);
            }
            // Every other writer of the chain waits meanwhile, so a round trip is worth saving.
            if let ([row], Dialect::Postgres) = (rows.as_slice(), self.dialect) {
                self.execute(ADD_AND_MOVE_HEAD, row.values()).await?;
            } else {
                self.insert_all(&rows).await?;
                self.update_from(&head, "last_seq").await?;
            }
        }
        Ok(())
    }

    async fn lock_head(&mut self, project_id: u32) -> Result<Head> {
        loop {
            if let Some(head) = self
                .find("WHERE project_id = $1 FOR UPDATE", params![project_id])
                .await?
            {
                return Ok(head);
            }
            self.insert(&Head::genesis(project_id), "ON CONFLICT DO NOTHING")
                .await?;
        }
    }
}
