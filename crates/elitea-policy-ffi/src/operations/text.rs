//! Patterns, prompts and answers.

use elitea_policy::arguments::Arguments;
use elitea_policy::grounding::Citations;
use elitea_policy::preamble::{self, Preamble};
use elitea_policy::{Policy, re2};

use crate::wire::{Answer, operations};

pub(super) fn answer(policy: &Policy, operation: &str, request: &str) -> Answer<Option<String>> {
    operations! { operation, request;
        "check_pattern" { pattern: String } => re2::check(&pattern)?,
        "canonical_arguments" { arguments: String } => Arguments::parse(&arguments)?.canonical(),
        "system_prompt" { instructions: String, citations: Option<Citations> } => {
            let platform = &policy.file().preamble;
            preamble::system_prompt(platform, &instructions, citations.unwrap_or_default())
        },
        "revise_preamble" { current: Option<Preamble>, text: String } =>
            Preamble::revise(current.as_ref(), &text)?,
        "verify_preamble" { preamble: Preamble, revision: u32, sha256: String } =>
            preamble.verify(revision, &sha256)?,
    }
}
