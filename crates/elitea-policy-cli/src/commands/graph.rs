//! `elitea-policy graph`.

use std::path::PathBuf;

use elitea_policy::Tier;
use elitea_policy_lint::{Chart, Report, Severity};

use crate::inputs::groups;
use crate::policy_file::{PolicyOption, slashed, tier_parser};
use crate::{CheckOptions, Failure, Outcome, terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Graph {
    /// A file that holds a pipeline
    file: PathBuf,
    /// Files or folders that hold its children [default: the folder of FILE]
    #[arg(long, value_name = "PATH")]
    children: Vec<PathBuf>,
    /// Which pipeline to draw when the file holds several: NAME or NAME@VERSION
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    policy: PolicyOption,
    /// The lowest risk tier of the pipeline
    #[arg(long, value_parser = tier_parser())]
    tier: Option<Tier>,
}

impl Graph {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        let options = CheckOptions {
            policy: self.policy.locate(&self.file)?,
            tier: self.tier,
        };
        let mut paths = vec![self.file.clone()];
        let mut chart = self.draw(&paths, &options)?;
        if chart.may_have_children {
            paths.extend(self.children.iter().cloned());
            if self.children.is_empty() {
                paths.push(PathBuf::from(".").join(&self.file).with_file_name(""));
            }
            chart = self.draw(&paths, &options)?;
        }
        terminal::print(&chart.mermaid)?;
        Ok(Outcome::Passed)
    }

    /// The chart of the file, with children from all of `paths`.
    fn draw(&self, paths: &[PathBuf], options: &CheckOptions) -> Result<Chart, Failure> {
        let mut charts = Vec::new();
        for group in groups(paths, options)? {
            let linter = group
                .linter(self.tier)?
                .map_err(|report| self.nothing_to_draw(&report))?;
            charts.extend(linter.charts(group.read(&linter), &slashed(&self.file)));
        }
        if charts.is_empty() {
            let report = crate::check_paths(paths, options);
            return Err(self.nothing_to_draw(&report.unwrap_or_default()));
        }
        self.choose(charts)
    }

    fn choose(&self, charts: Vec<Chart>) -> Result<Chart, Failure> {
        let label = |chart: &Chart| format!("{}@{}", chart.name, chart.version);
        let labels: Vec<String> = charts.iter().map(label).collect();
        let is_wanted = |chart: &Chart| {
            self.name
                .as_ref()
                .is_none_or(|name| *name == chart.name || *name == label(chart))
        };
        let mut wanted = charts.into_iter().filter(is_wanted);
        match (wanted.next(), wanted.next()) {
            (Some(chart), None) => Ok(chart),
            _ => Err(Failure::new(
                "NO_INPUTS",
                format!("choose one pipeline with `--name`: {}", labels.join(", ")),
            )),
        }
    }

    fn nothing_to_draw(&self, report: &Report) -> Failure {
        match report
            .findings
            .iter()
            .find(|finding| finding.severity == Severity::Error)
        {
            Some(finding) => {
                let at = &finding.place;
                Failure::new(
                    finding.code,
                    format!("{}:{}:{}: {}", at.file, at.line, at.column, finding.message),
                )
            }
            None => Failure::new(
                "NO_INPUTS",
                format!("{} holds no pipeline", self.file.display()),
            ),
        }
    }
}
