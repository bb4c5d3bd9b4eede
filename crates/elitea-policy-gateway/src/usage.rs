//! The tokens of a call: as the provider reports them, else estimated, so that no call is free.

use elitea_policy::prices::Usage;
use elitea_policy::splice::Value;

use crate::route::Route;

/// The usual rule of thumb for English text.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    reported: Usage,
    has_input: bool,
    has_output: bool,
    input_bytes: usize,
    pub(crate) output_bytes: usize,
}

impl Tally {
    pub(crate) fn new(input_bytes: usize) -> Self {
        Self {
            input_bytes,
            ..Self::default()
        }
    }

    /// Takes the usage of an answer or a stream event. Later figures replace earlier ones.
    pub(crate) fn read(&mut self, route: Route, root: Value<'_>) {
        let wrapped = || root.get("response").or(root.get("message"))?.get("usage");
        let Some(usage) = root.get("usage").or_else(wrapped) else {
            return;
        };
        let first = |keys: [&str; 2]| keys.into_iter().find_map(|key| usage.get(key));
        let count = |keys| first(keys).and_then(Value::as_u64);
        if let Some(input) = count(["prompt_tokens", "input_tokens"]) {
            self.has_input = true;
            let reported = &mut self.reported;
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
        }
        if let Some(output) = count(["completion_tokens", "output_tokens"]) {
            self.reported.output_tokens = output;
            self.has_output = root.get_str("type") != Some("message_start");
        }
    }

    /// The usage, and whether a part of it is an estimate.
    pub(crate) fn total(&self) -> (Usage, bool) {
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let mut usage = self.reported;
        if !self.has_input {
            usage.input_tokens = estimate(self.input_bytes);
        }
        if !self.has_output {
            usage.output_tokens = usage.output_tokens.max(estimate(self.output_bytes));
        }
        (usage, usage != self.reported)
    }
}
