//! The JSON export: applications with versions, and one table of toolkits for all of them.

use std::collections::HashMap;

use elitea_policy::document::Node;

use super::definition::{Context, Written};
use super::too_large;
use super::toolkits::{self, Table};
use crate::MAX_FILE_BYTES;

pub(super) fn read(context: &mut Context<'_>, root: &Node<'_>) {
    let toolkits = root.items_of("toolkits").iter();
    let table: Table = toolkits
        .filter_map(|toolkit| Some((toolkit.text_of("import_uuid")?, toolkit)))
        .collect();
    if expanded_size(root, &table) > MAX_FILE_BYTES {
        return context
            .file
            .drafts
            .push(too_large("the toolkits, written out for each version, are"));
    }
    for application in root.items_of("applications") {
        for version in application.items_of("versions") {
            context.define(Written {
                application: Some(application),
                table: Some(&table),
                ..Written::new(version)
            });
        }
    }
}

/// A reference copies its toolkit as an alias does, so a small file could stand for a huge one.
fn expanded_size(root: &Node<'_>, table: &Table<'_>) -> usize {
    let size = |toolkit: &Node<'_>| {
        let extent = toolkit.extent();
        extent.nodes + extent.scalar_bytes
    };
    let sizes: HashMap<_, _> = table
        .iter()
        .map(|(&uuid, toolkit)| (uuid, size(toolkit)))
        .collect();
    let versions = root
        .items_of("applications")
        .iter()
        .flat_map(|application| application.items_of("versions"));
    let references = versions.flat_map(toolkits::entries);
    references
        .filter_map(|reference| sizes.get(reference.text_of("import_uuid")?))
        .sum()
}
