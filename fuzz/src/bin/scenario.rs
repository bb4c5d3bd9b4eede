//! A policy test file is refused at a real place, or it runs, and gives the same report each time.
#![no_main]

use elitea_policy::Policy;
use elitea_policy::document::{self, Node};

/// Repeating a step thousands of times is slow by request, and finds nothing new.
fn repeats_often(node: &Node<'_>) -> bool {
    let times = node.get("times").and_then(Node::as_number);
    let mut inner = node.items_of("cases").iter().chain(node.items_of("steps"));
    times.and_then(|times| times.as_u64()) > Some(20) || inner.any(repeats_often)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if document::parse(text).is_ok_and(|documents| documents.iter().any(repeats_often)) {
        return;
    }
    let report = match Policy::default().test(text) {
        Ok(report) => report,
        Err(error) => {
            assert!(text.is_char_boundary(error.span().start));
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
            return;
        }
    };
    assert!(!report.cases.is_empty());
    let lines = text.split(['\n', '\r']).count();
    for failure in report.cases.iter().flat_map(|case| &case.failures) {
        assert!((1..=lines).contains(&failure.line), "{failure:?}");
        assert!(!failure.message.contains(char::is_control), "{failure:?}");
    }
    assert_eq!(Policy::default().test(text), Ok(report));
});
