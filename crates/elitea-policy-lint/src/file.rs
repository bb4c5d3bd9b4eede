//! What is kept of a file once its tree is dropped.

use elitea_policy::Tier;
use elitea_policy::document::Span;
use elitea_policy::pipeline::{Agent, Toolkit};

use crate::Draft;
use crate::Place;
use crate::secrets::mask_secrets;
use crate::text::Text;

/// One source, parsed and checked on its own. [`Linter::report`](crate::Linter::report) joins them.
#[derive(Debug, Default)]
pub struct Reading(pub(crate) Vec<File>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Agents,
    Policy,
    /// It describes one toolkit, and is checked only if an agent names it.
    Toolkit,
    /// A zip or a folder that has a finding of its own.
    Other,
}

#[derive(Debug)]
pub(crate) struct File {
    pub(crate) name: String,
    pub(crate) archive: Option<String>,
    pub(crate) policy_path: String,
    pub(crate) kind: FileKind,
    pub(crate) tier: Tier,
    pub(crate) text: Text,
    pub(crate) drafts: Vec<Draft>,
    pub(crate) definitions: Vec<Definition>,
    /// The other files in which its definitions keep toolkits.
    pub(crate) toolkit_files: Vec<ToolkitFile>,
    /// What a file of the kind `Toolkit` describes.
    pub(crate) toolkit: Attachments,
}

/// A `{file: path}` under `toolkit_configs`.
#[derive(Debug)]
pub(crate) struct ToolkitFile {
    /// The position of the agent among the file's definitions.
    pub(crate) definition: usize,
    pub(crate) path: String,
    pub(crate) span: Span,
}

/// Toolkits, the tools that are selected from each, and children.
#[derive(Debug, Default)]
pub(crate) struct Attachments {
    pub(crate) toolkits: Vec<Toolkit>,
    pub(crate) selected: Vec<Vec<(String, Span)>>,
    pub(crate) references: Vec<Reference>,
}

/// One version of an agent or pipeline.
#[derive(Debug)]
pub(crate) struct Definition {
    /// Its children are filled in from `references` once every file is read.
    pub(crate) agent: Agent,
    pub(crate) identity: Identity,
    pub(crate) references: Vec<Reference>,
    /// The tools that it selects from each of its toolkits.
    pub(crate) selected: Vec<Vec<(String, Span)>>,
}

/// What an agent is known by, or what a reference asks for.
#[derive(Debug, Clone, Default)]
pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) uuid: Option<String>,
    pub(crate) version_uuid: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Reference {
    pub(crate) wanted: Identity,
    pub(crate) span: Span,
}

impl File {
    pub(crate) fn place(&self, span: Span) -> Place {
        let position = self.text.position(span.start);
        Place {
            // A member's name is content of the zip, unlike a path that the caller gave.
            file: if self.archive.is_some() {
                mask_secrets(&self.name)
            } else {
                self.name.clone()
            },
            line: position.line,
            column: position.column,
            archive: self.archive.clone(),
            excerpt: self.text.excerpt(span),
        }
    }

    /// The zip or the file that this one travels in.
    pub(crate) fn container(&self) -> &str {
        self.archive.as_deref().unwrap_or(&self.name)
    }
}
