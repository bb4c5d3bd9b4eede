//! `CITATIONS_INVALID`.

use elitea_policy::document::Entry;
use elitea_policy::grounding::Citations;

use super::code::CITATIONS_INVALID;
use crate::Draft;

pub(crate) fn check(citations: &Entry<'_>) -> Option<Draft> {
    let value = &citations.value;
    let is_valid = value.as_str().is_some() && value.deserialize::<Citations>().is_ok();
    let message = "meta.citations must be `off`, `required` or null";
    (!is_valid).then(|| Draft::error(CITATIONS_INVALID, value.span(), message))
}
