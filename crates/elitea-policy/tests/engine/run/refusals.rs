use elitea_policy::run::OfferedTool;

use super::*;

#[test]
fn unreadable_arguments_are_refused_without_quoting_them() {
    let mut run = start("", Tier::Low, json!({}));
    let step = run.before_tool(&send("c1", r#"{"private":1,"private":2}"#), NOW);
    assert!(!json!(step.clone().unwrap()).to_string().contains("private"));
    assert_eq!(outcome(step), "refuse ARGUMENTS_INVALID");
    assert_eq!(
        permitted(run.before_tool(&send("c2", ""), NOW)).arguments,
        "{}"
    );
}

#[test]
fn tools_of_a_suspended_type_are_neither_offered_nor_called() {
    let mut run = start(
        "toolkits: {repo: {type: github}}",
        Tier::Low,
        json!({"suspended_toolkit_types": ["GitHub"]}),
    );
    let tools = vec![
        OfferedTool::new("repo", "get_issue"),
        OfferedTool::new("jira", "list_projects"),
    ];
    let turn = run
        .before_model(
            ModelCall {
                tools: tools.clone(),
                ..ask(&[])
            },
            NOW,
        )
        .unwrap();
    assert_eq!(turn.tools, tools[1..]);
    assert_eq!(
        outcome(run.before_tool(&ToolCall::new("c1", "repo", "get_issue", ""), NOW)),
        "refuse execution_suspended"
    );
}
