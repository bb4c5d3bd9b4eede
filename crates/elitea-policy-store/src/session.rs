//! Connections and transactions. Every value reaches the database as a parameter.

use std::ops::{Deref, DerefMut};

use elitea_policy::Timestamp;
use elitea_policy::audit::Draft;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};

use crate::column::{Column, Param, Value};
use crate::connect::Dialect;
use crate::pool::Link;
use crate::record::Record;
use crate::{PAGE, Result, StoreError};

/// Both databases take at least 32,766 parameters in a statement.
const ROWS_PER_STATEMENT: usize = 128;

/// A connection on which to read.
pub struct Reader {
    pub(crate) link: Link,
    pub(crate) dialect: Dialect,
}

/// A transaction, which can also read. Dropping it discards what it wrote.
pub struct Writer {
    reader: Reader,
    now: Timestamp,
    pub(crate) events: Vec<(String, Draft)>,
}

/// The conditions of a list. Only those that apply are written, so that indexes serve them.
#[derive(Default)]
pub(crate) struct Filter {
    conditions: String,
    params: Vec<Value>,
}

impl Filter {
    /// Adds a comparison such as `id <`, if there is a value to compare with.
    pub(crate) fn with(mut self, comparison: &str, value: Option<impl Param>) -> Self {
        if let Some(value) = value {
            self.params.push(value.value());
            self.conditions += &format!(" AND {comparison} ${}", self.params.len());
        }
        self
    }

    /// Selects by whether a column is null, if asked to.
    pub(crate) fn null(mut self, column: &'static str, is_null: Option<bool>) -> Self {
        if let Some(is_null) = is_null {
            let not = if is_null { "" } else { " NOT" };
            self.conditions += &format!(" AND {column} IS{not} NULL");
        }
        self
    }
}

impl Reader {
    fn query(&self, sql: &str, params: Vec<Value>) -> Result<Query<'static, Any, AnyArguments>> {
        // A SQLite transaction holds the whole database already.
        let sql = match self.dialect {
            Dialect::Sqlite => sql.trim_end_matches(" FOR UPDATE"),
            Dialect::Postgres => sql,
        };
        params.into_iter().try_fold(
            sqlx::query(AssertSqlSafe(sql)),
            |query, param| match param {
                Value::Text(Some(text)) if text.contains('\0') => Err(StoreError::Nul),
                Value::Text(text) => Ok(query.bind(text)),
                Value::Integer(number) => Ok(query.bind(number)),
            },
        )
    }

    pub(crate) async fn rows(&mut self, sql: &str, params: Vec<Value>) -> Result<Vec<AnyRow>> {
        let rows = self.query(sql, params)?.fetch_all(self.link.ask()?).await?;
        self.link.answered();
        Ok(rows)
    }

    /// The first column of every row.
    pub(crate) async fn values<T: Column>(
        &mut self,
        sql: &str,
        params: Vec<Value>,
    ) -> Result<Vec<T>> {
        let rows = self.rows(sql, params).await?;
        rows.iter().map(|row| T::read(row, 0, "1")).collect()
    }

    /// The first column of a query that gives at most one row.
    pub(crate) async fn value<T: Column>(
        &mut self,
        sql: &str,
        params: Vec<Value>,
    ) -> Result<Option<T>> {
        Ok(self.values(sql, params).await?.pop())
    }

    /// The records that a clause such as `WHERE id > $1` selects.
    pub(crate) async fn select<R: Record>(
        &mut self,
        clause: &str,
        params: Vec<Value>,
    ) -> Result<Vec<R>> {
        let sql = format!(
            "SELECT {} FROM {} {clause}",
            R::COLUMNS.join(", "),
            R::TABLE
        );
        self.rows(&sql, params).await?.iter().map(R::read).collect()
    }

    /// The record of a clause that selects at most one.
    pub(crate) async fn find<R: Record>(
        &mut self,
        clause: &str,
        params: Vec<Value>,
    ) -> Result<Option<R>> {
        Ok(self.select(clause, params).await?.pop())
    }

    /// One page of the records whose `key` is below `before`, in descending order.
    pub(crate) async fn page<R: Record>(
        &mut self,
        filter: Filter,
        key: &'static str,
        before: Option<impl Param>,
    ) -> Result<Vec<R>> {
        let Filter { conditions, params } = filter.with(&format!("{key} <"), before);
        let clause = format!("WHERE TRUE{conditions} ORDER BY {key} DESC LIMIT {PAGE}");
        self.select(&clause, params).await
    }
}

impl Writer {
    pub(crate) fn new(reader: Reader, now: Timestamp) -> Self {
        Self {
            reader,
            now,
            events: Vec::new(),
        }
    }

    /// The time of this transaction.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Adds the audit events to their chains and makes everything durable.
    pub async fn commit(mut self) -> Result<()> {
        self.append_events().await?;
        Ok(self.reader.link.commit().await?)
    }

    /// Runs SQL statements as they are. This is for migrations and for tools that repair or test.
    pub async fn script(&mut self, sql: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(self.link.ask()?)
            .await?;
        Ok(())
    }

    /// Runs a statement and says how many rows it changed.
    pub(crate) async fn execute(&mut self, sql: &str, params: Vec<Value>) -> Result<u64> {
        Ok(self
            .query(sql, params)?
            .execute(self.link.ask()?)
            .await?
            .rows_affected())
    }

    /// Inserts a record. `conflict` is empty or an `ON CONFLICT` clause.
    pub(crate) async fn insert<R: Record>(&mut self, record: &R, conflict: &str) -> Result<()> {
        let sql = insert_sql(R::TABLE, R::COLUMNS, 1, conflict);
        self.execute(&sql, record.values()).await.map(drop)
    }

    pub(crate) async fn insert_all<R: Record>(&mut self, records: &[R]) -> Result<()> {
        for chunk in records.chunks(ROWS_PER_STATEMENT) {
            let sql = insert_sql(R::TABLE, R::COLUMNS, chunk.len(), "");
            self.execute(&sql, chunk.iter().flat_map(R::values).collect())
                .await?;
        }
        Ok(())
    }

    /// Inserts a record whose first column, `id`, the database chooses, and returns that.
    pub(crate) async fn insert_numbered<R: Record, Id: Column>(
        &mut self,
        record: &R,
    ) -> Result<Id> {
        let sql = insert_sql(
            R::TABLE,
            R::COLUMNS.get(1..).unwrap_or_default(),
            1,
            "RETURNING id",
        );
        let id = self.value(&sql, record.values().split_off(1)).await?;
        id.ok_or(StoreError::Unreadable("id"))
    }

    /// Saves a record's columns from `first` on, in the row that its first column names.
    pub(crate) async fn update_from<R: Record>(&mut self, record: &R, first: &str) -> Result<()> {
        let key = R::COLUMNS.first().unwrap_or(&"");
        let fixed = R::COLUMNS
            .iter()
            .take_while(|&&column| column != first)
            .count();
        let changing = R::COLUMNS.iter().skip(fixed).zip(2..);
        let set: Vec<_> = changing
            .map(|(column, n)| format!("{column} = ${n}"))
            .collect();
        let sql = format!(
            "UPDATE {} SET {} WHERE {key} = $1",
            R::TABLE,
            set.join(", ")
        );
        let mut values = record.values();
        values.drain(1..fixed);
        self.execute(&sql, values).await.map(drop)
    }
}

fn insert_sql(table: &str, columns: &[&str], rows: usize, rest: &str) -> String {
    let places: Vec<_> = (1..=rows * columns.len())
        .map(|n| format!("${n}"))
        .collect();
    let rows: Vec<_> = places
        .chunks(columns.len())
        .map(|row| row.join(", "))
        .collect();
    let (columns, rows) = (columns.join(", "), rows.join("), ("));
    format!("INSERT INTO {table} ({columns}) VALUES ({rows}) {rest}")
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl DerefMut for Writer {
    fn deref_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}
