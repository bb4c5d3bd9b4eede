//! Findings for people, laid out as rustc lays out its own.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use elitea_policy_lint::{Excerpt, Finding, Place, Report, Severity};
use unicode_width::UnicodeWidthStr;

use super::summary;
use crate::terminal::escape;

/// A longer path shows this many steps from each end. The message names them all.
const STEPS_AT_EACH_END: usize = 12;

struct Page<'a> {
    out: &'a mut dyn Write,
    colours: bool,
    /// The width of the widest line number in the current finding.
    gutter: usize,
}

pub(super) fn write(out: &mut dyn Write, report: &Report, colours: bool) -> io::Result<()> {
    let mut page = Page {
        out,
        colours,
        gutter: 0,
    };
    for finding in &report.findings {
        page.finding(finding)?;
    }
    writeln!(page.out, "{}", summary(report))
}

impl Page<'_> {
    fn paint(&self, colour: AnsiColor, text: impl Display) -> String {
        let style = if self.colours {
            colour.on_default().bold()
        } else {
            Style::new()
        };
        format!("{style}{text}{style:#}")
    }

    fn margin(&self, number: impl Display, sign: &str) -> String {
        self.paint(
            AnsiColor::Blue,
            format_args!("{number:>width$} {sign}", width = self.gutter),
        )
    }

    fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        let colour = match finding.severity {
            Severity::Error => AnsiColor::Red,
            Severity::Warning => AnsiColor::Yellow,
        };
        let mut labels: Vec<(&Place, &str)> = finding
            .related
            .iter()
            .map(|it| (&it.place, it.message.as_str()))
            .collect();
        if labels.len() > 2 * STEPS_AT_EACH_END {
            labels.drain(STEPS_AT_EACH_END..labels.len() - STEPS_AT_EACH_END);
        }
        if !labels.iter().any(|&(place, _)| *place == finding.place) {
            let position = if finding.path.is_empty() {
                labels.len()
            } else {
                0
            };
            labels.insert(position, (&finding.place, ""));
        }
        self.gutter = labels
            .iter()
            .map(|(place, _)| place.line.to_string().len())
            .max()
            .unwrap_or(1);

        let title = self.paint(
            colour,
            format_args!("{}[{}]", finding.severity.as_str(), finding.code),
        );
        writeln!(self.out, "{title}: {}", escape(&finding.message))?;
        self.origin(&finding.place)?;
        let mut file = &finding.place.file;
        for (place, label) in labels
            .into_iter()
            .filter(|(place, _)| !place.excerpt.text.trim().is_empty())
        {
            if place.file != *file {
                file = &place.file;
                self.origin(place)?;
            }
            let mark = if *place == finding.place {
                ("^", colour)
            } else {
                ("-", AnsiColor::Blue)
            };
            self.snippet(place, mark, label)?;
        }
        for (kind, text) in [("note", &finding.note), ("help", &finding.help)] {
            if let Some(text) = text {
                writeln!(
                    self.out,
                    "{} {kind}: {}",
                    self.margin("", "="),
                    escape(text)
                )?;
            }
        }
        writeln!(self.out)
    }

    fn origin(&mut self, place: &Place) -> io::Result<()> {
        let arrow = self.paint(
            AnsiColor::Blue,
            format_args!("{:width$}-->", "", width = self.gutter),
        );
        writeln!(
            self.out,
            "{arrow} {}:{}:{}",
            escape(&place.file),
            place.line,
            place.column
        )
    }

    fn snippet(
        &mut self,
        place: &Place,
        (sign, colour): (&str, AnsiColor),
        label: &str,
    ) -> io::Result<()> {
        let Excerpt { text, marked, .. } = &place.excerpt;
        let shown = |part: Option<&str>| {
            escape(&part.unwrap_or_default().replace('\t', "    ")).into_owned()
        };
        writeln!(
            self.out,
            "{} {}",
            self.margin(place.line, "|"),
            shown(Some(text.trim_end()))
        )?;
        let indent = shown(text.get(..marked.start)).width();
        let underline = sign.repeat(
            shown(text.get(marked.clone()).map(str::trim_end))
                .width()
                .max(1),
        );
        let marks = self.paint(colour, format!("{underline} {}", escape(label)).trim_end());
        writeln!(self.out, "{} {:indent$}{marks}", self.margin("", "|"), "")
    }
}
