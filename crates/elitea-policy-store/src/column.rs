//! How values become integers and text, the two types that both databases treat alike.

use elitea_policy::access::Role;
use elitea_policy::approval::ApprovalRule;
use elitea_policy::breaker::{Override, ToolCall, Trip};
use elitea_policy::caps::{Cap, RunCaps, Used};
use elitea_policy::guardrail::Verdict;
use elitea_policy::ledger::{
    Action, OnApprovalRequired, Origin, Outcome, PauseKind, PausePath, Phase,
};
use elitea_policy::supervision::{RunState, Spend};
use elitea_policy::suspension::{ResumeRule, Scope, Source};
use elitea_policy::{Money, Tier, Timestamp};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::{Result, StoreError};

/// A statement's parameter. PostgreSQL needs the type of a null too.
#[derive(Debug)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
}

/// Something that can be a parameter.
pub(crate) trait Param {
    const NULL: Value;

    fn value(&self) -> Value;
}

/// Something that can be read back.
pub(crate) trait Column: Param + Sized {
    fn parse(value: Value) -> Option<Self>;

    fn read(row: &AnyRow, index: usize, name: &'static str) -> Result<Self> {
        let value = match Self::NULL {
            Value::Integer(_) => row.try_get(index).map(Value::Integer),
            Value::Text(_) => row.try_get(index).map(Value::Text),
        };
        value
            .ok()
            .and_then(Self::parse)
            .ok_or(StoreError::Unreadable(name))
    }
}

/// The parameters `$1`, `$2`, ... of a statement.
macro_rules! params {
    ($($param:expr),* $(,)?) => { vec![$($crate::column::Param::value(&$param)),*] };
}
pub(crate) use params;

impl Param for &str {
    const NULL: Value = Value::Text(None);

    fn value(&self) -> Value {
        Value::Text(Some((*self).to_owned()))
    }
}

impl<T: Param> Param for Option<T> {
    const NULL: Value = T::NULL;

    fn value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::value)
    }
}

impl<T: Column> Column for Option<T> {
    fn parse(value: Value) -> Option<Self> {
        match value {
            Value::Integer(None) | Value::Text(None) => Some(None),
            present => T::parse(present).map(Some),
        }
    }
}

/// Implements both traits for types that are stored as `$variant`.
macro_rules! columns {
    ($variant:ident, |$own:ident| $write:expr, |$stored:ident| $parse:expr, $($type:ty),+) => {$(
        impl Param for $type {
            const NULL: Value = Value::$variant(None);

            fn value(&self) -> Value {
                let $own = self;
                Value::$variant(Some($write))
            }
        }

        impl Column for $type {
            fn parse(value: Value) -> Option<Self> {
                let Value::$variant(Some($stored)) = value else { return None };
                $parse
            }
        }
    )+};
}

columns!(Integer, |n| (*n).into(), |n| n.try_into().ok(), u32);
columns!(
    Integer,
    |n| (*n).try_into().unwrap_or(i64::MAX),
    |n| n.try_into().ok(),
    u64
);
columns!(Integer, |flag| (*flag).into(), |n| Some(n != 0), bool);
columns!(
    Integer,
    |time| time.as_microsecond(),
    |n| Self::from_microsecond(n).ok(),
    Timestamp
);
columns!(
    Integer,
    |amount| amount.nanos().try_into().unwrap_or(i64::MAX),
    |n| n.try_into().ok().map(Self::from_nanos),
    Money
);
columns!(Text, |text| text.clone(), |text| Some(text), String);
columns! {
    Text,
    |named| named.as_str().to_owned(),
    |name| Self::deserialize(StrDeserializer::<Error>::new(&name)).ok(),
    Action, Cap, OnApprovalRequired, Origin, Outcome, PauseKind, PausePath, Phase, ResumeRule,
    Role, RunState, Scope, Source, Tier
}
columns! {
    Text,
    // None of these has a map with keys that are not text, so none fails to serialize.
    |data| serde_json::to_string(data).unwrap_or_default(),
    |json| serde_json::from_str(&json).ok(),
    ApprovalRule, Override, RunCaps, Spend, ToolCall, Trip, Used, Verdict, Vec<String>, serde_json::Value,
    Box<serde_json::value::RawValue>
}
