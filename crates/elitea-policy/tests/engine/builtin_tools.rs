//! The built-in tools that are gated or marked, held to Elitea's published lists.

use std::collections::BTreeSet;

use elitea_policy::tools::{Category, builtin_tools};
use serde_json::Value;

/// `toolkit.tool` for each tool of lines such as `toolkit: tool tool`.
fn listed(lines: &str) -> BTreeSet<String> {
    let toolkits = lines.lines().map(|line| line.split_once(':').unwrap());
    let tools = toolkits.flat_map(|(toolkit, tools)| {
        let tools = tools.split_whitespace();
        tools.map(move |tool| format!("{}.{tool}", toolkit.trim()))
    });
    tools.collect()
}

fn in_category(category: Category) -> BTreeSet<String> {
    let tools = builtin_tools().filter(|tool| tool.category == category);
    tools
        .map(|tool| format!("{}.{}", tool.toolkit_type, tool.name))
        .collect()
}

#[test]
fn exactly_these_tools_send_or_run_code_and_none_pays() {
    let senders = "ado_repos: comment_on_pull_request
        aha: add_comment
        bitbucket: add_pull_request_comment
        figma: post_file_comment
        github: comment_on_issue
        gitlab: comment_on_issue comment_on_pr create_pr_change_comment
        gitlab_org: comment_on_issue create_pr_change_comment
        jira: add_comments update_comment_with_file
        slack: send_message
        yagmail: send_gmail_message";
    let interpreters = "bigquery: execute
        data_analysis: pandas_analyze_data run_analysis_code
        pyodide: run_code
        sandbox: pyodide_sandbox stateful_pyodide_sandbox
        sql: execute_sql";
    assert_eq!(in_category(Category::ExternalSend), listed(senders));
    assert_eq!(in_category(Category::CodeExecution), listed(interpreters));
    assert_eq!(in_category(Category::Payment), BTreeSet::new());
}

#[test]
fn a_tool_deletes_exactly_when_its_name_says_so() {
    for tool in builtin_tools() {
        let says_so = tool.name.starts_with("delete_")
            || ["remove_index", "onenote_delete_page"].contains(&tool.name);
        assert_eq!(tool.category == Category::Delete, says_so, "{tool:?}");
    }
}

#[test]
fn exactly_these_tools_are_marked_in_each_format() {
    let plain = "aha: add_comment
        carrier: create_ticket
        confluence: create_page
        figma: post_file_comment
        jira: add_comments create_issue
        salesforce: create_case update_case
        slack: send_message
        testio: confirm_bug_fix
        yagmail: send_gmail_message";
    let markdown = "ado_repos: comment_on_pull_request create_pull_request
        bitbucket: add_pull_request_comment close_pull_request create_pull_request
        github: comment_on_issue create_pull_request create_issue update_issue
        github: create_issue_on_project update_issue_on_project
        gitlab: comment_on_issue comment_on_pr create_pr_change_comment create_pull_request
        gitlab_org: comment_on_issue create_pr_change_comment create_pull_request";
    let contract: Value =
        serde_json::from_str(include_str!("../../contracts/tool-disclosure-v1.json")).unwrap();
    for (format, tools) in [
        ("plain", plain),
        ("markdown", markdown),
        ("html", "ado_boards: create_work_item"),
    ] {
        let marked = builtin_tools()
            .filter(|tool| contract["toolkits"][tool.toolkit_type][tool.name]["format"] == format)
            .map(|tool| format!("{}.{}", tool.toolkit_type, tool.name));
        assert_eq!(marked.collect::<BTreeSet<_>>(), listed(tools), "{format}");
    }
}
