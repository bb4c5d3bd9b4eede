//! The caps that an agent's author asks for.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cap, RunCaps};
use crate::{Money, Policy, Refusal, Tier, did_you_mean};

const AUTHOR_CAPS: [Cap; 4] = [
    Cap::MaxToolCalls,
    Cap::MaxModelTurns,
    Cap::MaxSpend,
    Cap::MaxRecordsRead,
];

/// An agent's own `run_caps`. They can only lower the caps of its tier.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct AuthorCaps(RunCaps);

/// Why an agent's `run_caps` are refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct AuthorCapsError(Fault);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("meta.run_caps must be a mapping of caps to numbers")]
    Shape,
    #[error("meta.run_caps.{} is not a cap that an agent can set; {advice}", key.escape_debug())]
    Unknown { key: String, advice: String },
    #[error("meta.run_caps.{0} must be above 0 and {expected}", expected = .0.expectation())]
    OutOfRange(Cap),
    #[error(
        "meta.run_caps.{cap} is {}, above the platform cap {} for {tier} tier agents: \
         an agent can lower a run cap, never raise it",
        cap.amount(*requested),
        cap.amount(*tier_cap)
    )]
    AboveTier {
        cap: Cap,
        tier: Tier,
        tier_cap: u64,
        requested: u64,
    },
}

impl AuthorCapsError {
    /// The key of `run_caps` that is wrong.
    pub fn key(&self) -> Option<&str> {
        match &self.0 {
            Fault::Shape => None,
            Fault::Unknown { key, .. } => Some(key),
            Fault::OutOfRange(cap) | Fault::AboveTier { cap, .. } => Some(cap.as_str()),
        }
    }
}

impl Refusal for AuthorCapsError {
    fn code(&self) -> &'static str {
        match self.0 {
            Fault::AboveTier { .. } => "RUN_CAP_ABOVE_TIER",
            _ => "RUN_CAP_INVALID",
        }
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        let mut details = Vec::from_iter(self.key().map(|key| ("cap", key.into())));
        if let Fault::AboveTier {
            cap,
            tier,
            tier_cap,
            requested,
        } = self.0
        {
            details.push(("tier", tier.as_str().into()));
            details.push(("tier_cap", cap.amount(tier_cap)));
            details.push(("requested", cap.amount(requested)));
        }
        details
    }
}

impl AuthorCaps {
    /// Reads an agent's `run_caps`. A null, for all or for one cap, sets nothing.
    pub fn from_json(run_caps: &Value) -> Result<Self, AuthorCapsError> {
        let mut caps = RunCaps::default();
        for entry in entries(run_caps) {
            let (cap, units) = entry.map_err(AuthorCapsError)?;
            caps = caps.with(cap, units);
        }
        Ok(Self(caps))
    }

    fn iter(&self) -> impl Iterator<Item = (Cap, u64)> {
        let limit = |cap| Some((cap, self.0.limit(cap)?));
        AUTHOR_CAPS.into_iter().filter_map(limit)
    }
}

impl TryFrom<Value> for AuthorCaps {
    type Error = AuthorCapsError;

    fn try_from(run_caps: Value) -> Result<Self, AuthorCapsError> {
        Self::from_json(&run_caps)
    }
}

impl From<AuthorCaps> for Value {
    fn from(caps: AuthorCaps) -> Self {
        let entry = |(cap, units): (Cap, u64)| (cap.as_str(), cap.amount(units));
        caps.iter().map(entry).collect()
    }
}

impl Policy {
    /// The caps of a tier, before an author lowers them.
    pub fn tier_caps(&self, tier: Tier) -> RunCaps {
        let file = self.file();
        let caps = file.tiers.get(tier).run_caps;
        caps.with_wall_seconds(file.max_wall_seconds)
    }

    /// The caps of a run: for each, the lower of the tier's and the author's.
    ///
    /// # Errors
    /// `RUN_CAP_ABOVE_TIER` when the author asks for more than the tier gives.
    pub fn run_caps(&self, tier: Tier, author: &AuthorCaps) -> Result<RunCaps, AuthorCapsError> {
        for (cap, requested) in author.iter() {
            self.within_tier(tier, cap, requested)
                .map_err(AuthorCapsError)?;
        }
        Ok(self.tier_caps(tier).tightened(&author.0))
    }

    /// Everything that is wrong with an agent's `run_caps` at this tier.
    pub fn author_caps_errors(&self, tier: Tier, run_caps: &Value) -> Vec<AuthorCapsError> {
        entries(run_caps)
            .filter_map(|entry| {
                entry
                    .and_then(|(cap, n)| self.within_tier(tier, cap, n))
                    .err()
            })
            .map(AuthorCapsError)
            .collect()
    }

    fn within_tier(&self, tier: Tier, cap: Cap, requested: u64) -> Result<(), Fault> {
        match self.tier_caps(tier).limit(cap) {
            Some(tier_cap) if requested > tier_cap => Err(Fault::AboveTier {
                cap,
                tier,
                tier_cap,
                requested,
            }),
            _ => Ok(()),
        }
    }
}

fn entries(run_caps: &Value) -> impl Iterator<Item = Result<(Cap, u64), Fault>> {
    let wrong_shape = !(run_caps.is_object() || run_caps.is_null());
    let entries = run_caps.as_object().into_iter().flatten();
    let shape = wrong_shape.then_some(Err(Fault::Shape));
    shape
        .into_iter()
        .chain(entries.filter_map(|(key, value)| entry(key, value).transpose()))
}

fn entry(key: &str, value: &Value) -> Result<Option<(Cap, u64)>, Fault> {
    let Some(cap) = AUTHOR_CAPS.into_iter().find(|cap| cap.as_str() == key) else {
        let names = AUTHOR_CAPS.map(Cap::as_str);
        let advice = match did_you_mean(key, names) {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!("use {}", names.join(", ")),
        };
        let key = key.to_owned();
        return Err(Fault::Unknown { key, advice });
    };
    if value.is_null() {
        return Ok(None);
    }
    let units = value.as_f64().and_then(|number| match cap {
        Cap::MaxSpend => Money::from_f64(number).ok().map(Money::nanos),
        _ => (number.fract() == 0.0).then_some(number as u64),
    });
    match units {
        Some(units) if units > 0 && cap.admits(units) => Ok(Some((cap, units))),
        _ => Err(Fault::OutOfRange(cap)),
    }
}
