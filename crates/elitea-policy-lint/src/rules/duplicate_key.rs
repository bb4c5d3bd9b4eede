//! `DUPLICATE_KEY`: a reviewer reads the first value, and the runtime takes the last or refuses.

use elitea_policy::document::{DuplicateKey, Node};
use elitea_policy::pipeline::shown;

use super::code::DUPLICATE_KEY;
use crate::Draft;
use crate::text::Text;

pub(crate) fn check(root: &Node<'_>, text: &Text) -> Vec<Draft> {
    let draft = |DuplicateKey { key, first, second }| {
        let [first_line, line] = [first, second].map(|span| text.position(span.start).line);
        let message = format!(
            "`{}` is given on line {first_line} and again on line {line}",
            shown(key)
        );
        Draft {
            earlier: Some(first),
            ..Draft::error(DUPLICATE_KEY, second, message)
                .helped("keep one; only the last was checked")
        }
    };
    // Keys that are lists or mappings, as in an unquoted `{{name}}`, all read as empty.
    root.duplicate_keys()
        .into_iter()
        .filter(|duplicate| !duplicate.key.is_empty())
        .map(draft)
        .collect()
}
