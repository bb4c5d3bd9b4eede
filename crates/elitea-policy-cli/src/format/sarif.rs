//! SARIF 2.1.0.

use std::path::Path;

use elitea_policy_lint::{Finding, Place, RULES, Report, Rule};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{in_repository, whole_message};

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    column_kind: &'static str,
    #[serde(serialize_with = "results")]
    results: &'a [Finding],
}

pub(super) fn log(report: &Report) -> impl Serialize {
    Log {
        schema: "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        version: "2.1.0",
        runs: [Run {
            tool: json!({"driver": {
                "name": "elitea-policy",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": RULES.iter().map(rule).collect::<Value>(),
            }}),
            column_kind: "unicodeCodePoints",
            results: &report.findings,
        }],
    }
}

/// One at a time: as a tree, a result takes many times the memory of its finding.
fn results<S: Serializer>(findings: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.iter().map(result))
}

fn rule(rule: &Rule) -> Value {
    let text = json!({"text": rule.summary});
    json!({"id": rule.code, "shortDescription": text, "fullDescription": text, "help": text})
}

fn result(finding: &Finding) -> Value {
    let text = whole_message(finding).collect::<Vec<_>>().join("\n");
    let mut fields = vec![
        ("ruleId", json!(finding.code)),
        ("level", json!(finding.severity)),
        ("message", message(&text)),
        (
            "locations",
            json!([{"physicalLocation": physical(&finding.place)}]),
        ),
    ];
    let labelled = finding.related.iter().map(|label| {
        json!({"physicalLocation": physical(&label.place), "message": message(&label.message)})
    });
    if !finding.path.is_empty() {
        let steps: Value = labelled
            .map(|location| json!({"location": location}))
            .collect();
        fields.push((
            "codeFlows",
            json!([{"threadFlows": [{"locations": steps}]}]),
        ));
    } else if !finding.related.is_empty() {
        fields.push(("relatedLocations", labelled.collect()));
    }
    fields.into_iter().collect()
}

/// In a SARIF message, square brackets make a link unless they are escaped.
fn message(text: &str) -> Value {
    if !text.contains("](") {
        return json!({"text": text});
    }
    json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")})
}

fn physical(place: &Place) -> Value {
    let (file, line, column) = in_repository(place);
    let path = utf8_percent_encode(file, NOT_IN_A_PATH).to_string();
    let uri = if Path::new(file).is_absolute() {
        format!("file:///{}", path.trim_start_matches('/'))
    } else {
        path
    };
    json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}})
}
