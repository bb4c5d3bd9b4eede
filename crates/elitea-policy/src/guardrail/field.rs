//! Checks on one optional setting, with errors placed at its key.

use crate::SettingError;
use crate::setting::compile_each;

/// A setting's key, and its value if one is given.
pub(super) struct Field<'a, T>(pub(super) &'static str, pub(super) Option<&'a T>);

/// The [`Field`] of `spec.key`.
macro_rules! field {
    ($spec:ident.$key:ident) => {
        $crate::guardrail::field::Field(stringify!($key), $spec.$key.as_ref())
    };
}
pub(super) use field;

impl<'a, T> Field<'a, T> {
    pub(super) fn optional<U>(
        &self,
        check: impl FnOnce(&'a T) -> Result<U, SettingError>,
    ) -> Result<Option<U>, SettingError> {
        let checked = self.1.map(check).transpose();
        checked.map_err(|error| error.under(self.0))
    }

    pub(super) fn required<U>(
        &self,
        check: impl FnOnce(&'a T) -> Result<U, SettingError>,
    ) -> Result<U, SettingError> {
        let missing = || serde::de::Error::missing_field(self.0);
        self.optional(check)?.ok_or_else(missing)
    }
}

impl<'a> Field<'a, Vec<String>> {
    pub(super) fn list<U>(
        &self,
        most: usize,
        check: impl Fn(&'a str) -> Result<U, SettingError>,
    ) -> Result<Vec<U>, SettingError> {
        let checked = self.optional(|items| match items.len() {
            count if count > most => Err(SettingError::new(format!(
                "holds at most {most} items, not {count}"
            ))),
            _ => compile_each(items, |item| check(item)),
        });
        checked.map(Option::unwrap_or_default)
    }
}

/// From 1 to `longest` bytes of `allowed` characters.
pub(super) fn word(
    text: &str,
    longest: usize,
    allowed: impl Fn(char) -> bool,
    advice: &str,
) -> Result<String, SettingError> {
    if (1..=longest).contains(&text.len()) && text.chars().all(allowed) {
        return Ok(text.to_owned());
    }
    Err(SettingError::new(advice))
}

/// The name of a detector, or the label of a finding.
pub(super) fn label(text: &str) -> Result<String, SettingError> {
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    word(
        text,
        64,
        |c| starts_well && matches!(c, 'a'..='z' | '0'..='9' | '_' | '.' | ':' | '-'),
        "must be 1 to 64 lower-case letters, digits or `_.:-`, and start with a letter or digit",
    )
}
