//! From the bytes of a file to the agents that it defines.

mod archive;
mod definition;
mod export;
mod markdown;
mod recognise;
mod toolkits;

use std::borrow::Cow;

use elitea_policy::document::{self, DocumentError, Node, Span};

use self::definition::{Context, Written};
use crate::Draft;
use crate::file::{Attachments, File, FileKind};
use crate::rules::{self, code};
use crate::source::{Syntax, file_name};
use crate::text::Text;
use crate::{Linter, MAX_FILE_BYTES, POLICY_FILE_NAMES, Source};

/// The files in `source` that are agents, pipelines or policies, sound or broken.
pub(crate) fn read(linter: &Linter, source: Source) -> Vec<File> {
    let mut file = linter.file(&source.name, &source.policy_path, FileKind::Other);
    let (syntax, chosen) = (source.syntax(), source.chosen);
    match (source.content, syntax) {
        (Err(cause), _) => {
            let message = format!("cannot be read, so it is not checked: {cause}");
            file.drafts.push(Draft::error(
                code::FILE_UNREADABLE,
                Span::default(),
                message,
            ));
            vec![file]
        }
        (Ok(bytes), Some(Syntax::Zip)) => archive::read(linter, file, &bytes, chosen),
        (Ok(bytes), Some(syntax)) => Vec::from_iter(read_text(linter, file, bytes, syntax, chosen)),
        (Ok(_), None) => Vec::new(),
    }
}

pub(crate) fn too_large(what: &str) -> Draft {
    let message = format!("{what} larger than {} MiB", MAX_FILE_BYTES >> 20);
    Draft::error(code::FILE_TOO_LARGE, Span::default(), message)
}

fn read_text(
    linter: &Linter,
    mut file: File,
    bytes: Vec<u8>,
    syntax: Syntax,
    chosen: bool,
) -> Option<File> {
    let is_policy = file.archive.is_none() && POLICY_FILE_NAMES.contains(&file_name(&file.name));
    file.kind = if is_policy {
        FileKind::Policy
    } else {
        FileKind::Agents
    };
    let expected =
        is_policy || Source::is_named_for_us(&file.name) || (chosen && syntax == Syntax::Yaml);
    let broken = |mut file: File, bytes: &[u8], draft: Draft| {
        file.drafts.push(draft);
        (expected || recognise::has_our_words(bytes, syntax)).then_some(file)
    };
    if bytes.len() > MAX_FILE_BYTES {
        return broken(file, &bytes, too_large("the file is"));
    }
    let text = match String::from_utf8(bytes) {
        Ok(text) => Text::new(text),
        Err(error) => {
            let draft = not_utf8(
                &mut file,
                error.as_bytes(),
                error.utf8_error().valid_up_to(),
            );
            return broken(file, error.as_bytes(), draft);
        }
    };
    let read = if is_policy {
        Ok(true)
    } else {
        read_agents(linter, &mut file, &text, syntax, chosen)
    };
    let mut file = match read {
        Ok(is_ours) => is_ours.then_some(file)?,
        Err(draft) => broken(file, text.as_str().as_bytes(), *draft)?,
    };
    if file.kind == FileKind::Policy {
        file.drafts.extend(rules::policy_file::check(
            linter,
            text.as_str(),
            is_policy && !chosen,
        ));
    }
    file.drafts.extend(rules::secret::check(&text));
    file.text = text;
    Some(file)
}

fn not_utf8(file: &mut File, bytes: &[u8], valid: usize) -> Draft {
    let before = String::from_utf8_lossy(bytes.get(..valid).unwrap_or_default());
    // Only the layout is kept, for the position: a secret cut short here would not be recognised.
    let layout = before.trim_start_matches('\u{feff}').chars();
    file.text = Text::new(
        layout
            .map(|c| if matches!(c, '\n' | '\r') { c } else { ' ' })
            .collect(),
    );
    let end = file.text.as_str().len();
    Draft::error(
        code::FILE_UNREADABLE,
        Span { start: end, end },
        "the file is not UTF-8 text",
    )
    .because("encoding")
    .helped("save it as UTF-8")
}

/// Whether the file is one of ours, or why that cannot be told.
fn read_agents(
    linter: &Linter,
    file: &mut File,
    text: &Text,
    syntax: Syntax,
    chosen: bool,
) -> Result<bool, Box<Draft>> {
    let (yaml, body) = match syntax {
        Syntax::Markdown => match markdown::split(text.as_str())? {
            Some((front_matter, body)) => (front_matter, Some(body)),
            None if Source::is_named_for_us(&file.name)
                && recognise::has_our_words(text.as_str().as_bytes(), Syntax::Yaml) =>
            {
                return Err(markdown::fault(0, "the file must start with a `---` line"));
            }
            None => return Ok(false),
        },
        Syntax::Yaml | Syntax::Zip => (text.as_str(), None),
    };
    let relaxed;
    let documents = match document::parse(yaml) {
        Ok(documents) => documents,
        Err(error) => {
            let refusal = |_: DocumentError| Box::new(Draft::from(&error));
            relaxed = without_placeholder_braces(yaml);
            match &relaxed {
                Cow::Owned(relaxed) => document::parse(relaxed).map_err(refusal)?,
                Cow::Borrowed(_) => return Err(Box::new(Draft::from(&error))),
            }
        }
    };
    let mut context = Context { linter, text, file };
    let mut is_ours = false;
    for root in &documents {
        is_ours |= read_document(&mut context, root, body);
    }
    match documents.first().filter(|_| !is_ours && body.is_none()) {
        Some(root) if chosen && recognise::is_policy(root) => file.kind = FileKind::Policy,
        Some(root) if recognise::is_toolkit(root) => {
            file.kind = FileKind::Toolkit;
            file.toolkit = Attachments::of_toolkit(root, &mut file.drafts);
            file.drafts.extend(rules::duplicate_key::check(root, text));
        }
        _ => return Ok(is_ours),
    }
    Ok(true)
}

fn read_document(context: &mut Context<'_>, root: &Node<'_>, body: Option<Span>) -> bool {
    if recognise::is_export(root) {
        export::read(context, root);
    } else if recognise::has_versions(root) {
        for version in root.items_of("versions") {
            context.define(Written {
                application: Some(root),
                ..Written::new(version)
            });
        }
    } else if recognise::is_agent(root)
        || (body.is_some() && recognise::is_plain_agent(root, &context.file.name))
    {
        context.define(Written {
            body,
            ..Written::new(root)
        });
    } else {
        return false;
    }
    context
        .file
        .drafts
        .extend(rules::duplicate_key::check(root, context.text));
    true
}

/// The command-line tools fill in `${NAME}` before they parse, so a file may hold one where YAML
/// allows no brace. `$(NAME)` keeps every offset.
fn without_placeholder_braces(text: &str) -> Cow<'_, str> {
    let mut parts = text.split("${");
    let mut relaxed = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part
            .split_once('}')
            .filter(|(name, _)| !name.contains('\n'))
        {
            Some((name, rest)) => relaxed.extend(["$(", name, ")", rest]),
            None => relaxed.extend(["${", part]),
        }
    }
    if relaxed == text {
        text.into()
    } else {
        relaxed.into()
    }
}
