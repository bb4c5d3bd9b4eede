//! Zips of exported agents.

use std::fmt::Display;
use std::io::{Cursor, Read};

use elitea_policy::document::Span;
use zip::ZipArchive;

use super::{read_text, recognise, too_large};
use crate::Draft;
use crate::file::{File, FileKind};
use crate::rules::code;
use crate::source::Syntax;
use crate::{Linter, MAX_FILE_BYTES, Source};

const MOST_MEMBERS: usize = 4096;

/// The agent files in the zip, and `archive` itself if something is wrong with it.
pub(super) fn read(linter: &Linter, mut archive: File, bytes: &[u8], chosen: bool) -> Vec<File> {
    let mut files = Vec::new();
    let is_ours = chosen
        || Source::is_named_for_us(&archive.name)
        || recognise::has_our_words(bytes, Syntax::Zip);
    if is_ours && let Err(draft) = read_members(linter, &archive, bytes, &mut files) {
        archive.drafts.push(*draft);
        files.push(archive);
    }
    files
}

fn read_members(
    linter: &Linter,
    archive: &File,
    bytes: &[u8],
    files: &mut Vec<File>,
) -> Result<(), Box<Draft>> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(too_large("the zip is").into());
    }
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    if zip.len() > MOST_MEMBERS {
        let message = format!("the zip holds more than {MOST_MEMBERS} files");
        return Err(Draft::error(code::FILE_TOO_LARGE, Span::default(), message).into());
    }
    // Only the last of them can be read here, and an import may take the first.
    if zip.has_duplicate_names() {
        return Err(unreadable("two of its members have one name"));
    }
    // Counted as it is inflated, because the sizes that a zip states can be false.
    let mut allowance = MAX_FILE_BYTES;
    for position in 0..zip.len() {
        let Some(name) = zip.name_for_index(position) else {
            continue;
        };
        let name = format!("{}/{}", archive.name, name.map_err(unreadable)?);
        let syntax = Source::new(name.as_str(), []).syntax();
        let Some(syntax @ (Syntax::Yaml | Syntax::Markdown)) = syntax else {
            continue;
        };
        let mut content = Vec::new();
        let member = zip.by_index(position).map_err(unreadable)?;
        let read = member.take(allowance as u64 + 1).read_to_end(&mut content);
        let length = read.map_err(unreadable)?;
        allowance = allowance
            .checked_sub(length)
            .ok_or_else(|| too_large("the zip's agent files are"))?;
        // A member has the zip's own path, so its name cannot choose a tier or an `ignore` entry.
        let mut file = linter.file(&name, &archive.policy_path, FileKind::Agents);
        file.archive = Some(archive.name.clone());
        files.extend(read_text(linter, file, content, syntax, false));
    }
    Ok(())
}

fn unreadable(error: impl Display) -> Box<Draft> {
    let message = format!("the zip cannot be read: {error}");
    Draft::error(code::FILE_UNREADABLE, Span::default(), message)
        .because("zip")
        .into()
}
