//! The disclosure marker.

use std::collections::BTreeSet;

use elitea_policy::disclosure::{DEFAULT_MARKER_TEXT as TEXT, Settings};
use elitea_policy::tools::{Category, ToolRef, builtin_tools};
use elitea_policy::{Policy, PolicyError};
use proptest::prelude::*;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::support::seeded;

const RUN_ID: &str = " <!-- elitea-run-id: r1 -->";

fn disclose(toolkit: &str, tool: &str, arguments: &str) -> String {
    let tool = ToolRef::new(toolkit, tool);
    Policy::default()
        .disclose(tool, arguments, "r1", None)
        .unwrap()
        .into()
}

/// A tool of each format, and the way to its text.
const PLAIN: [&str; 3] = ["slack", "send_message", "/message"];
const MARKDOWN: [&str; 3] = ["github", "create_issue", "/body"];
const HTML: [&str; 3] = [
    "ado_boards",
    "create_work_item",
    "/work_item_json/fields/System.Description",
];

fn mark_for(
    [toolkit, tool, pointer]: [&str; 3],
    body: &str,
    run_id: &str,
    marker_text: &str,
) -> String {
    let arguments = pointer[1..]
        .rsplit('/')
        .fold(json!(body), |inner, key| json!({key: inner}))
        .to_string();
    let project = settings(marker_text, &[]);
    let marked = Policy::default().disclose(
        ToolRef::new(toolkit, tool),
        &arguments,
        run_id,
        Some(&project),
    );
    let marked: Value = serde_json::from_str(&marked.unwrap()).unwrap();
    marked
        .pointer(pointer)
        .unwrap()
        .as_str()
        .unwrap()
        .to_owned()
}

fn mark(target: [&str; 3], body: &str) -> String {
    mark_for(target, body, "r1", "")
}

fn settings(marker_text: &str, opt_outs: &[&str]) -> Settings {
    Settings {
        marker_text: marker_text.to_owned(),
        opt_out_toolkit_types: opt_outs.iter().map(|&name| name.to_owned()).collect(),
    }
}

#[test]
fn every_sender_is_marked_or_exempt() {
    let contract: Value =
        serde_json::from_str(include_str!("../../contracts/tool-disclosure-v1.json")).unwrap();
    assert_eq!(contract["default_marker_text"], TEXT);
    let mut marked = BTreeSet::new();
    for tool in builtin_tools() {
        let parameters =
            contract["toolkits"][tool.toolkit_type][tool.name]["text_parameters"].as_array();
        let is_exempt = contract["exempt"][tool.toolkit_type][tool.name].is_string();
        assert!(
            tool.category != Category::ExternalSend || parameters.is_some() != is_exempt,
            "{tool:?}"
        );
        for parameter in parameters.into_iter().flatten() {
            let steps = parameter
                .as_str()
                .unwrap()
                .replace("[].", "/[]/")
                .replace('#', "");
            let wrap = |inner: Value, key: &str| {
                if key == "[]" {
                    json!([inner])
                } else {
                    json!({key: inner})
                }
            };
            let arguments = steps.rsplit('/').fold(json!("Hi"), wrap).to_string();
            assert_eq!(
                disclose(tool.toolkit_type, tool.name, &arguments)
                    .matches(TEXT)
                    .count(),
                1,
                "{tool:?}"
            );
            marked.insert((tool.toolkit_type, tool.name));
        }
    }
    let toolkits = contract["toolkits"].as_object().unwrap().values();
    assert_eq!(
        marked.len(),
        toolkits
            .map(|tools| tools.as_object().unwrap().len())
            .sum::<usize>()
    );
}

#[test]
fn each_format_has_its_marker() {
    assert_eq!(mark(PLAIN, "Hi \n"), format!("Hi\n\n{TEXT}"));
    assert_eq!(mark(MARKDOWN, "Hi"), format!("Hi\n\n{TEXT}{RUN_ID}"));
    assert_eq!(
        mark_for(HTML, "<p>Hi", "r1", "<'A' & \"B\">"),
        "<p>Hi\n\n<p>&lt;&#39;A&#39; &amp; &quot;B&quot;&gt;</p>"
    );
}

#[test]
fn an_odd_run_id_is_left_out() {
    assert!(mark_for(MARKDOWN, "Hi", &"a".repeat(128), "").ends_with("a -->"));
    for run_id in ["", "a --> b", "é", &"a".repeat(129)] {
        assert_eq!(
            mark_for(MARKDOWN, "Hi", run_id, ""),
            format!("Hi\n\n{TEXT}")
        );
    }
}

#[test]
fn names_resolve_as_they_do_for_decisions() {
    let policy =
        Policy::from_yaml("version: 1\ntoolkits: {ops-chat: {type: slack}, own: {type: mcp}}")
            .unwrap();
    let arguments = r#"{"message":"Hi","comment_query":"Hi"}"#;
    for (toolkit, tool, is_marked) in [
        ("ops-chat", "ops___Send-Message", true),
        ("Slack", "srv:send_message", true),
        ("azure_devops_repos", "comment_on_pull_request", true),
        ("own", "send_message", false),
        ("slack", "read_messages", false),
    ] {
        let marked = policy
            .disclose(ToolRef::new(toolkit, tool), arguments, "r1", None)
            .unwrap();
        assert_eq!(marked.contains(TEXT), is_marked, "{toolkit} {tool}");
    }
}

#[test]
fn everything_else_stays_byte_for_byte() {
    let arguments = r#" { "z" : 123456789012345678901234567890.10e+99, "m\u0065ssage" : "A", "a":"\u00e9\/" } "#;
    let expected = arguments.replace("\"A\"", &format!(r#""A\n\n{TEXT}""#));
    assert_eq!(disclose("slack", "send_message", arguments), expected);
}

#[test]
fn the_text_keeps_its_escapes_and_loses_only_trailing_whitespace() {
    assert_eq!(
        disclose(
            "slack",
            "send_message",
            r#"{"message":"\u00e9\/\\n\\\n \u0020\u3000\t"}"#
        ),
        format!(r#"{{"message":"\u00e9\/\\n\\\n\n{TEXT}"}}"#)
    );
}

#[test]
fn a_parameter_without_text_stays_unmarked() {
    for arguments in [
        "{}",
        r#"{"body":" "}"#,
        r#"{"body":null}"#,
        r#"{"body":7}"#,
        r#"{"body":{}}"#,
    ] {
        assert_eq!(disclose("github", "update_issue", arguments), arguments);
    }
}

#[test]
fn unreadable_arguments_are_refused_without_being_quoted() {
    for arguments in [
        "",
        r#"{"message":"private""#,
        r#""private""#,
        r#"{"message":"private","message":"private"}"#,
    ] {
        let tool = ToolRef::new("slack", "send_message");
        let error = PolicyError::from(
            Policy::default()
                .disclose(tool, arguments, "r1", None)
                .unwrap_err(),
        );
        assert_eq!(error.code(), "ARGUMENTS_INVALID");
        assert!(!error.message().contains("private"));
    }
}

#[test]
fn each_item_of_a_list_is_marked() {
    let arguments = json!({"comment_query": "A", "inline_comments": [{"comment_text": "B"}, 1, {}, {"comment_text": "C"}]});
    let marked = disclose(
        "ado_repos",
        "comment_on_pull_request",
        &arguments.to_string(),
    );
    assert_eq!(marked.matches(TEXT).count(), 3);
    assert_eq!(
        marked.replace(&format!(r"\n\n{TEXT}{RUN_ID}"), ""),
        arguments.to_string()
    );
}

#[test]
fn a_field_of_a_document_is_marked_in_an_object_and_in_a_string() {
    let paragraph = r#"{"type":"paragraph","content":[{"type":"text","text":"@"}]}"#;
    let atlassian = |nodes: &str| {
        format!(r#"{{"fields":{{"description":{{"type":"doc","content":[{nodes}]}}}}}}"#)
    };
    for (document, expected) in [
        (
            r#"{"fields":{"description":"Hi","n":1.50}}"#,
            r#"{"fields":{"description":"Hi\n\n@","n":1.50}}"#,
        ),
        (
            r#"{"fields":{"description":""}}"#,
            r#"{"fields":{"description":"@"}}"#,
        ),
        (
            r#"{"fields":{"description":null}}"#,
            r#"{"fields":{"description":"@"}}"#,
        ),
        (r#"{"fields":{ }}"#, r#"{"fields":{ "description":"@"}}"#),
        (
            r#"{"fields":{"a":1}}"#,
            r#"{"fields":{"a":1,"description":"@"}}"#,
        ),
        (r#"{"fields":[]}"#, r#"{"fields":[]}"#),
        ("{}", "{}"),
        (&atlassian(""), &atlassian(paragraph)),
        (&atlassian("{}"), &atlassian(&format!("{{}},{paragraph}"))),
    ] {
        let forms: [fn(&str) -> String; 2] = [
            |document| format!(r#"{{"issue_json":{document}}}"#),
            |document| json!({"issue_json": format!(" {document}\n")}).to_string(),
        ];
        for form in forms {
            let expected = form(&expected.replace('@', TEXT));
            assert_eq!(disclose("jira", "create_issue", &form(document)), expected);
            assert_eq!(disclose("jira", "create_issue", &expected), expected);
        }
    }
    for ambiguous in [r#"{"fields":{},"fields":{}}"#, r#"{"fields":{},"n":NaN}"#] {
        let arguments = json!({"issue_json": ambiguous}).to_string();
        let tool = ToolRef::new("jira", "create_issue");
        assert!(
            Policy::default()
                .disclose(tool, &arguments, "r1", None)
                .is_err()
        );
    }
    let not_json = r#"{"issue_json":"{fields"}"#;
    assert_eq!(disclose("jira", "create_issue", not_json), not_json);
}

#[test]
fn the_marker_of_an_earlier_run_is_kept() {
    let earlier = mark_for(MARKDOWN, "Hi", "r0", "");
    assert_eq!(mark(MARKDOWN, &earlier), earlier);
    let saved_by_a_browser = earlier.replace('\n', "\r\n") + "\r\n";
    assert_eq!(mark(MARKDOWN, &saved_by_a_browser), saved_by_a_browser);
}

#[test]
fn the_words_alone_are_no_marker() {
    for (target, body) in [
        (PLAIN, format!("Not {TEXT}")),
        (MARKDOWN, format!("<!--\n\n{TEXT}{RUN_ID}")),
        (HTML, format!("<div hidden><p>{TEXT}</p>")),
    ] {
        assert_eq!(mark(target, &body).matches(TEXT).count(), 2, "{body}");
    }
}

#[test]
fn what_would_hide_the_marker_is_closed_first() {
    for (body, closers) in [
        ("```rust\nlet x;", "\n```"),
        ("  ~~~~\n~~~", "\n~~~~"),
        ("Hi\r```", "\n```"),
        ("<!-- note", "\n-->"),
        ("<PRE>", "\n</pre>"),
        ("<div>\n<!-- note", "\n\n<!-- --> <!-- ' \" -->"),
        ("<details>\n\nLog", "\n\n<!-- --></details>"),
        (
            "<div\n\n<script><!--",
            "\n</script>\n\n<!-- --> <!-- ' \" -->",
        ),
        (
            "<details a=\">\n\n\" <b><table>",
            "\n\n<!-- --> <!-- ' \" --></details>\n\n<!-- --></table></details>",
        ),
        (
            "<details>\n\n><!--",
            "\n\n<!-- --> <!-- ' \" --></details>\n\n<!-- --></blockquote></details>",
        ),
        ("> ```\n> quoted", ""),
        ("```\n<!--\n```", ""),
        ("A `<!--`, a <!-- and a List<String>", ""),
        ("<details>Log</details>", ""),
    ] {
        assert_eq!(
            mark(MARKDOWN, body),
            format!("{body}{closers}\n\n{TEXT}{RUN_ID}")
        );
    }
    for (body, closers) in [
        ("<!-- a > b", " <!-- ' \" -->"),
        ("<a title='>", " <!-- ' \" -->"),
        ("<details><table><td></details>", "</table></details>"),
        ("<details><p>Log<br></details><table>", ""),
        ("<details><a", " <!-- ' \" --></a></details>"),
        ("<a =\"=\">", " <!-- ' \" -->"),
        ("<STYLE><!--", "</style>"),
        (
            "<div style='display:none'><div></div><template>",
            "</template></div>",
        ),
        (
            "<!--> <a title=\"<!--\">1 < 2</a><script>'<!--'</script >",
            "",
        ),
    ] {
        assert_eq!(
            mark(HTML, body),
            format!("{body}{closers}\n\n<p>{TEXT}</p>")
        );
    }
}

#[test]
fn a_project_can_reword_the_marker_but_not_remove_it() {
    let marker = |target, text: &str| mark_for(target, "Hi", "", text).split_off(4);
    assert_eq!(marker(PLAIN, "\0By\nour bot\t"), "By our bot");
    assert_eq!(
        marker(PLAIN, &format!("a{}", "é".repeat(100))),
        format!("a{}", "é".repeat(99))
    );
    assert_eq!(marker(PLAIN, "🤖"), "🤖");
    assert_eq!(marker(PLAIN, "\u{200B}\u{3164}"), TEXT);
    assert_eq!(
        marker(MARKDOWN, "By [our bot](https://a.test)"),
        "By [our bot](https://a.test)"
    );
    assert_eq!(marker(MARKDOWN, "<!-- AI -->"), r"\<\!\-\- AI \-\-\>");
    assert_eq!(marker(MARKDOWN, "[AI]: x"), r"\[AI\]\: x");
}

#[test]
fn settings_are_checked() {
    assert!(settings(&"a".repeat(200), &["k8s"]).validate().is_ok());
    let problem = |settings: Settings| settings.validate().unwrap_err().to_string();
    assert_eq!(
        problem(settings(&"a".repeat(201), &[])),
        "`marker_text`: must be at most 200 bytes, not 201"
    );
    assert!(problem(settings("\u{200B}", &[])).contains("a reader can see"));
}

#[test]
fn an_opt_out_needs_both_the_platform_and_the_project() {
    let policy = Policy::from_yaml(
        "version: 1\ndisclosure: {marker_text: By AI, opt_out_toolkit_types: [Slack]}",
    )
    .unwrap();
    let is_marked = |toolkit, tool, project: Option<&Settings>| {
        let marked = policy.disclose(
            ToolRef::new(toolkit, tool),
            r#"{"message":"Hi"}"#,
            "r1",
            project,
        );
        marked.unwrap().contains("By AI")
    };
    let project = settings("", &["slack", "figma"]);
    assert!(!is_marked("slack", "send_message", Some(&project)));
    assert!(is_marked("slack", "send_message", None));
    assert!(is_marked("figma", "post_file_comment", Some(&project)));
}

const BODY: &str = r#"a?(\n|\n\n|\r|\t| |    |> |- |```|~~~~|`|<!--|-->|<\?|<!X|<!\[CDATA\[|</?(pre|div|script|details|textarea)>?| b=|[<>"'\\]|\[x\]:|Hi|Generated with Elitea AI){0,14}"#;

/// The fuzz target asks a full HTML parser; this knows only comments.
fn is_in_comment(html: &str) -> bool {
    html.rfind("<!--")
        .is_some_and(|start| !html[start..].contains("-->"))
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn marking_twice_equals_marking_once(body in BODY, text in "[a-c <>`~&\\[\\]!:\\-]{0,8}") {
        for target in [PLAIN, MARKDOWN, HTML] {
            let once = mark_for(target, &body, "r1", &text);
            prop_assert!(once.starts_with(body.trim_end()));
            prop_assert_eq!(mark_for(target, &once, "r2", &text), once);
        }
    }

    #[test]
    fn the_marker_always_renders(body in BODY) {
        let marked = mark_for(MARKDOWN, &(body + "."), "", "");
        let marked = marked.replace("\r\n", "\n").replace('\r', "\n");
        let events: Vec<_> = Parser::new(&marked).collect();
        let paragraph = [Event::Start(Tag::Paragraph), Event::Text(TEXT.into()), Event::End(TagEnd::Paragraph)];
        prop_assert!(events.ends_with(&paragraph), "{marked:?}");
        let raw_html = events.iter().filter_map(|event| match event {
            Event::Html(html) | Event::InlineHtml(html) => Some(html.as_ref()),
            _ => None,
        });
        let raw_html: String = raw_html.collect();
        // Inside a tag or a script, `<!--` opens nothing.
        let only_comments = !raw_html.replace("<!--", "").replace("<div>", "").contains('<');
        prop_assert!(!(only_comments && is_in_comment(&raw_html)), "{marked:?}");
    }
}
