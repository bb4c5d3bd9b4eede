//! The ways to print a report.

mod github;
mod sarif;
mod text;

use elitea_policy_lint::{Finding, Place, Report, Severity};

use crate::{Failure, terminal};

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Format {
    /// For people, with snippets
    #[default]
    Text,
    /// One JSON object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
}

/// The `--format` of a command that has no findings to print.
#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum TextOrJson {
    #[default]
    Text,
    Json,
}

impl Format {
    pub(crate) fn print(self, report: &Report) -> Result<(), Failure> {
        match self {
            Self::Text => {
                terminal::print_with(|out| text::write(out, report, terminal::has_colours()))
            }
            Self::Json => terminal::print_json(report),
            Self::Sarif => terminal::print_json(&sarif::log(report)),
            Self::Github => terminal::print_with(|out| github::write(out, report)),
        }
    }
}

/// The last line of a report, such as `checked 3 files: 1 error, 2 warnings`.
fn summary(report: &Report) -> String {
    let counted =
        |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let subject = match report.files {
        0 => counted(report.policies, "policy file"),
        files => counted(files, "file"),
    };
    let [errors, warnings] = [Severity::Error, Severity::Warning]
        .map(|severity| counted(report.count(severity), severity.as_str()));
    let ignored =
        (report.ignored > 0).then(|| format!(", {} accepted by the policy", report.ignored));
    format!(
        "checked {subject}: {errors}, {warnings}{}",
        ignored.unwrap_or_default()
    )
}

/// A place that a code host can show. A member of a zip has none, so the zip stands for it.
fn in_repository(place: &Place) -> (&str, usize, usize) {
    match &place.archive {
        Some(archive) => (archive, 1, 1),
        None => (&place.file, place.line, place.column),
    }
}

/// All that a finding says, for formats with one text. The parts are lines.
fn whole_message(finding: &Finding) -> impl Iterator<Item = String> {
    let place = &finding.place;
    let member = place
        .archive
        .as_ref()
        .map(|_| format!("in {}:{}:{}", place.file, place.line, place.column));
    let note = finding.note.as_ref().map(|note| format!("note: {note}"));
    let help = finding.help.as_ref().map(|help| format!("help: {help}"));
    [Some(finding.message.clone()), member, note, help]
        .into_iter()
        .flatten()
}
