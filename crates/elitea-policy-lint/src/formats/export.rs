//! The JSON export: applications with versions, and one table of toolkits for all of them.

use elitea_policy::document::Node;

use super::definition::{Context, Written};
use super::toolkits::Table;
use super::{items, text_of};

pub(super) fn read(context: &mut Context<'_>, root: &Node<'_>) {
    let toolkits = items(root, "toolkits").iter();
    let table: Table = toolkits
        .filter_map(|toolkit| Some((text_of(toolkit, "import_uuid")?, toolkit)))
        .collect();
    for application in items(root, "applications") {
        for version in items(application, "versions") {
            context.define(Written {
                application: Some(application),
                table: Some(&table),
                ..Written::new(version)
            });
        }
    }
}
