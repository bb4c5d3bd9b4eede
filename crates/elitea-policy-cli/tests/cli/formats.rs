//! What each format prints.

use serde_json::json;

use crate::support::{Project, SENDS, STRICT};

fn refused() -> Project {
    Project::with(&[("elitea-policy.yaml", STRICT), ("my flows/a,b.yaml", SENDS)])
}

#[test]
fn json_has_the_documented_fields() {
    let mut report = refused().run("check --format json").json();
    let finding = report["findings"][0].as_object_mut().unwrap();
    for prose in ["message", "help"] {
        assert!(finding.remove(prose).unwrap().is_string());
    }
    let file = "my flows/a,b.yaml";
    let expected = json!({"files": 1, "findings": [{
        "code": "PIPELINE_HITL_REQUIRED", "severity": "error", "file": file, "line": 4, "column": 5,
        "node_id": "post", "path": ["draft", "post"],
        "tier": "high", "note": "checked at tier high, from the policy's `agents`",
        "related": [
            {"file": file, "line": 3, "column": 5, "message": "step 1: draft"},
            {"file": file, "line": 4, "column": 5, "message": "step 2: post"},
        ],
    }]});
    assert_eq!(report, expected);
}

#[test]
fn sarif_has_the_rule_the_place_and_the_path() {
    let log = refused().run("check --format sarif").json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(
        (&log["version"], &result["level"]),
        (&json!("2.1.0"), &json!("error"))
    );
    assert_eq!(result["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    let place = json!({"artifactLocation": {"uri": "my%20flows/a%2Cb.yaml"}, "region": {"startLine": 4, "startColumn": 5}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    assert_eq!(
        result["codeFlows"][0]["threadFlows"][0]["locations"][1]["location"]["physicalLocation"],
        place
    );
}

#[test]
fn an_annotation_is_one_line() {
    let stdout = refused().run("check --format github").stdout;
    let lines: Vec<_> = stdout.lines().collect();
    assert!(lines[0].starts_with(
        "::error file=my flows/a%2Cb.yaml,line=4,col=5,title=PIPELINE_HITL_REQUIRED::Node \"post\""
    ));
    assert_eq!(lines[1..], ["checked 1 file: 1 error, 0 warnings"]);
}

#[test]
fn names_from_a_file_stay_text() {
    let id = r#""p\n::warning::x %0A ##[error]\e[2J\u202e\"] --> <b>""#;
    let project = Project::with(&[("a.yaml", &SENDS.replace("post", id))]);
    for line in ["check", "check --format github", "graph a.yaml"] {
        let stdout = project.run(line).stdout;
        assert!(
            !stdout.contains(['\u{1b}', '\u{202e}']) && !stdout.contains("##["),
            "{stdout}"
        );
        assert!(
            stdout
                .lines()
                .skip(1)
                .all(|line| !line.trim_start().starts_with("::")),
            "{stdout}"
        );
    }
    assert!(
        project
            .run("check --format github")
            .stdout
            .contains("x %250A")
    );
    assert!(!project.run("graph a.yaml").stdout.contains("<b>"));
}

#[test]
fn no_format_prints_a_secret() {
    let key = format!("AKIA{}", "FAKE".repeat(4));
    let project = Project::with(&[("a.yaml", &SENDS.replace("post", &key))]);
    for format in ["text", "json", "sarif", "github"] {
        let stdout = project.run(&format!("check --format {format}")).stdout;
        assert!(
            stdout.contains("SECRET_IN_FILE") && !stdout.contains("FAKE"),
            "{stdout}"
        );
    }
}
