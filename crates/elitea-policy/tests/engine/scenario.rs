use std::path::Path;

use elitea_policy::{Policy, Refusal, scenario};

use crate::support::assert_generated;

const SEND: &str = "decide: {toolkit: slack, tool: send_message, tier: high}";

fn file(case: &str) -> String {
    format!("cases:\n- name: one\n  {}", case.replace('\n', "\n  "))
}

fn failures(case: &str) -> Vec<String> {
    let report = Policy::default().test(&file(case)).unwrap();
    let failures = &report.cases[0].failures;
    assert_eq!(report.failed, usize::from(!failures.is_empty()));
    failures
        .iter()
        .map(|f| format!("{}:{}: {}", f.line, f.column, f.message))
        .collect()
}

fn refusal(text: &str) -> String {
    let error = Policy::default().test(text).unwrap_err();
    assert_eq!(error.code(), "POLICY_TEST_INVALID");
    error.to_string()
}

#[test]
fn every_case_in_testdata_passes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
    let files = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let (mut passed, mut failures) = (0, String::new());
    for file in files.filter(|file| file.to_string_lossy().ends_with(".policy.test.yaml")) {
        let text = std::fs::read_to_string(&file).unwrap();
        let report = Policy::default()
            .test(&text)
            .map_err(|error| format!("{file:?}: {error}"))
            .unwrap();
        passed += report.passed;
        for failure in report.cases.iter().flat_map(|case| &case.failures) {
            failures += &format!("{}:{}: {}\n", file.display(), failure.line, failure.message);
        }
    }
    assert!(failures.is_empty() && passed > 0, "{failures}");
}

#[test]
fn the_published_schema_is_current() {
    assert_generated("policy-test-v1.schema.json", &scenario::json_schema());
}

#[test]
fn each_mismatch_has_its_place() {
    assert_eq!(
        failures(&format!(
            "{SEND}\nexpect:\n  approval_rule: {{risk_tier: low}}\n  efect: allow\n  observed: [x]"
        )),
        [
            r#"5:32: `approval_rule.risk_tier`: expected "low", got "high""#,
            "6:12: `efect`: the result has no such field; did you mean `effect`?",
            r#"7:5: `observed`: expected ["x"], got []"#,
        ]
    );
}

#[test]
fn no_expectation_passes_by_being_vacuous() {
    for expect in [
        "{nothing: null}",
        "{approval_rule: {}}",
        "{approval_rule: {$lacks: x}}",
        "{effect: {$lacks: approval}}",
        "{effect: {$contain: x}}",
        "{observed: {$contains: {name: x}}}",
        "{error: CAP_REACHED}",
    ] {
        assert_eq!(
            failures(&format!("{SEND}\nexpect: {expect}")).len(),
            1,
            "{expect}"
        );
    }
    assert_eq!(
        failures(&format!("{SEND}\nexpect: {{error: null}}")),
        [""; 0]
    );
}

#[test]
fn a_refusal_that_nobody_expected_fails_the_case_at_its_step() {
    let case = "policy: {rate_limits: [{name: r, rate_limit: {requests_per_min: 2}}]}\n\
                steps:\n- {throttle: {}, times: 3}\n- {throttle: {}, expect: {admitted: true}}";
    let [failure] = failures(case).try_into().unwrap();
    assert!(
        failure.starts_with("5:5: time 3 of 3: the step was refused with rate_limit_exceeded"),
        "{failure}"
    );
}

#[test]
fn a_file_that_tests_nothing_is_an_error() {
    let expect = "expect: {effect: allow}";
    for (text, problem) in [
        ("cases: []".to_owned(), "at least one case"),
        (
            file(SEND),
            "line 2, column 3: `cases[0]`: this case expects nothing",
        ),
        (file("steps: []"), "expects nothing"),
        (file(&format!("{SEND}\nexpect: {{}}")), "at least one field"),
        (
            file(&format!("{SEND}\nexpects: {{effect: allow}}")),
            "did you mean `expect`?",
        ),
        (file(&format!("{SEND}\ntimes: 0\n{expect}")), "at least 1"),
        (
            file(&format!("{SEND}\ntimes: 200001\n{expect}")),
            "at most 200000 steps",
        ),
        (
            file(&format!("{SEND}\nat: -1\n{expect}")),
            "only goes forward",
        ),
        (
            file(&format!("{SEND}\nat: 1000000001\n{expect}")),
            "to 1000000000 seconds",
        ),
        (
            file(&format!("{SEND}\nthrottle: {{}}\n{expect}")),
            "exactly one action",
        ),
        (
            file(&format!("steps: [{{{SEND}}}]\n{expect}")),
            "go inside them",
        ),
        (
            file(&format!("policy: {{tier: 1}}\n{SEND}\n{expect}")),
            "did you mean `tiers`?",
        ),
        (format!("cases: [{{{SEND}, {expect}}}]"), "needs a `name`"),
    ] {
        assert!(refusal(&text).contains(problem), "{}", refusal(&text));
    }
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_report() {
    let clean = file(&format!("{SEND}\nexpect: {{effect: allow}}"));
    let saved = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    assert_eq!(
        Policy::default().test(&saved),
        Policy::default().test(&clean)
    );
}

#[test]
fn a_step_that_builds_on_one_that_went_otherwise_fails_the_case() {
    let start =
        "steps:\n- start_run: {tier: low}\n- before_tool: {toolkit: slack, tool: send_message}";
    assert_eq!(
        failures(&format!(
            "{start}\n- {{resume: {{action: approve}}, expect: {{kind: proceed}}}}"
        )),
        [r#"6:5: the call "call-1" did not pause"#]
    );
    assert!(failures("status: {}\nexpect: {pending: []}")[0].contains("begin with `start_run`"));
    let mistyped = refusal(&file(
        "start_run: {tier: low, orgin: schedule}\nexpect: {error: null}",
    ));
    assert!(
        mistyped.starts_with("line 3, column 26") && mistyped.contains("`origin`"),
        "{mistyped}"
    );
}
