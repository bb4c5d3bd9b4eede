//! The tokens of a call: as the provider reports them, else estimated, so that no call is free.

use elitea_policy::prices::Usage;
use elitea_policy::splice::Value;

use crate::route::Route;

/// The usual rule of thumb for English text.
const BYTES_PER_TOKEN: usize = 4;

/// What is assumed of an answer whose request sets no limit.
const UNLIMITED_OUTPUT_TOKENS: u64 = 32_768;

/// The usage that a request of `bytes` could come to. No token is shorter than a byte.
pub(crate) fn most(route: Route, request: Value<'_>, bytes: usize) -> Usage {
    let highest = |keys: &[&str]| keys.iter().filter_map(|key| request.get_u64(key)).max();
    let each = highest(&["max_tokens", "max_completion_tokens", "max_output_tokens"]);
    let answers = highest(&["n", "best_of"]).unwrap_or(1).max(1);
    let output_tokens = each
        .unwrap_or(UNLIMITED_OUTPUT_TOKENS)
        .saturating_mul(answers);
    Usage {
        input_tokens: if route.runs_a_model() {
            bytes as u64
        } else {
            0
        },
        output_tokens: if route.writes_text() {
            output_tokens
        } else {
            0
        },
        ..Usage::default()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    reported: Usage,
    input_bytes: usize,
    output_bytes: usize,
    /// How many of them the provider's last figure covers. Some send a running figure.
    reported_output_bytes: Option<usize>,
}

impl Tally {
    pub(crate) fn new(input_bytes: usize) -> Self {
        Self {
            input_bytes,
            ..Self::default()
        }
    }

    /// Takes an answer or a stream event with `text_bytes` of new text. Later figures replace
    /// earlier ones, except a zero, which servers send when they have not counted.
    pub(crate) fn read(&mut self, route: Route, root: Value<'_>, text_bytes: usize) {
        self.output_bytes += text_bytes;
        let wrapped = || root.get("response").or(root.get("message"))?.get("usage");
        let Some(usage) = root.get("usage").or_else(wrapped) else {
            return;
        };
        let first = |keys: [&str; 2]| keys.into_iter().find_map(|key| usage.get(key));
        let count = |keys| first(keys).and_then(Value::as_u64);
        if let Some(input) = count(["prompt_tokens", "input_tokens"]) {
            let mut reported = self.reported;
            if route == Route::Messages {
                // Anthropic leaves cached tokens out of `input_tokens`.
                let read = usage.get_u64("cache_read_input_tokens");
                let written = usage.get_u64("cache_creation_input_tokens");
                reported.cached_input_tokens = read.unwrap_or(reported.cached_input_tokens);
                reported.cache_write_tokens = written.unwrap_or(reported.cache_write_tokens);
                reported.input_tokens =
                    input + reported.cached_input_tokens + reported.cache_write_tokens;
            } else {
                let details = first(["prompt_tokens_details", "input_tokens_details"]);
                let cached = details.and_then(|details| details.get_u64("cached_tokens"));
                reported.cached_input_tokens = cached.unwrap_or(0);
                reported.input_tokens = input;
            }
            if input > 0 || reported.input_tokens > self.reported.input_tokens {
                self.reported = reported;
            }
        }
        if let Some(output @ 1..) = count(["completion_tokens", "output_tokens"]) {
            self.reported.output_tokens = output;
            let is_a_count = root.get_str("type") != Some("message_start");
            self.reported_output_bytes = is_a_count.then_some(self.output_bytes);
        }
    }

    /// The usage, and whether a part of it is an estimate.
    pub(crate) fn total(&self) -> (Usage, bool) {
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let mut usage = self.reported;
        if usage.input_tokens == 0 {
            usage.input_tokens = estimate(self.input_bytes);
        }
        usage.output_tokens = match self.reported_output_bytes {
            Some(covered) => usage.output_tokens + estimate(self.output_bytes - covered),
            None => usage.output_tokens.max(estimate(self.output_bytes)),
        };
        (usage, usage != self.reported)
    }
}
