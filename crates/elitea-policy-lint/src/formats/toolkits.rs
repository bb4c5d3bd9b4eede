//! The toolkits and children that a version attaches, in the spellings of every format.

use std::collections::{BTreeMap, HashMap};

use elitea_policy::document::{Node, Span};
use elitea_policy::pipeline::Toolkit;
use elitea_policy::tools::Category;

use crate::Draft;
use crate::file::{Attachments, Identity, Reference};
use crate::rules::code;

/// The toolkits of a JSON export, by `import_uuid`.
pub(super) type Table<'a> = HashMap<&'a str, &'a Node<'a>>;

/// The mappings that describe one toolkit: the version's own entry, then the export's shared one.
struct Layers<'a>(Vec<&'a Node<'a>>);

impl<'a> Layers<'a> {
    fn text(&self, keys: &[&str]) -> Option<&'a str> {
        keys.iter()
            .find_map(|key| self.0.iter().find_map(|layer| layer.text_of(key)))
    }

    fn settings(&self) -> Self {
        Self(
            self.0
                .iter()
                .filter_map(|layer| layer.get("settings"))
                .collect(),
        )
    }

    fn items(&self, key: &'a str) -> impl Iterator<Item = &'a Node<'a>> {
        self.0.iter().flat_map(move |layer| layer.items_of(key))
    }
}

/// The toolkits that a version lists. A bare name says no more than a node's `toolkit_name` does.
pub(super) fn entries<'a>(fields: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    let lists = ["toolkits", "tools", "toolkit_configs"].into_iter();
    lists
        .flat_map(|key| fields.items_of(key))
        .filter(|entry| entry.is_mapping())
}

impl Attachments {
    pub(super) fn read(
        fields: &Node<'_>,
        table: Option<&Table<'_>>,
        drafts: &mut Vec<Draft>,
    ) -> Self {
        let mut attached = Self::default();
        for entry in entries(fields) {
            let shared = entry
                .text_of("import_uuid")
                .and_then(|uuid| table?.get(uuid).copied());
            let own = entry.get("config").unwrap_or(entry);
            attached.add(
                &Layers([own].into_iter().chain(shared).collect()),
                entry.span(),
                drafts,
            );
        }
        for entry in ["nested_agents", "nested_pipelines"]
            .into_iter()
            .flat_map(|key| fields.items_of(key))
        {
            if let Some(name) = entry.text_of("name").or(entry.as_str()) {
                let version = entry.text_of("version").map(str::to_owned);
                let wanted = Identity {
                    name: name.to_owned(),
                    version,
                    ..Identity::default()
                };
                attached.references.push(Reference {
                    wanted,
                    span: entry.span(),
                });
            }
        }
        attached
    }

    /// What a file that is one toolkit's description attaches.
    pub(super) fn of_toolkit(root: &Node<'_>, drafts: &mut Vec<Draft>) -> Self {
        let mut attached = Self::default();
        attached.add(&Layers(vec![root]), root.span(), drafts);
        attached
    }

    fn add(&mut self, toolkit: &Layers<'_>, span: Span, drafts: &mut Vec<Draft>) {
        let name = toolkit
            .text(&["toolkit", "name", "toolkit_name"])
            .unwrap_or_default();
        let settings = toolkit.settings();
        let toolkit_type = toolkit
            .text(&["type"])
            .filter(|written| !written.contains('$'));
        if toolkit_type == Some("application") {
            let wanted = Identity {
                name: name.to_owned(),
                version: None,
                uuid: settings
                    .text(&["import_uuid"])
                    .or(toolkit.text(&["import_uuid"]))
                    .map(str::to_owned),
                version_uuid: settings.text(&["import_version_uuid"]).map(str::to_owned),
            };
            return self.references.push(Reference { wanted, span });
        }
        let pinned = pins(&settings, drafts);
        let selected = toolkit
            .items("tools")
            .chain(toolkit.items("selected_tools"))
            .chain(settings.items("selected_tools"));
        let selected = selected.filter_map(|tool| Some((tool.as_str()?.to_owned(), tool.span())));
        let mut selected = Some(selected.collect());
        // Nodes may use either name, and one need not be derived from the other.
        let other_name = toolkit
            .text(&["toolkit_name"])
            .filter(|&other| other != name);
        for name in [name].into_iter().chain(other_name) {
            self.selected.push(selected.take().unwrap_or_default());
            self.toolkits.push(Toolkit {
                name: name.to_owned(),
                toolkit_type: toolkit_type.map(str::to_owned),
                pinned: pinned.clone(),
            });
        }
    }
}

fn pins(settings: &Layers<'_>, drafts: &mut Vec<Draft>) -> BTreeMap<String, Category> {
    let mut pinned = BTreeMap::new();
    for pin in settings.items("pinned_tools") {
        let category = pin
            .get("category")
            .filter(|_| pin.text_of("category").is_some());
        let Some((name, written)) = pin.text_of("name").zip(category) else {
            continue;
        };
        match written.deserialize::<Category>() {
            Ok(category) => {
                let kept = pinned.entry(name.to_owned()).or_insert(category);
                // Of two pins for one tool, one that needs an approval is kept.
                if matches!(category, Category::Payment | Category::ExternalSend) {
                    *kept = category;
                }
            }
            Err(error) => {
                let message = format!("the category of a pinned tool: {error}");
                drafts.push(
                    Draft::error(code::AGENT_FILE_INVALID, written.span(), message).because("pin"),
                );
            }
        }
    }
    pinned
}
