//! The marker on text that an agent sends outside.
//!
//! ```
//! use elitea_policy::Policy;
//! use elitea_policy::tools::ToolRef;
//!
//! let tool = ToolRef::new("slack", "send_message");
//! let marked = Policy::default().disclose(tool, r#"{"message": "Hi"}"#, "r1", None)?;
//! assert_eq!(marked, r#"{"message": "Hi\n\nGenerated with Elitea AI"}"#);
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod html;
mod markdown;
mod marker;
mod place;
mod settings;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::Policy;
use crate::json::{JsonError, JsonFault};
use crate::splice::{Edits, Json};
use crate::tools::ToolRef;
use marker::{Format, Marker};
use place::Place;
pub use settings::Settings;

/// The marker text unless the platform or a project sets another.
pub const DEFAULT_MARKER_TEXT: &str = "Generated with Elitea AI";

/// The size limit of a marker text.
pub const MAX_MARKER_BYTES: usize = 200;

#[derive(Deserialize)]
struct Contract {
    toolkits: BTreeMap<String, BTreeMap<String, MarkedTool>>,
}

#[derive(Deserialize)]
struct MarkedTool {
    format: Format,
    text_parameters: Vec<Place>,
}

#[expect(clippy::expect_used, reason = "compiled in, and read by the tests")]
static CONTRACT: LazyLock<Contract> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../contracts/tool-disclosure-v1.json"))
        .expect("the disclosure contract is valid")
});

impl Policy {
    /// The JSON `arguments` of a call, with the disclosure marker on each text that the tool sends
    /// outside. Every other byte stays as it is, and a text that has the marker gets no second one.
    ///
    /// Call this after any approval, just before the tool. `project` is the project's own settings.
    ///
    /// # Errors
    /// The tool is one that gets the marker, and its arguments are not a JSON object, or
    /// repeat a key.
    pub fn disclose<'a>(
        &self,
        tool: ToolRef<'_>,
        arguments: &'a str,
        run_id: &str,
        project: Option<&Settings>,
    ) -> Result<Cow<'a, str>, JsonError> {
        let platform = &self.file().disclosure;
        let entry = self.tool(tool).builtin().and_then(|tool| {
            let entry = CONTRACT.toolkits.get(tool.toolkit_type)?.get(tool.name)?;
            (!platform.lets_opt_out(project, tool.toolkit_type)).then_some(entry)
        });
        let Some(entry) = entry else {
            return Ok(arguments.into());
        };
        let text = platform.marker_text_for(project);
        let marker = Marker::new(&text, entry.format, run_id);
        let mut scratch = String::new();
        let json = Json::parse(arguments, &mut scratch)?;
        if !json.root().is_object() {
            return Err(JsonFault::Syntax("the arguments are not a JSON object").into());
        }
        let mut edits = Edits::new();
        for place in &entry.text_parameters {
            edits.extend(place.edits(json.root(), &marker)?);
        }
        if edits.is_empty() {
            return Ok(arguments.into());
        }
        Ok(json.apply(edits).into())
    }
}
