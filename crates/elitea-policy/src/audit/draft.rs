//! An event before it has a place in a chain.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::validate::{name_or_digest, reason};
use super::{Data, Effect, Event, Kind};

/// Who did something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Actor {
    /// The user with this id.
    User(u32),
    /// The platform itself.
    Platform,
    /// The circuit breaker.
    Breaker,
    /// Someone with direct access to the database, at the command line.
    Operator,
}

impl Actor {
    /// The user's id, if a user acted.
    pub fn user_id(self) -> Option<u32> {
        match self {
            Self::User(id) => Some(id),
            _ => None,
        }
    }
}

/// An event without its id, time and sequence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Draft {
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// What happened.
    pub data: Data,
}

impl Draft {
    /// An event for the chain of `project_id`.
    pub fn new(kind: Kind, action: impl Into<String>, project_id: u32, actor: Actor) -> Self {
        let principal_ref = match actor {
            Actor::User(id) => format!("user:{id}"),
            Actor::Platform => "system:elitea-main".to_owned(),
            Actor::Breaker => "system:agent_breaker".to_owned(),
            Actor::Operator => "system:command_line".to_owned(),
        };
        let fidelity = actor.user_id().map(|_| "attributed");
        let data = Data {
            tenant_project_id: project_id,
            action: action.into(),
            principal_ref,
            actor_fidelity: fidelity.unwrap_or_default().to_owned(),
            ..Data::default()
        };
        Self { kind, data }
    }

    /// Names what the event is about.
    pub fn about(mut self, resource_type: &str, resource_id: impl Display) -> Self {
        self.data.resource_type = resource_type.to_owned();
        self.data.resource_id = name_or_digest(&resource_id.to_string());
        self
    }

    /// Adds the reason `key:value`. A value that is not a short lower-case code becomes its digest.
    pub fn reason(mut self, key: &str, value: impl Display) -> Self {
        self.data.reasons.push(reason(key, &value.to_string()));
        self
    }

    /// Adds a [`reason`](Self::reason) if there is a value.
    pub(crate) fn reason_if(self, key: &str, value: Option<impl Display>) -> Self {
        value
            .into_iter()
            .fold(self, |draft, value| draft.reason(key, value))
    }

    /// Says whether the event let something happen.
    pub fn effect(mut self, effect: Effect) -> Self {
        self.data.effect = Some(effect);
        self
    }

    pub(super) fn place(self, sequence: u64, id: &str, time: Timestamp) -> Event {
        let Self { kind, data } = self;
        let subject = match (data.resource_type.as_str(), data.resource_id.as_str()) {
            ("", _) | (_, "") => String::new(),
            (resource_type, resource_id) => format!("{resource_type}/{resource_id}"),
        };
        Event {
            specversion: "1.0".to_owned(),
            id: id.to_owned(),
            source: "elitea-main".to_owned(),
            kind,
            subject,
            time,
            datacontenttype: "application/json".to_owned(),
            dataschema: "urn:elitea:security-audit:v1".to_owned(),
            partitionkey: data.tenant_project_id.to_string(),
            sequence: format!("{sequence:020}"),
            ocsfclassuid: kind.ocsf_class(),
            ocsfcategoryuid: kind.ocsf_class() / 1000,
            data,
        }
    }
}
