//! `SECRET_IN_FILE`: a credential in git is open to everyone who can read the repository.

use elitea_policy::document::Span;

use super::code::SECRET_IN_FILE;
use crate::Draft;
use crate::secrets::Secret;
use crate::text::Text;

pub(crate) fn check(text: &Text) -> impl Iterator<Item = Draft> {
    text.secrets().iter().map(|Secret { range, rule }| {
        let span = Span { start: range.start, end: range.end };
        Draft::warning(SECRET_IN_FILE, span, "this looks like a secret")
            .because(rule)
            .helped("replace it with a reference such as `${NAME}`, and revoke it if it was ever committed")
    })
}
