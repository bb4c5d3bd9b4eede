//! Which runs one pass of the breaker reads.

use jiff::{SignedDuration, Timestamp};

use crate::supervision::after;

/// The period of the hourly rules.
pub(super) const HOUR: SignedDuration = SignedDuration::from_hours(1);
/// Time for a run's end, and its last steps, to be committed on any replica.
const SETTLE: SignedDuration = SignedDuration::from_secs(30);
/// How far back the very first pass reads.
const FIRST_PASS: SignedDuration = SignedDuration::from_mins(10);

/// The times that bound a pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    /// The runs that ended after this are new.
    pub after: Timestamp,
    /// Those that ended after this wait for the next pass.
    pub until: Timestamp,
    /// Where the hourly rules start.
    pub hour_ago: Timestamp,
}

impl Period {
    /// The period of a pass at `now`. `cursor` is the last pass's `until`.
    pub fn since(cursor: Option<Timestamp>, now: Timestamp) -> Self {
        let from = cursor.unwrap_or(after(now, -FIRST_PASS));
        Self {
            after: from,
            until: after(now, -SETTLE).max(from),
            hour_ago: after(now, -HOUR),
        }
    }
}
