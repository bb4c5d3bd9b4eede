//! What the secret rules find, and what they leave alone.

use std::borrow::Cow;

use elitea_policy::guardrail::{SecretRule, find_secrets, mask_secrets};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::support::seeded;

/// For each rule: the text before a secret, the secret, and the text after it.
fn samples() -> Vec<(SecretRule, &'static str, String, &'static str)> {
    use SecretRule::*;
    let bare = |rule, secret| (rule, "", secret, "");
    vec![
        bare(AwsAccessKeyId, key()),
        bare(AwsAccessKeyId, fake("ASIA", 4)),
        bare(AwsAccessKeyId, fake("A3T0", 4)),
        bare(AwsAccessKeyId, fake("AKIA", 6)),
        (
            AwsSecretAccessKey,
            "aws_secret_access_key = ",
            fake("a/+9", 9),
            "",
        ),
        (
            AwsSecretAccessKey,
            "\"SecretAccessKey\": \"",
            fake("", 11),
            "\"",
        ),
        (
            AwsSecretAccessKey,
            "AWS Secret Access Key: ",
            fake("", 10),
            "",
        ),
        bare(PrivateKey, pem(3)),
        bare(PrivateKey, pem(1).replace("KEY-", "KEY BLOCK-")),
        bare(GithubToken, token()),
        bare(GithubToken, fake("ghs_", 60)),
        bare(GithubFineGrainedToken, fake("github_pat_1_", 20)),
        bare(GitlabToken, fake("glpat-", 5)),
        bare(GitlabToken, fake("glrt-a_-", 5)),
        bare(SlackToken, fake("xoxb-12-", 2)),
        bare(
            SlackWebhook,
            fake("https://hooks.slack.com/services/T0/B0/", 4),
        ),
        bare(Jwt, jwt(3)),
        bare(OpenaiApiKey, fake("sk-", 12)),
        bare(OpenaiApiKey, fake("sk-proj-a_-", 30)),
        bare(AnthropicApiKey, fake("sk-ant-api03-", 23)),
        bare(GoogleApiKey, fake("AIzaSy-", 8)),
        bare(StripeApiKey, fake("sk_live_", 6)),
        (
            ConnectionStringPassword,
            "postgres://app:",
            fake("", 1),
            "@db:5432/x",
        ),
        (
            ConnectionStringPassword,
            "redis://:",
            fake("p@s:", 1),
            "@[::1]",
        ),
        (
            ConnectionStringPassword,
            "https://aws:",
            fake("", 300),
            "@host/simple",
        ),
        (PasswordAssignment, "password = \"", fake("pw-0", 1), "\""),
        (PasswordAssignment, "DB_PASSWORD=", fake("pw-0", 1), ""),
        (
            PasswordAssignment,
            "password: str = \"",
            fake("pw-0", 1),
            "\"",
        ),
        (
            PasswordAssignment,
            "const PASSWORD: &str = \"",
            fake("pw-0", 1),
            "\";",
        ),
        (
            PasswordAssignment,
            "DB_PASSWORD: Final[str] = '",
            fake("pw-0", 1),
            "'",
        ),
        (
            AwsSecretAccessKey,
            "awsSecretAccessKey: string = \"",
            fake("", 10),
            "\"",
        ),
        (PasswordAssignment, "Pwd=", fake("0", 100), ";"),
        (
            PasswordAssignment,
            "{'dbPasswd': '",
            fake("a;b, c&", 1),
            "'}",
        ),
    ]
}

#[test]
fn every_rule_masks_its_secret_and_nothing_around_it() {
    let samples = samples();
    assert!(
        SecretRule::ALL
            .iter()
            .all(|rule| samples.iter().any(|sample| sample.0 == *rule))
    );
    for (rule, before, secret, after) in samples {
        let around = [
            ("", ""),
            ("a ", " b"),
            ("鍵は", "\nです"),
            ("x\\n", "\\n"),
            ("\\u96ea", " "),
            ("\x1b[1;31m", " "),
            ("q%3D", " "),
        ];
        for (left, right) in around {
            let text = format!("{left}{before}{secret}{after}{right}");
            let masked = format!("{left}{before}[REDACTED:{rule}]{after}{right}");
            assert_eq!(mask_secrets(&text), masked);
            assert_eq!(mask_secrets(&masked), masked, "a marker is no secret");
            assert_stream_equals_whole(&secrets("mask"), &text, &[1]);
        }
    }
}

#[test]
fn a_secret_is_found_at_every_offset_of_a_vector() {
    for (rule, before, secret, after) in samples() {
        for (left, right) in (0..140).flat_map(|left| [(left, 0), (left, 70)]) {
            let text = format!("{:left$}{before}{secret}{after}{:right$}", "", "");
            let start = left + before.len();
            assert_eq!(find_secrets(&text), [(start..start + secret.len(), rule)]);
        }
    }
}

#[test]
fn secrets_are_found_inside_json_once_and_twice_escaped() {
    for (rule, before, secret, after) in samples() {
        let [mut text, mut masked] = [&secret, &format!("[REDACTED:{rule}]")]
            .map(|middle| format!("one\n{before}{middle}{after}\ntwo"));
        for _ in 0..2 {
            [text, masked] = [text, masked].map(|inner| json!([inner]).to_string());
            assert_eq!(mask_secrets(&text), masked);
        }
    }
    let url = r"mysql:\/\/app:FAKE@db\/x";
    assert_eq!(
        mask_secrets(url),
        url.replace("FAKE", "[REDACTED:connection-string-password]")
    );
}

#[test]
fn passwords_are_found_as_people_write_them() {
    for written in [
        "password=‹hunter›",
        "password: ‹swordfish›",
        "my password: ‹swordfish›, thanks",
        "password = ‹Tr0ub4dor›",
        "password: ‹MySecretPass›",
        "**Password:** `‹FAKE-pw-0›`",
        "**Password**: ‹FAKE-pw-0›",
        "Password:\n‹FAKEpw00›",
        "--password=‹FAKE-pw-0› --verbose",
        "PGPASSWORD=‹my_secret.word› psql",
        "export DB_PASSWORD='‹FAKE pw 00›'",
        "spring.datasource.password=‹FAKE0000›",
        "?user=a&password=‹FAKE%2000›&x=1",
        "Server=db;Password=‹Xk9(fj2!›;",
        "'password' => '‹FAKE-pw-0›',",
        "password := \"‹FA\\\"KE-pw-0›\"",
        "config[\"password\"] = b\"‹FAKE-pw-0›\"",
        "\"password\":\n  \"‹correct horse battery staple›\"",
        "password=\"‹FAKE-pw-0› and no closing quote",
        "password=‹пароль›",
        "user=bob, password=‹hunter_two›, host=db",
        "Password = ‹swordfish›;",
        "password: ‹john.smith›",
        "Password: ‹Swordfish› and nothing else",
        "password = \"‹Correct horse battery›\"",
    ] {
        let (before, rest) = written.split_once('‹').unwrap();
        let (secret, after) = rest.split_once('›').unwrap();
        let masked = format!("{before}[REDACTED:password-assignment]{after}");
        assert_eq!(mask_secrets(&[before, secret, after].concat()), masked);
    }
}

#[test]
fn code_placeholders_and_prose_are_left_alone() {
    let built = [
        fake("AKIA", 3) + "FAK",
        fake("XAKIA", 4),
        key() + "x",
        "AKIA".to_owned() + "IOSFODNN7EXAMPLE",
        fake("aws_secret_access_key=", 8) + "EXAMPLEKEY",
        fake("ghp_", 8) + "FAK",
        fake("eyJ", 3) + "." + &fake("eyJ", 3) + ".short",
        format!(
            "if text.startswith(\"{}\"):\n    return True",
            pem_line("BEGIN")
        ),
    ];
    let written = include_str!("not_secrets.txt")
        .lines()
        .map(|line| line.replace('⏎', "\n"));
    for text in written.chain(built) {
        assert!(matches!(mask_secrets(&text), Cow::Borrowed(_)), "{text}");
    }
}

#[test]
fn two_rules_on_one_span_give_one_marker() {
    let text = format!("a password={} b", token());
    let checked = secrets("mask").check(&text);
    assert_eq!(checked.text, format!("a password={GITHUB} b"));
    assert_eq!(
        checked.verdicts()[0].labels,
        ["github-token", "password-assignment"]
    );
}

#[test]
fn a_key_with_no_end_line_takes_the_rest() {
    let text = format!("a {}\nFAKE\n-----END CERTIFICATE----- b", pem_line("BEGIN"));
    assert_eq!(mask_secrets(&text), "a [REDACTED:private-key]");
    let joined = format!(
        "\"{}\\n\" +\n\"{}\" + \"{}\";",
        pem_line("BEGIN"),
        fake("", 16),
        pem_line("END")
    );
    assert_eq!(mask_secrets(&joined), "\"[REDACTED:private-key]\";");
}

#[test]
fn only_the_chosen_rules_run() {
    let chosen = guardrail(
        "input",
        json!([{"type": "secrets", "action": "mask", "rules": ["github-token"]}]),
    );
    let text = format!("{} {}", key(), token());
    assert_eq!(chosen.check(&text).text, format!("{} {GITHUB}", key()));
}

/// Secrets, their halves, and what stands around them.
fn tangled_text() -> impl Strategy<Value = String> {
    let mut parts: Vec<String> = "password|pwd|=|:| |\n|\"|'|\\|\\n|\\\"|\\/|://|ab|@|/|.|-|_|(|)|,|**|0|FAKE|雪|🦊|eyJ|-----|secret_access_key|x.y"
        .split('|')
        .map(String::from)
        .collect();
    parts.extend(parts.clone());
    parts.extend([
        pem_line("BEGIN"),
        pem_line("END"),
        " ".repeat(70),
        "z".repeat(600),
    ]);
    for (_, before, secret, after) in samples() {
        parts.push(format!("{before}{secret}{after}"));
        parts.push(format!("{before}{}", &secret[..secret.len() / 2]));
    }
    prop::collection::vec(prop::sample::select(parts), 0..14).prop_map(|parts| parts.concat())
}

#[test]
fn any_chunking_equals_the_whole_text() {
    let guardrails = ["mask", "flag", "block"].map(secrets);
    let sizes = prop::collection::vec(prop_oneof![1..4usize, 1..200usize], 1..5);
    proptest!(seeded(1500), |(text in tangled_text(), sizes in sizes)| {
        for guardrail in &guardrails {
            assert_stream_equals_whole(guardrail, &text, &sizes);
        }
        let (given, _) = streamed(&mut guardrails[2].stream(), &text, &sizes);
        let first = find_secrets(&text).first().map_or(text.len(), |(span, _)| span.start);
        prop_assert!(text[..first].starts_with(&given), "a block gives only clean text");
    });
}
