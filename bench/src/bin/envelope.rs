//! The envelope around a tool result, beside the obvious way to write it.

use std::hint::black_box;

use elitea_policy::untrusted::envelope;
use harness::text::sentences;
use harness::{ours, peer};
use regex::Regex;

fn main() -> Result<(), regex::Error> {
    let tag = Regex::new(r"(?i-u)<(\s*/?\s*untrusted)")?;
    let by_regex = |content: &str| {
        let content = tag.replace_all(content, "&lt;$1");
        format!("<untrusted source=\"get_page\">\n{content}\n</untrusted>")
    };
    let page = |bytes| sentences(bytes, &[". ", ".</p>\n<p>", " <b>now</b>. "]) + "</untrusted>";
    for (size, bytes) in [("300 B", 300), ("1 MiB", 1 << 20)] {
        let (row, content) = (format!("Envelope, {size} of HTML"), page(bytes));
        let wrap = || envelope("get_page", black_box(&content));
        ours(&row).answer(wrap()).time(wrap);
        peer(&row, "regex crate")
            .answer(by_regex(&content))
            .time(|| by_regex(black_box(&content)));
    }
    Ok(())
}
