//! Gives each agent the toolkits that it keeps in other checked files.

use std::collections::{BTreeSet, HashMap};

use elitea_policy::Policy;
use elitea_policy::document::Span;
use elitea_policy::pipeline::{code, shown};

use crate::file::{Attachments, Definition, File, FileKind, Reference, ToolkitFile};
use crate::{Draft, rules};

/// For a whole check, since a small file can name a large one many times.
const MOST_COPIED_BYTES: usize = 128 << 20;
/// What a name costs beside its characters.
const BYTES_PER_NAME: usize = 64;

/// `files` with those toolkits attached, and without the toolkit files that no agent names.
pub(crate) fn attach(policy: &Policy, files: impl Iterator<Item = File>) -> Vec<File> {
    let (toolkits, mut files): (Vec<_>, Vec<_>) =
        files.partition(|file| file.kind == FileKind::Toolkit);
    let sized = |file| (path_of(file), (file, size(&file.toolkit)));
    let by_path: HashMap<_, _> = toolkits.iter().map(sized).collect();
    let (mut named, mut copied_bytes) = (BTreeSet::new(), 0);
    for file in files.iter_mut().filter(|it| !it.toolkit_files.is_empty()) {
        let own_path = path_of(file);
        let gates_calls = !policy.file().tiers.approval(file.tier).is_empty();
        for wanted in &file.toolkit_files {
            let places = places(&own_path, &wanted.path);
            let found: Vec<_> = places.iter().filter_map(|it| by_path.get(it)).collect();
            if found.is_empty() && (gates_calls || policy.requires_hitl(file.tier)) {
                let tier = Some(file.tier);
                file.drafts.push(Draft {
                    tier,
                    ..missing(wanted)
                });
            }
            copied_bytes += found.iter().map(|(_, bytes)| bytes).sum::<usize>();
            if copied_bytes > MOST_COPIED_BYTES {
                file.drafts.push(too_large(wanted));
                break;
            }
            for (toolkit, _) in found {
                named.insert(toolkit.name.clone());
                if let Some(definition) = file.definitions.get_mut(wanted.definition) {
                    copy(&toolkit.toolkit, wanted.span, definition);
                }
            }
        }
    }
    files.extend(toolkits.into_iter().filter(|it| named.contains(&it.name)));
    files
}

fn path_of(file: &File) -> String {
    let is_member = file.archive.is_some();
    plain(if is_member {
        &file.name
    } else {
        &file.policy_path
    })
}

/// No file says which folder its paths start from, so each one above the agent is tried.
fn places(agent: &str, written: &str) -> BTreeSet<String> {
    let folders = agent
        .match_indices('/')
        .map(|(end, _)| agent.split_at(end).0);
    let place = |folder| plain(&format!("{folder}/{written}"));
    folders.chain([""]).map(place).collect()
}

/// `path` with `/` between folders, and with no step that leads nowhere or straight back.
fn plain(path: &str) -> String {
    let mut steps = Vec::new();
    for step in path.split(['/', '\\']) {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|&last| last != "..") => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

fn size(attachments: &Attachments) -> usize {
    let toolkits = attachments.toolkits.iter().flat_map(|toolkit| {
        let pinned = toolkit.pinned.keys();
        pinned.chain([&toolkit.name]).chain(&toolkit.toolkit_type)
    });
    let selected = attachments.selected.iter().flatten().map(|(name, _)| name);
    let children = attachments.references.iter().flat_map(|child| {
        let wanted = &child.wanted;
        let ids = [&wanted.version, &wanted.uuid, &wanted.version_uuid];
        ids.into_iter().flatten().chain([&wanted.name])
    });
    let names = toolkits.chain(selected).chain(children);
    names.map(|name| name.len() + BYTES_PER_NAME).sum()
}

/// What is copied stands at `span`, where the agent names the file.
fn copy(from: &Attachments, span: Span, to: &mut Definition) {
    to.agent.toolkits.extend_from_slice(&from.toolkits);
    for tools in &from.selected {
        to.selected
            .push(tools.iter().map(|(name, _)| (name.clone(), span)).collect());
    }
    for Reference { wanted, .. } in &from.references {
        let wanted = wanted.clone();
        to.references.push(Reference { wanted, span });
    }
}

fn too_large(wanted: &ToolkitFile) -> Draft {
    let message = format!(
        "the toolkit files of this check, written out for each use, are larger than {} MiB",
        MOST_COPIED_BYTES >> 20
    );
    Draft::error(rules::code::FILE_TOO_LARGE, wanted.span, message)
        .helped("check fewer folders at a time")
}

fn missing(wanted: &ToolkitFile) -> Draft {
    let message = format!(
        "no checked file describes a toolkit at `{}`, so its tools and their pins are unknown",
        shown(&wanted.path)
    );
    Draft::warning(code::UNCHECKED_SENDER, wanted.span, message)
        .because("toolkit_file")
        .helped("name that file in the check, or write its content here under `config`")
}
