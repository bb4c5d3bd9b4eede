//! The disclosure marker, beside parsing the arguments, appending and writing them again.

use std::error::Error;
use std::hint::black_box;

use elitea_policy::Policy;
use elitea_policy::tools::ToolRef;
use harness::text::{prose_with_code, sentences};
use harness::{ours, peer};
use serde_json::{Value, json};

/// Does less than we do: it neither sees an earlier marker nor checks that this one renders.
fn append(arguments: &str) -> serde_json::Result<String> {
    let mut arguments: Value = serde_json::from_str(arguments)?;
    if let Value::String(comment) = &mut arguments["comment"] {
        comment.truncate(comment.trim_end().len());
        comment.push_str("\n\nGenerated with Elitea AI <!-- elitea-run-id: r1 -->");
    }
    serde_json::to_string(&arguments)
}

fn main() -> Result<(), Box<dyn Error>> {
    let policy = Policy::default();
    let tool = ToolRef::new("github", "comment_on_issue");
    let arguments = |comment| json!({"comment": comment, "issue_number": 12}).to_string();
    let prose = |bytes| arguments(sentences(bytes, &[". ", ".\n\n"]));
    let code = |bytes| arguments(prose_with_code(bytes));
    for (size, arguments) in [
        ("300 B of prose", prose(300)),
        ("100 KiB of prose", prose(100 << 10)),
        ("2 KiB with code", code(2 << 10)),
        ("100 KiB with code", code(100 << 10)),
    ] {
        let row = format!("Disclosure, {size}");
        let disclose = || policy.disclose(tool, black_box(&arguments), "r1", None);
        ours(&row).answer(disclose()?).time(disclose);
        peer(&row, "serde_json, append only")
            .answer(append(&arguments)?)
            .time(|| append(black_box(&arguments)));
    }
    Ok(())
}
