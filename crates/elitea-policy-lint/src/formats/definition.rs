//! One version of an agent or pipeline, whichever format it is written in.

use elitea_policy::document::{Embedded, Entry, Node, Span};
use elitea_policy::pipeline::{Agent, Body, Pipeline};

use super::recognise;
use super::toolkits::Table;
use crate::Draft;
use crate::Linter;
use crate::file::{Attachments, Definition, File, Identity, ToolkitFile};
use crate::rules::{self, code};
use crate::source::file_name;
use crate::text::Text;

/// The file that is being read.
pub(super) struct Context<'a> {
    pub(super) linter: &'a Linter,
    pub(super) text: &'a Text,
    pub(super) file: &'a mut File,
}

/// The parts of a file that make up one version.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    /// The version's own keys.
    pub(super) fields: &'a Node<'a>,
    /// The mapping that lists this version, in formats that have several.
    pub(super) application: Option<&'a Node<'a>>,
    pub(super) table: Option<&'a Table<'a>>,
    /// The text after the front matter, in Markdown.
    pub(super) body: Option<Span>,
}

impl<'a> Written<'a> {
    pub(super) fn new(fields: &'a Node<'a>) -> Self {
        Self {
            fields,
            application: None,
            table: None,
            body: None,
        }
    }

    fn identity(&self, file: &str) -> Identity {
        let owned = |node: &Node<'_>, key| node.text_of(key).map(str::to_owned);
        let named = self.application.unwrap_or(self.fields);
        let stem = || {
            file_name(file)
                .split('.')
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        Identity {
            name: owned(named, "name").unwrap_or_else(stem),
            version: owned(
                self.fields,
                if self.application.is_some() {
                    "name"
                } else {
                    "version"
                },
            ),
            uuid: owned(named, "import_uuid"),
            version_uuid: owned(self.fields, "import_version_uuid"),
        }
    }

    /// Each place where the setting `key` is given. Markdown has it at the top, the rest in `meta`.
    fn setting(&self, key: &'static str) -> impl Iterator<Item = &'a Entry<'a>> {
        let meta = self.fields.get("meta").filter(|_| self.body.is_none());
        let entries = [self.fields]
            .into_iter()
            .chain(meta)
            .filter_map(move |node| node.entry(key));
        entries.filter(|entry| !entry.value.is_null())
    }

    /// The instructions, which in a pipeline are its YAML.
    fn prompt<'t: 'a>(&self, text: &'t str) -> Option<(Span, &'a str)> {
        let keyed = ["instructions", "system_prompt"]
            .into_iter()
            .filter_map(|key| self.fields.get(key));
        let keyed = keyed.filter_map(|prompt| Some((prompt.span(), prompt.as_str()?)));
        let body = self
            .body
            .and_then(|body| Some((body, text.get(body.start..body.end)?)));
        keyed
            .chain(body)
            .find(|(_, prompt)| !prompt.trim().is_empty())
    }
}

impl Context<'_> {
    pub(super) fn define(&mut self, written: Written<'_>) {
        let (policy, tier) = (&self.linter.policy, self.file.tier);
        let body = self.body(written);
        let is_pipeline = !matches!(body, Body::Model);
        let drafts = &mut self.file.drafts;
        drafts.extend(rules::agent_file::check(
            written.fields,
            written.body.is_some(),
        ));
        for caps in written.setting("run_caps") {
            drafts.extend(rules::run_caps::check(policy, tier, caps));
        }
        for contract in written.setting("output_contract") {
            drafts.extend(rules::output_contract::of_agent(
                self.text,
                contract,
                is_pipeline,
            ));
        }
        drafts.extend(
            written
                .setting("citations")
                .filter_map(rules::citations::check),
        );

        let attached = Attachments::read(written.fields, written.table, drafts);
        let identity = written.identity(&self.file.name);
        let definition = Definition {
            agent: Agent {
                name: identity.name.clone(),
                tier,
                body,
                toolkits: attached.toolkits,
                children: Vec::new(),
            },
            identity,
            references: attached.references,
            selected: attached.selected,
        };
        for entry in written.fields.items_of("toolkit_configs") {
            let named = entry.text_of("file").map(|path| ToolkitFile {
                definition: self.file.definitions.len(),
                path: path.to_owned(),
                span: entry.span(),
            });
            self.file.toolkit_files.extend(named);
        }
        self.file.definitions.push(definition);
    }

    fn body(&mut self, written: Written<'_>) -> Body {
        let fields = written.fields;
        if recognise::is_pipeline(fields) {
            return self.pipeline(fields);
        }
        if let Some(inline) = fields
            .get("instructions")
            .filter(|it| recognise::is_pipeline(it))
        {
            return self.pipeline(inline);
        }
        let agent_type = fields.text_of("agent_type");
        let is_declared = agent_type == Some("pipeline");
        let is_model = matches!(agent_type, Some("agent" | "openai" | "react"));
        let may_be =
            |prompt: &str| !is_model && prompt.contains("entry_point") && prompt.contains("nodes");
        let prompt = written
            .prompt(self.text.as_str())
            .filter(|(_, prompt)| is_declared || may_be(prompt));
        let Some((span, prompt)) = prompt else {
            return if is_declared {
                self.pipeline(fields)
            } else {
                Body::Model
            };
        };
        let embedded = Embedded::new(self.text.as_str(), span, prompt);
        // Instructions may talk about pipelines; only one starts a line with this key.
        let is_meant = is_declared
            || prompt.lines().any(|line| line.starts_with("entry_point:"))
                && written.body.is_none();
        match embedded.parse() {
            Ok(documents) => {
                let mut documents = documents.iter().filter(|document| !document.is_null());
                let root = documents
                    .next()
                    .filter(|root| is_declared || recognise::is_pipeline(root));
                if let Some(second) = documents.next().filter(|_| is_meant) {
                    let message = "a pipeline is one YAML document; a second one starts here";
                    self.file.drafts.push(Draft::error(
                        code::SYNTAX_INVALID,
                        second.span(),
                        message,
                    ));
                }
                match root {
                    Some(root) => {
                        self.file
                            .drafts
                            .extend(rules::duplicate_key::check(root, self.text));
                        self.pipeline(root)
                    }
                    None if is_declared => self.pipeline(fields),
                    None => Body::Model,
                }
            }
            Err(error) if is_meant => {
                self.file.drafts.push(Draft::from(&error));
                Body::Unreadable
            }
            Err(_) => Body::Model,
        }
    }

    fn pipeline(&mut self, root: &Node<'_>) -> Body {
        self.file
            .drafts
            .extend(rules::output_contract::of_nodes(self.text, root));
        Body::Pipeline(Pipeline::from_node(root))
    }
}
