//! When two spellings name the same toolkit or tool.

use std::fmt;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::SettingError;

/// Keys up to this length need no allocation.
const INLINE: usize = 64;

/// Each byte's lower-case form if it is an ASCII letter or digit, else 0.
#[expect(clippy::indexing_slicing, reason = "checked at compile time")]
static FOLDED: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

/// A name reduced to its lower-case ASCII letters and digits, so that `Send-Message` equals
/// `send_message`. A name with none of those, such as `返金`, is compared whole.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchKey(SmallVec<u8, INLINE>);

impl MatchKey {
    /// The key of `name`.
    #[inline]
    pub fn new(name: &str) -> Self {
        let folded = name
            .bytes()
            .map(|byte| FOLDED.get(usize::from(byte)).copied().unwrap_or(0));
        let key = if name.len() <= INLINE {
            // No branch per byte: this runs on every decision.
            let (mut buffer, mut length) = ([0; INLINE], 0);
            for byte in folded {
                if let Some(slot) = buffer.get_mut(length % INLINE) {
                    *slot = byte;
                }
                length += usize::from(byte != 0);
            }
            let mut key = SmallVec::from(buffer);
            key.truncate(length);
            key
        } else {
            folded.filter(|&byte| byte != 0).collect()
        };
        if key.is_empty() {
            return Self(name.trim().to_lowercase().into_bytes().into());
        }
        Self(key)
    }
}

impl fmt::Display for MatchKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl Hash for MatchKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0);
    }
}

/// Refuses a name in a policy that would load and then match nothing that its writer meant.
pub(crate) fn check_name(name: &str) -> Result<(), SettingError> {
    if name.trim().is_empty() {
        return Err(SettingError::new("expected one name"));
    }
    if name.contains('*') {
        let problem = "names have no wildcards; list each one, or match a whole toolkit or \
                       category with a rule";
        return Err(SettingError::new(problem));
    }
    Ok(())
}

/// [`check_name`] for a name that is the key of a mapping.
pub(crate) fn check_key(name: &str) -> Result<(), SettingError> {
    check_name(name).map_err(|error| SettingError::of_key(name, error.problem()))
}

/// A called tool name, then what remains each time `kit___` and `server:` prefixes are cut:
/// `a___b___srv:pay`, then `pay`.
pub(crate) fn name_forms(name: &str) -> impl Iterator<Item = &str> {
    // Bounds the work on a name made of thousands of prefixes.
    const LONGEST_MIDDLE_FORM: usize = 256;
    // A mark that was not found is not searched for again.
    let mut marks = [("___", true), (":", true)];
    let mut cut = move |name| {
        let mut rest: &str = name;
        for (mark, present) in marks.iter_mut().filter(|(_, present)| *present) {
            match rest.split_once(*mark) {
                Some((_, after)) => rest = after,
                None => *present = false,
            }
        }
        (rest.len() < name.len()).then_some(rest)
    };
    std::iter::successors(Some(name), move |&name| {
        let mut form = cut(name)?;
        while form.len() > LONGEST_MIDDLE_FORM
            && let Some(shorter) = cut(form)
        {
            form = shorter;
        }
        Some(form)
    })
}

/// The keys of every form of a called name.
#[derive(Debug, Clone)]
pub(super) struct CalledName {
    whole: MatchKey,
    unprefixed: SmallVec<MatchKey, 1>,
}

impl CalledName {
    #[inline]
    pub(super) fn new(name: &str) -> Self {
        let mut previous = 0;
        let may_have_prefix = name.bytes().fold(false, |found, byte| {
            let doubled = (byte == b'_') & (std::mem::replace(&mut previous, byte) == b'_');
            found | doubled | (byte == b':')
        });
        let mut unprefixed = SmallVec::new();
        if may_have_prefix {
            unprefixed.extend(name_forms(name).skip(1).map(MatchKey::new));
        }
        Self {
            whole: MatchKey::new(name),
            unprefixed,
        }
    }

    #[inline]
    pub(super) fn keys(&self) -> impl Iterator<Item = &MatchKey> {
        std::iter::once(&self.whole).chain(&self.unprefixed)
    }
}
