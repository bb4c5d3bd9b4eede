//! Marking twice equals marking once, and a browser's parser finds the marker where it shows.
#![no_main]

use std::sync::LazyLock;

use elitea_policy::Policy;
use elitea_policy::disclosure::DEFAULT_MARKER_TEXT;
use elitea_policy::tools::ToolRef;
use pulldown_cmark::{Parser, html};
use serde_json::{Value, json};

static POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);

const HIDING: [&str; 6] = [
    "details", "script", "style", "template", "textarea", "title",
];

/// The manual promises nothing for a target that passes these on.
const HIDE_ON_PURPOSE: [&str; 6] = ["<svg", "<math", "<select", "<form", "<html", "<plaintext"];

fn disclose(toolkit: &str, tool: &str, arguments: &str) -> Option<String> {
    let tool = ToolRef::new(toolkit, tool);
    let once = POLICY.disclose(tool, arguments, "r1", None).ok()?;
    assert_eq!(POLICY.disclose(tool, &once, "r2", None).unwrap(), once);
    Some(once.into_owned())
}

fn marked_text(toolkit: &str, tool: &str, arguments: Value, pointer: &str) -> String {
    let marked: Value =
        serde_json::from_str(&disclose(toolkit, tool, &arguments.to_string()).unwrap()).unwrap();
    marked
        .pointer(pointer)
        .unwrap()
        .as_str()
        .unwrap()
        .to_owned()
}

fn assert_shows_marker(html: &str) {
    let lower_case = html.to_ascii_lowercase();
    let has = |tag: &str| lower_case.contains(tag);
    if HIDE_ON_PURPOSE.into_iter().any(has) || lower_case.matches("<script").count() > 1 {
        return;
    }
    let page = scraper::Html::parse_fragment(html);
    let is_shown = page.tree.root().descendants().any(|node| {
        let mut around = node
            .ancestors()
            .filter_map(|outer| outer.value().as_element());
        node.value()
            .as_text()
            .is_some_and(|text| text.contains(DEFAULT_MARKER_TEXT))
            && !around.any(|outer| HIDING.contains(&outer.name()) || outer.attr("hidden").is_some())
    });
    assert!(is_shown, "{html:?}");
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    disclose("ado_repos", "comment_on_pull_request", text);
    disclose(
        "jira",
        "create_issue",
        &json!({"issue_json": text}).to_string(),
    );
    if text.trim().is_empty() {
        return;
    }
    let markdown = marked_text("github", "create_issue", json!({"body": text}), "/body");
    assert!(markdown.starts_with(text.trim_end()));
    let mut rendered = String::new();
    html::push_html(
        &mut rendered,
        Parser::new(&markdown.replace("\r\n", "\n").replace('\r', "\n")),
    );
    assert_shows_marker(&rendered);

    let work_item = json!({"work_item_json": {"fields": {"System.Description": text}}});
    let description = "/work_item_json/fields/System.Description";
    assert_shows_marker(&marked_text(
        "ado_boards",
        "create_work_item",
        work_item,
        description,
    ));
});
