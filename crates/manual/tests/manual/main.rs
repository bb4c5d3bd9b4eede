//! Every Markdown page in the repository: its policies load and its links resolve.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::path::{Path, PathBuf};

use elitea_policy::Policy;
use elitea_policy::document::Position;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
struct Page {
    /// Each with its place, as `file:line`.
    policies: Vec<(String, String)>,
    links: Vec<(String, String)>,
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let source = fs::read_to_string(path).unwrap();
        let place = |offset| format!("{}:{}", path.display(), Position::of(&source, offset).line);
        let mut page = Self::default();
        let (mut text, mut is_yaml) = (String::new(), false);
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    is_yaml = matches!(kind, CodeBlockKind::Fenced(label) if &*label == "yaml");
                }
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::End(TagEnd::CodeBlock) if is_yaml && text.starts_with("version: 1") => {
                    page.policies.push((place(range.start), text.clone()));
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                    if !dest_url.contains(':') =>
                {
                    page.links.push((place(range.start), dest_url.to_string()));
                }
                _ => {}
            }
        }
        page
    }

    /// Names a heading as GitHub does.
    fn add_anchor(&mut self, heading: &str) {
        let mut name = heading.to_lowercase().replace(' ', "-");
        name.retain(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
        let numbered = (1..).map(|number| format!("{name}-{number}"));
        let mut candidates = std::iter::once(name.clone()).chain(numbered);
        let free = candidates.find(|candidate| !self.anchors.contains(candidate));
        self.anchors.extend(free);
    }
}

fn pages() -> Vec<PathBuf> {
    let (mut pages, mut pending) = (Vec::new(), vec![PathBuf::from("../..")]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_generated =
                name.starts_with('.') || ["target", "node_modules"].contains(&name.as_str());
            if entry.file_type().unwrap().is_dir() && !is_generated {
                pending.push(entry.path());
            } else if name == "README.md"
                || name.ends_with(".md") && entry.path().starts_with("../../docs")
            {
                pages.push(entry.path());
            }
        }
    }
    pages
}

#[test]
fn every_policy_loads() {
    let policies: Vec<_> = pages()
        .iter()
        .flat_map(|path| Page::read(path).policies)
        .collect();
    assert!(!policies.is_empty());
    let failure = |(place, text): &(String, String)| {
        Some(format!("{place}: {}", Policy::from_yaml(text).err()?))
    };
    let failures: Vec<_> = policies.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for path in pages() {
        for (place, link) in Page::read(&path).links {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_anchor = || {
                Page::read(&target)
                    .anchors
                    .iter()
                    .any(|known| known == anchor)
            };
            if !target.exists() || !anchor.is_empty() && !has_anchor() {
                broken.push(format!("{place}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
