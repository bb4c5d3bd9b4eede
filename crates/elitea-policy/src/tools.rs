//! What kind of thing each tool does.
//!
//! A tool's category comes from the built-in contract, else from the policy's `toolkits`, else
//! from the pin that its MCP server was approved with, else it is `write`.
//!
//! ```
//! use elitea_policy::Policy;
//! use elitea_policy::tools::{Category, ToolRef};
//!
//! let policy = Policy::default();
//! let tool = policy.tool(ToolRef::new("Slack", "ops___Send-Message"));
//! assert_eq!(tool.category(), Category::ExternalSend);
//! ```

mod builtin;
mod catalog;
mod category;
mod index;
mod names;

pub use builtin::{
    BuiltinTool, builtin_categories, builtin_tools, builtin_type, builtin_types, has_no_fixed_tools,
};
pub(crate) use catalog::Catalog;
pub use catalog::{CategorySource, Tool, ToolRef, ToolkitSpec};
pub use category::{Categories, Category};
pub(crate) use index::ToolIndex;
pub use names::MatchKey;
pub(crate) use names::{check_key, check_name, name_forms};
