//! `POLICY_MATCHES_NOTHING`: a mistyped name in a policy protects nothing, and says nothing.

use std::collections::{BTreeSet, HashMap};

use elitea_policy::approval::RuleMatch;
use elitea_policy::document::{self, Node, Span};
use elitea_policy::pipeline::shown;
use elitea_policy::tools::{
    MatchKey, ToolRef, builtin_tools, builtin_type, builtin_types, has_no_fixed_tools,
};
use elitea_policy::{Policy, did_you_mean};

use super::RULES;
use super::code::POLICY_MATCHES_NOTHING;
use crate::Draft;
use crate::file::{File, FileKind};

/// A suggestion compares a name with every known one, so only the first few unknown names get one.
const SUGGESTIONS: usize = 32;

/// What the checked files make of a policy's entries.
pub(crate) struct Usage<'a> {
    policy: &'a Policy,
    all_files: bool,
    has_files: bool,
    agents_entries: BTreeSet<usize>,
    ignore_entries: BTreeSet<usize>,
    /// The type, the name and a tool of each toolkit in the files. A part may be empty.
    tools: BTreeSet<(String, String, String)>,
}

impl<'a> Usage<'a> {
    pub(crate) fn new(policy: &'a Policy, all_files: bool) -> Self {
        Self {
            policy,
            all_files,
            has_files: false,
            agents_entries: BTreeSet::new(),
            ignore_entries: BTreeSet::new(),
            tools: BTreeSet::new(),
        }
    }

    pub(crate) fn add(&mut self, file: &File) {
        if file.kind != FileKind::Agents {
            return;
        }
        self.has_files = true;
        self.agents_entries
            .extend(self.policy.agent_entries(&file.policy_path));
        if !self.names_tools() {
            return;
        }
        for definition in &file.definitions {
            for (toolkit, selected) in definition.agent.toolkits.iter().zip(&definition.selected) {
                let named = selected
                    .iter()
                    .map(|(tool, _)| tool)
                    .chain(toolkit.pinned.keys());
                for tool in named.map(String::as_str).chain([""]) {
                    let toolkit_type = toolkit.toolkit_type.clone().unwrap_or_default();
                    self.tools
                        .insert((toolkit_type, toolkit.name.clone(), tool.to_owned()));
                }
            }
            let calls = definition
                .agent
                .pipeline()
                .into_iter()
                .flat_map(|it| it.tool_calls());
            self.tools.extend(calls.map(|(toolkit, tool)| {
                (
                    String::new(),
                    toolkit.unwrap_or_default().into(),
                    tool.into(),
                )
            }));
        }
    }

    pub(crate) fn is_ignored(&mut self, path: &str, code: &str) -> bool {
        let entry = self.policy.ignore_entry(path, code);
        self.ignore_entries.extend(entry);
        entry.is_some()
    }

    fn names_tools(&self) -> bool {
        let file = self.policy.file();
        !file.rules.is_empty() || !file.sensitive_tools.is_empty()
    }

    fn known_tools(&self) -> Known<'_> {
        let mut known = Known::default();
        for tool in builtin_tools() {
            known.add(self.policy, ToolRef::new(tool.toolkit_type, tool.name));
        }
        for (toolkit, spec) in &self.policy.file().toolkits {
            for name in spec.tools.keys().map(String::as_str).chain([""]) {
                known.add(self.policy, ToolRef::new(toolkit, name));
            }
        }
        for (toolkit_type, toolkit, name) in &self.tools {
            let mut names = ToolRef::new(toolkit_type, name);
            names.toolkit_name = Some(toolkit.as_str()).filter(|name| !name.is_empty());
            known.add(self.policy, names);
        }
        known
    }
}

/// Every tool that is built in, declared in the policy or used by a file.
#[derive(Default)]
struct Known<'a> {
    /// The names of each toolkit's tools. `None` has those of all.
    tools: HashMap<Option<MatchKey>, HashMap<MatchKey, &'a str>>,
    types: BTreeSet<&'a str>,
    suggestions: usize,
}

impl<'a> Known<'a> {
    /// A tool with no name stands for those that its toolkit's type brings.
    fn add(&mut self, policy: &'a Policy, names: ToolRef<'a>) {
        let tool = policy.tool(names);
        self.types.extend(tool.toolkit_type());
        for toolkit in tool.toolkit_keys().cloned().map(Some).chain([None]) {
            let keys = tool.name_keys().map(|key| (key.clone(), names.name));
            self.tools.entry(toolkit).or_default().extend(keys);
        }
        if let Some(own) = tool
            .toolkit_type()
            .filter(|_| names.name.is_empty())
            .and_then(builtin_type)
        {
            for builtin in builtin_tools().filter(|it| it.toolkit_type == own) {
                self.add(
                    policy,
                    ToolRef {
                        name: builtin.name,
                        ..names
                    },
                );
            }
        }
    }
}

pub(crate) fn check(usage: &Usage<'_>) -> Vec<Draft> {
    let documents = document::parse(usage.policy.source()).unwrap_or_default();
    let Some(root) = documents.iter().find(|root| !root.is_null()) else {
        return Vec::new();
    };
    let mut drafts = unused_globs(usage, root);
    drafts.extend(unknown_types(usage.policy, root));
    if !usage.names_tools() {
        return drafts;
    }
    let mut known = usage.known_tools();
    for (rule, written) in usage.policy.file().rules.iter().zip(root.items_of("rules")) {
        let RuleMatch { toolkit, tool, .. } = &rule.matches;
        let at = |key| {
            written
                .get("match")
                .and_then(|it| it.get(key))
                .unwrap_or(written)
                .span()
        };
        let subject = format!("the rule `{}`", shown(&rule.name));
        let names = [
            (toolkit.as_deref(), at("toolkit")),
            (tool.as_deref(), at("tool")),
        ];
        drafts.extend(unmatched(&mut known, &subject, names).map(|draft| draft.because("rule")));
    }
    for toolkit in root.entries_of("sensitive_tools") {
        for tool in toolkit.value.items() {
            let names = [
                (Some(&*toolkit.key), toolkit.key_span),
                (tool.as_str(), tool.span()),
            ];
            let draft = unmatched(&mut known, "this entry of `sensitive_tools`", names);
            drafts.extend(draft.map(|draft| draft.because("sensitive_tool")));
        }
    }
    drafts
}

fn unmatched(
    known: &mut Known<'_>,
    subject: &str,
    names: [(Option<&str>, Span); 2],
) -> Option<Draft> {
    let [(toolkit, toolkit_span), (tool, tool_span)] = names;
    let tools = known
        .tools
        .get(&toolkit.and_then(MatchKey::of_toolkit_or_any));
    let (span, what, name) = match tools {
        None => (toolkit_span, "toolkit", toolkit?),
        Some(tools) if tools.contains_key(&MatchKey::new(tool?)) => return None,
        Some(_) => (tool_span, "tool", tool?),
    };
    known.suggestions += 1;
    let meant = match tools {
        _ if known.suggestions > SUGGESTIONS => None,
        None => did_you_mean(name, known.types.iter().copied()),
        Some(tools) => did_you_mean(name, tools.values().copied()),
    };
    let message = format!(
        "{subject} matches no tool: the {what} `{}` is not built in, declared or used by a checked file",
        shown(name)
    );
    let help = match meant {
        _ if name.contains('*') => {
            "names have no wildcards; match a category with a rule instead".into()
        }
        Some(meant) => format!("did you mean `{}`?", shown(meant)),
        None => "if the name is right, declare it under `toolkits`".into(),
    };
    Some(Draft::warning(POLICY_MATCHES_NOTHING, span, message).helped(help))
}

/// Toolkits whose `type` looks as if it brought categories, and brings none.
fn unknown_types(policy: &Policy, root: &Node<'_>) -> Vec<Draft> {
    let toolkits = &policy.file().toolkits;
    let own: BTreeSet<_> = toolkits
        .iter()
        .filter(|(_, toolkit)| !toolkit.tools.is_empty())
        .map(|(name, _)| MatchKey::of_toolkit(name))
        .collect();
    let written = root.entries_of("toolkits");
    let draft = |entry: &document::Entry<'_>| {
        let written = entry.value.get("type")?;
        let name = written.as_str()?;
        let is_known = builtin_type(name).is_some()
            || has_no_fixed_tools(name)
            || own.contains(&MatchKey::of_toolkit(name));
        let meant = did_you_mean(name, builtin_types());
        if is_known || (meant.is_none() && own.contains(&MatchKey::of_toolkit(&entry.key))) {
            return None;
        }
        let message = format!(
            "`{}` is not a built-in type, so each tool that is not listed here counts as `write`",
            shown(name)
        );
        let help = meant.map_or_else(
            || "use a built-in type, or list the toolkit's `tools`".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        );
        let draft = Draft::warning(POLICY_MATCHES_NOTHING, written.span(), message);
        Some(draft.because("toolkit_type").helped(help))
    };
    written.iter().filter_map(draft).collect()
}

fn unused_globs(usage: &Usage<'_>, root: &Node<'_>) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let knows_all = usage.all_files && usage.has_files;
    let mut warn = |entry: &Node<'_>, key, reason, message: &str, help: String| {
        let span = entry.get(key).unwrap_or(entry).span();
        drafts.push(
            Draft::warning(POLICY_MATCHES_NOTHING, span, message)
                .because(reason)
                .helped(help),
        );
    };
    for (position, entry) in root.items_of("agents").iter().enumerate() {
        if knows_all && !usage.agents_entries.contains(&position) {
            let help = "globs start from the policy's folder, and `*` does not cross a `/`";
            warn(
                entry,
                "files",
                "agents",
                "this `agents` entry matches no agent file, so it gives none its tier",
                help.into(),
            );
        }
    }
    let codes = || RULES.iter().map(|rule| rule.code);
    let ignored = usage
        .policy
        .file()
        .ignore
        .iter()
        .zip(root.items_of("ignore"));
    for (position, (ignore, entry)) in ignored.enumerate() {
        // Findings on the policy itself are accepted only after this runs.
        let is_unused =
            !usage.ignore_entries.contains(&position) && ignore.code != POLICY_MATCHES_NOTHING;
        if !codes().any(|code| code == ignore.code) {
            let help =
                did_you_mean(&ignore.code, codes()).map(|code| format!("did you mean `{code}`?"));
            warn(
                entry,
                "code",
                "ignore",
                "no rule has this code",
                help.unwrap_or("use a code that `check` prints".into()),
            );
        } else if knows_all && is_unused {
            let help = "remove it, so that it does not hide a later one";
            warn(
                entry,
                "files",
                "ignore",
                "this `ignore` entry accepts no finding",
                help.into(),
            );
        }
    }
    drafts
}
