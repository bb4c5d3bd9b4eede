//! What the linter returns.

use std::ops::Range;

use elitea_policy::Tier;
use serde::Serialize;

use crate::Severity;

/// The result of a check.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many agent and pipeline files were checked. Each one in a zip counts.
    pub files: usize,
    /// The findings, by file and position.
    pub findings: Vec<Finding>,
    /// How many policy files were checked.
    #[serde(skip)]
    pub policies: usize,
    /// How many findings the policy's `ignore` list accepted.
    #[serde(skip)]
    pub ignored: usize,
}

impl Report {
    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    pub(crate) fn sort(&mut self) {
        fn key(finding: &Finding) -> impl Ord {
            let place = &finding.place;
            (
                &place.file,
                place.line,
                place.column,
                finding.severity,
                finding.code,
            )
        }
        self.findings.sort_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl FromIterator<Self> for Report {
    /// Joins the reports on different files.
    fn from_iter<I: IntoIterator<Item = Self>>(reports: I) -> Self {
        let mut all = Self::default();
        for report in reports {
            all.files += report.files;
            all.policies += report.policies;
            all.ignored += report.ignored;
            all.findings.extend(report.findings);
        }
        all.sort();
        all
    }
}

/// One problem. No part of it holds a secret from a checked file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The code of one of the [`RULES`](crate::RULES).
    pub code: &'static str,
    /// Whether the check fails.
    pub severity: Severity,
    /// Where the problem is.
    #[serde(flatten)]
    pub place: Place,
    /// What is wrong.
    pub message: String,
    /// The pipeline node that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    /// Which case of the code this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    /// The ids of the nodes on the offending path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
    /// The risk tier that applied, if the finding depends on one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    /// Where that tier comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// How to fix it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The place of each node of `path`, or the other places that take part.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Label>,
}

/// A position in a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The file's name. A member of a zip is `archive.zip/member`.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// The zip that holds the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    /// The text there, for a snippet.
    #[serde(skip)]
    pub excerpt: Excerpt,
}

/// A place with a few words about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Label {
    /// The place.
    #[serde(flatten)]
    pub place: Place,
    /// Its part in the finding.
    pub message: String,
}

/// A short part of one line, with its secrets blanked. It can hold control characters.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// The text.
    pub text: String,
    /// The bytes of it to underline.
    pub marked: Range<usize>,
}
