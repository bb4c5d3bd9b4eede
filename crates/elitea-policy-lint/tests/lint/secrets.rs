//! No finding repeats a secret.

use elitea_policy_lint::Source;

use super::{SENDS, check, front_matter, lint, linter, sources};

fn token() -> String {
    format!("ghp_{}", "FAKE".repeat(9))
}

#[test]
fn a_secret_is_a_warning_and_a_reference_is_not() {
    let with = |value: &str| {
        front_matter(&format!(
            "name: A\ntoolkits: [{{toolkit: gh, settings: {{token: \"{value}\"}}}}]"
        ))
    };
    let found = check("a.agent.md", &with(&token()));
    assert!(
        found.len() == 1 && found[0].starts_with("a.agent.md:3:45 warning SECRET_IN_FILE"),
        "{found:?}"
    );
    assert!(check("a.agent.md", &with("${GITHUB_TOKEN}")).is_empty());
}

#[test]
fn no_part_of_any_finding_holds_a_secret() {
    let token = token();
    let files = [
        ("id.yaml", SENDS.replace("post", &token)),
        (
            "long-id.yaml",
            SENDS.replace("post", &format!("{} {token}", "x".repeat(185))),
        ),
        (
            "target.yaml",
            SENDS.replace("transition: post", &format!("transition: {token}")),
        ),
        (
            "beside.yaml",
            SENDS.replace("tool:", "password: FAKE-pw-0000, tool:"),
        ),
        (
            "cut.yaml",
            SENDS.replace("tool:", &format!("note: {} {token}, tool:", "x".repeat(35))),
        ),
        ("key.yaml", format!("{SENDS}{token}: 1\n{token}: 2\n")),
        ("syntax.yaml", format!("{SENDS}x: {token}: [\n")),
        (
            "caps.agent.md",
            front_matter(&format!(
                "name: A\nrun_caps: {{{token}: 1}}\ncitations: {token}"
            )),
        ),
        (
            "pem.agent.md",
            front_matter(&format!(
                "name: A\nkey: -----BEGIN RSA PRIVATE {0}-----\n{1}: [\n-----END RSA PRIVATE {0}-----",
                "KEY",
                "FAKE".repeat(16)
            )),
        ),
        (
            "elitea-policy.json",
            format!("{{\"version\": 1, \"{token}\": 1}}"),
        ),
    ];
    for (name, text) in &files {
        let report = lint(&[(name, text)]);
        assert!(!report.findings.is_empty(), "{name}");
        assert!(!format!("{report:?}").contains("FAKE"), "{report:#?}");
    }
    let cut_short = [format!("{SENDS}x: ghp_FAKEFAKE").as_bytes(), b"\xff"].concat();
    assert!(!format!("{:?}", linter("").lint([Source::new("a.yaml", cut_short)])).contains("FAKE"));

    let linter = linter("");
    let readings = sources(&[("id.yaml", &files[0].1)])
        .into_iter()
        .map(|source| linter.read(source));
    assert!(
        !linter.charts(readings, "id.yaml")[0]
            .mermaid
            .contains("FAKE")
    );
}
