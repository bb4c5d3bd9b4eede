//! GitHub Actions workflow commands, which show as annotations on a pull request.

use std::io::{self, Write};

use elitea_policy_lint::Report;

use super::{in_repository, summary, whole_message};
use crate::terminal::escape;

pub(super) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for finding in &report.findings {
        let (file, line, column) = in_repository(&finding.place);
        let (severity, code, file) = (finding.severity.as_str(), finding.code, property(file));
        let lines: Vec<String> = whole_message(finding).map(|line| data(&line)).collect();
        let message = lines.join("%0A");
        writeln!(
            out,
            "::{severity} file={file},line={line},col={column},title={code}::{message}"
        )?;
    }
    writeln!(out, "{}", summary(report))
}

fn data(text: &str) -> String {
    escape(
        &text
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A"),
    )
    .into_owned()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
