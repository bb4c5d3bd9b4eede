//! Reads each file, joins them, and words the findings.

use elitea_policy::document::DocumentError;
use elitea_policy::pipeline::{Agent, Analysis, Visit};
use elitea_policy::{Policy, Tier};
use serde::Serialize;

use crate::Draft;
use crate::children::Directory;
use crate::file::{Attachments, Definition, File, FileKind, Reading};
use crate::rules::policy_entries::{self, Usage};
use crate::rules::unchecked_sender;
use crate::secrets::mask_secrets;
use crate::text::Text;
use crate::{Finding, Label, Report, Source, formats, toolkit_files};

/// Checks files under one policy.
#[derive(Debug, Clone)]
pub struct Linter {
    pub(crate) policy: Policy,
    pub(crate) policy_name: Option<String>,
    tier: Option<Tier>,
    all_files: bool,
}

/// One pipeline as a Mermaid flowchart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Chart {
    /// The pipeline's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Whether other files can add to what it marks.
    pub may_have_children: bool,
    /// The flowchart.
    pub mermaid: String,
}

/// All the files of a check, with the children of each agent found.
struct Joined {
    files: Vec<File>,
    agents: Vec<Agent>,
    /// For each agent, the position of its file.
    homes: Vec<usize>,
    versions: Vec<Option<String>>,
}

impl Linter {
    /// A linter that gives each file the tier of the policy's `agents`, else `low`.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            policy_name: None,
            tier: None,
            all_files: false,
        }
    }

    /// A linter for the policy in `text`, the content of the file `name`. The policy is then
    /// checked too, for entries that match nothing.
    ///
    /// # Errors
    /// The report of a policy that does not load.
    pub fn from_policy_file(name: &str, text: &str) -> Result<Self, Report> {
        let text = Text::new(text.to_owned());
        match Policy::from_yaml(text.as_str()) {
            Ok(policy) => Ok(Self {
                policy_name: Some(name.to_owned()),
                ..Self::new(policy)
            }),
            Err(error) => Err(Self::new(Policy::default()).broken_policy(name, text, &error)),
        }
    }

    /// Sets the lowest tier of every file.
    #[must_use]
    pub fn with_tier(mut self, tier: Option<Tier>) -> Self {
        self.tier = tier;
        self
    }

    /// Says whether the check covers every file that the policy is about. If so, an `agents` or
    /// `ignore` entry that matches none of them is a finding.
    #[must_use]
    pub fn with_all_files(mut self, all_files: bool) -> Self {
        self.all_files = all_files;
        self
    }

    /// Checks `sources` together. Files that are no agent, pipeline or policy are passed over.
    pub fn lint(&self, sources: impl IntoIterator<Item = Source>) -> Report {
        self.report(sources.into_iter().map(|source| self.read(source)))
    }

    /// The first half of [`lint`](Self::lint). It is most of the work, and can run on many threads.
    pub fn read(&self, source: Source) -> Reading {
        Reading(formats::read(self, source))
    }

    /// The second half of [`lint`](Self::lint).
    pub fn report(&self, readings: impl IntoIterator<Item = Reading>) -> Report {
        let mut usage = Usage::new(&self.policy, self.all_files);
        let mut joined = Joined::new(&self.policy, readings, |file| {
            usage.add(file);
            for definition in &file.definitions {
                file.drafts
                    .extend(unchecked_sender::check(&self.policy, definition));
            }
        });
        let analysis = Analysis::new(&self.policy, &joined.agents);
        for (agent, &home) in joined.homes.iter().enumerate() {
            if let Some(file) = joined.files.get_mut(home) {
                file.drafts.extend(analysis.findings(agent));
            }
        }
        let count = |kind| joined.files.iter().filter(|file| file.kind == kind).count();
        let mut report = Report {
            files: count(FileKind::Agents),
            policies: count(FileKind::Policy),
            ..Report::default()
        };
        for file in &joined.files {
            self.add_findings(file, &joined, &mut usage, &mut report);
        }
        if let Some(name) = &self.policy_name {
            let mut file = self.file(name, crate::source::file_name(name), FileKind::Policy);
            file.text = Text::new(self.policy.source().to_owned());
            file.drafts = policy_entries::check(&usage);
            self.add_findings(&file, &joined, &mut usage, &mut report);
        }
        report.sort();
        report
    }

    /// Draws each pipeline in the source named `name`. The other readings supply its children.
    pub fn charts(&self, readings: impl IntoIterator<Item = Reading>, name: &str) -> Vec<Chart> {
        let joined = Joined::new(&self.policy, readings, |_| {});
        let analysis = Analysis::new(&self.policy, &joined.agents);
        let chart = |(position, (agent, version)): (usize, (&Agent, &Option<String>))| {
            let file = joined
                .home(position)
                .filter(|file| file.container() == name)?;
            Some(Chart {
                mermaid: analysis.mermaid(position, &mask_secrets)?,
                name: mask_secrets(&agent.name),
                may_have_children: agent.may_have_children() || !file.toolkit_files.is_empty(),
                version: mask_secrets(version.as_deref().unwrap_or("base")),
            })
        };
        joined
            .agents
            .iter()
            .zip(&joined.versions)
            .enumerate()
            .filter_map(chart)
            .collect()
    }

    /// A file with nothing in it yet.
    pub(crate) fn file(&self, name: &str, policy_path: &str, kind: FileKind) -> File {
        File {
            name: name.to_owned(),
            archive: None,
            policy_path: policy_path.to_owned(),
            kind,
            tier: self
                .policy
                .tier_of_file(policy_path)
                .max(self.tier)
                .unwrap_or(Tier::Low),
            text: Text::default(),
            drafts: Vec::new(),
            definitions: Vec::new(),
            toolkit_files: Vec::new(),
            toolkit: Attachments::default(),
        }
    }

    fn broken_policy(&self, name: &str, text: Text, error: &DocumentError) -> Report {
        let mut file = self.file(name, name, FileKind::Policy);
        file.text = text;
        file.drafts
            .push(Draft::from(error).helped("no agent file is checked until the policy loads"));
        self.report([Reading(vec![file])])
    }

    fn add_findings(
        &self,
        file: &File,
        joined: &Joined,
        usage: &mut Usage<'_>,
        report: &mut Report,
    ) {
        for draft in &file.drafts {
            if usage.is_ignored(&file.policy_path, draft.code) {
                report.ignored += 1;
            } else {
                report.findings.push(self.finding(file, draft, joined));
            }
        }
    }

    fn finding(&self, file: &File, draft: &Draft, joined: &Joined) -> Finding {
        let path: Vec<String> = draft
            .path
            .iter()
            .map(|visit| mask_secrets(&visit.node_id))
            .collect();
        let step = |(number, (visit, id)): (usize, (&Visit, &String))| {
            Some(Label {
                place: joined.home(visit.agent)?.place(visit.span),
                message: format!("step {}: {id}", number + 1),
            })
        };
        let steps = draft.path.iter().zip(&path).enumerate().filter_map(step);
        let earlier = draft.earlier.map(|span| Label {
            place: file.place(span),
            message: "first given here".to_owned(),
        });
        Finding {
            code: draft.code,
            severity: draft.severity,
            place: file.place(draft.span),
            message: mask_secrets(&draft.message),
            node_id: draft.node_id.as_deref().map(mask_secrets),
            reason: draft.reason,
            tier: draft.tier,
            note: draft.tier.map(|tier| self.tier_note(file, tier)),
            help: draft.help.as_deref().map(mask_secrets),
            related: earlier.into_iter().chain(steps).collect(),
            path,
        }
    }

    fn tier_note(&self, file: &File, tier: Tier) -> String {
        let origin = if tier != file.tier {
            "the child's own"
        } else if self.policy.tier_of_file(&file.policy_path) == Some(tier) {
            "from the policy's `agents`"
        } else if self.tier == Some(tier) {
            "from `--tier`"
        } else {
            "the default, as neither `--tier` nor a policy's `agents` gives this file one"
        };
        format!("checked at tier {tier}, {origin}")
    }
}

impl Joined {
    fn new(
        policy: &Policy,
        readings: impl IntoIterator<Item = Reading>,
        mut visit: impl FnMut(&mut File),
    ) -> Self {
        let files = readings.into_iter().flat_map(|reading| reading.0);
        let mut files = toolkit_files::attach(policy, files);
        files.sort_by(|a, b| (a.container(), &a.name).cmp(&(b.container(), &b.name)));
        let (mut agents, mut homes, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (home, file) in files.iter_mut().enumerate() {
            visit(file);
            for Definition {
                agent,
                identity,
                references,
                ..
            } in file.definitions.drain(..)
            {
                agents.push(agent);
                homes.push(home);
                names.push((identity, references));
            }
        }
        let containers = homes
            .iter()
            .filter_map(|&home| files.get(home))
            .map(File::container);
        let directory = Directory::new(
            names
                .iter()
                .map(|(identity, _)| identity)
                .zip(containers)
                .collect(),
        );
        for (position, (agent, (_, references))) in agents.iter_mut().zip(&names).enumerate() {
            directory.link(position, agent, references);
        }
        let versions = names
            .into_iter()
            .map(|(identity, _)| identity.version)
            .collect();
        Self {
            files,
            agents,
            homes,
            versions,
        }
    }

    fn home(&self, agent: usize) -> Option<&File> {
        self.files.get(*self.homes.get(agent)?)
    }
}
