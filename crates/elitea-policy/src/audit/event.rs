//! An audit event and its one canonical spelling. The order of the fields is part of the format.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::named::named_enum;

named_enum! {
    /// The type of an event.
    #[schemars(rename = "AuditKind")]
    pub enum Kind {
        /// A row of the approval ledger, or the use of an approval.
        Approval = "ai.elitea.security.v1.agent.approval",
        /// A run was allowed past a cap.
        CapOverride = "ai.elitea.security.v1.agent.cap.override",
        /// The breaker stopped an agent.
        Breaker = "ai.elitea.security.v1.agent.breaker",
        /// A suspension, a stopped run or a change to an agent's record.
        Lifecycle = "ai.elitea.security.v1.agent.lifecycle",
        /// A change to the policy, a setting or a token.
        ConfigChanged = "ai.elitea.security.v1.config.changed",
    }
}

impl Kind {
    /// The OCSF class: API activity or entity management.
    pub(super) fn ocsf_class(self) -> u32 {
        match self {
            Self::Approval | Self::CapOverride => 6003,
            Self::Breaker | Self::Lifecycle | Self::ConfigChanged => 3004,
        }
    }
}

named_enum! {
    /// Whether an event let something happen.
    #[schemars(rename = "AuditEffect")]
    pub enum Effect {
        /// It did.
        Allow = "allow",
        /// It stopped something.
        Deny = "deny",
    }
}

/// A CloudEvents 1.0 event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AuditEvent")]
pub struct Event {
    /// Always `1.0`.
    pub specversion: String,
    /// A lower-case UUID.
    pub id: String,
    /// The service that wrote it.
    pub source: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// `resource_type/resource_id`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    /// When it happened.
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// Always `application/json`.
    pub datacontenttype: String,
    /// The version of `data`.
    pub dataschema: String,
    /// The chain: a project id, or 0 for the platform.
    pub partitionkey: String,
    /// Its place in the chain from 1, as 20 digits.
    pub sequence: String,
    /// The OCSF class.
    pub ocsfclassuid: u32,
    /// The OCSF category.
    pub ocsfcategoryuid: u32,
    /// What happened.
    pub data: Data,
}

/// Declares [`Data`] so that every text field is omitted when empty and is seen by the validator.
macro_rules! data {
    ($({ $($(#[$attribute:meta])* $field:ident: $type:ty,)* } [$($text:ident),*])+) => {
        /// What happened. A field that does not apply is empty.
        #[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[schemars(rename = "AuditData")]
        #[expect(missing_docs, reason = "the names are the wire format, which docs/audit.md explains")]
        pub struct Data {
            $(
                $($(#[$attribute])* pub $field: $type,)*
                $(#[serde(skip_serializing_if = "String::is_empty")] pub $text: String,)*
            )+
        }

        impl Data {
            pub(super) fn optional_texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
                [$($((stringify!($text), self.$text.as_str()),)*)+].into_iter()
            }
        }
    };
}

data! {
    {
        tenant_project_id: u32,
        action: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        effect: Option<Effect>,
        reasons: Vec<String>,
    }
    [principal_ref]
    { actor_chain: Vec<String>, }
    [actor_fidelity]
    {
        #[serde(skip_serializing_if = "is_zero")]
        calling_application_id: u64,
    }
    [
        authentication_ref, agent_binding_id, authority_id, mandate_ref, delegation_ref, grant_ref,
        workload_id, execution_id, invocation_id, decision_id, resource_type, resource_id,
        policy_revision_id
    ]
    { authorization_epoch: u64, revocation_epoch: u64, }
    [arrangement, correlation_id, chain_head]
    {
        #[serde(skip_serializing_if = "is_zero")]
        chain_length: u64,
    }
    [tool_name, toolkit_name, arguments_digest]
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl Event {
    /// The text that is hashed: compact JSON in field order, with HTML's characters escaped.
    pub fn canonical(&self) -> String {
        // Strings, numbers and lists of them always serialize.
        let json = serde_json::to_string(self).unwrap_or_default();
        let mut canonical = String::with_capacity(json.len());
        let mut copied = 0;
        for (at, found) in json.match_indices(['<', '>', '&', '\u{2028}', '\u{2029}']) {
            canonical += &json[copied..at];
            canonical.extend(found.chars().map(|c| format!("\\u{:04x}", u32::from(c))));
            copied = at + found.len();
        }
        canonical + &json[copied..]
    }
}
