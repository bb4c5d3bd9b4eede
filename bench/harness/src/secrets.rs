//! The texts and word lists of the guardrail benchmarks.

use std::fs;
use std::path::{Path, PathBuf};

use crate::text::{Dice, repeated, sentences};

/// The row in which both sides find secrets in [`corpus`].
pub const CORPUS_ROW: &str = "Find secrets, 16 MiB of prose, code and JSON";
/// The row in which both sides search [`corpus`] for [`terms`] and [`patterns`].
pub const TERMS_ROW: &str = "Find 1,000 terms and 64 patterns, 16 MiB";

const CORPUS_BYTES: usize = 16 << 20;
const BYTES_PER_SECRET: usize = 64 << 10;

/// A text with secrets in it.
pub struct Corpus {
    /// The text.
    pub text: String,
    /// Where each secret ends.
    secret_ends: Vec<usize>,
}

impl Corpus {
    /// How many of the secrets that were put in end at one of `ends`.
    pub fn planted_among(&self, ends: &[usize]) -> usize {
        let found = self.secret_ends.iter().filter(|end| ends.contains(end));
        found.count()
    }
}

/// Equal parts of this repository's manual, Rust source and JSON files, with a secret and a term
/// every 64 KiB.
pub fn corpus() -> Corpus {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let sources = [
        ("docs", "md"),
        ("crates", "rs"),
        ("contracts", "json"),
        ("bench/inputs", "jsonl"),
    ];
    let [prose, code, schemas, records] =
        sources.map(|(folder, kind)| read_all(&root.join(folder), kind));
    let kinds = [prose, code, schemas + &records];
    let mut lines = kinds
        .each_ref()
        .map(|text| text.split_inclusive('\n').cycle());
    let fake = |prefix: &str, times| prefix.to_owned() + &"FAKE".repeat(times);
    let secrets = [
        fake("AKIA", 4),
        fake("ghp_", 9),
        fake("xoxb-1-", 4),
        fake("sk-proj-", 20),
        fake("password=0", 2),
    ];
    let (terms, mut text, mut secret_ends) = (terms(), String::new(), Vec::new());
    for part in 0..CORPUS_BYTES / BYTES_PER_SECRET {
        while text.len() < (part + 1) * BYTES_PER_SECRET {
            text.extend(lines[part % 3].next());
        }
        text.extend(["\n", &terms[part], " ", &secrets[part % secrets.len()]]);
        secret_ends.push(text.len());
        text.push('\n');
    }
    Corpus { text, secret_ends }
}

/// Leaves out the files about guardrails, which are made of near misses.
fn read_all(path: &Path, extension: &str) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with("guardrail") || name == "node_modules" {
        return String::new();
    }
    let Ok(folder) = fs::read_dir(path) else {
        let wanted = path.extension().is_some_and(|found| found == extension);
        return wanted
            .then(|| fs::read_to_string(path).ok())
            .flatten()
            .unwrap_or_default();
    };
    let mut paths: Vec<PathBuf> = folder.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().map(|path| read_all(path, extension)).collect()
}

/// Texts without secrets, each with the name of its row.
pub fn clean_texts() -> [(&'static str, String); 3] {
    let prose = |bytes| sentences(bytes, &[". ", ".\n"])[..bytes].to_owned();
    let foreign = "Заказ отправлен клиенту после оплаты. 注文は支払い後に発送されました。 تم شحن الطلب بعد الدفع. ";
    [
        ("Find secrets, 200 B", prose(200)),
        ("Find secrets, 4 KiB", prose(4096)),
        (
            "Find secrets, 1 MiB of non-Latin text",
            repeated(foreign, 1 << 20),
        ),
    ]
}

/// 1,000 invented names of one or two words.
pub fn terms() -> Vec<String> {
    let mut dice = Dice::default();
    let mut word = move || -> String {
        let syllable = |_| [b"bcdfghklmnprstvz"[dice.below(16)], b"aeiou"[dice.below(5)]];
        (0..4).flat_map(syllable).map(char::from).collect()
    };
    let term = |n| {
        if n % 3 == 0 {
            format!("{} {}", word(), word())
        } else {
            word()
        }
    };
    (0..1000).map(term).collect()
}

/// 64 patterns of identifiers and personal data.
pub fn patterns() -> Vec<String> {
    let personal = [
        r"\b\d{3}-\d{2}-\d{4}\b",
        r"\b[\w.+-]+@corp\.internal\b",
        r"\bDE\d{20}\b",
        r"\+49 \d{3} \d{7,8}\b",
    ];
    let ids = terms()
        .into_iter()
        .take(60)
        .map(|term| format!(r"\b{}-\d{{6}}\b", term[..3].to_uppercase()));
    ids.chain(personal.map(String::from)).collect()
}
