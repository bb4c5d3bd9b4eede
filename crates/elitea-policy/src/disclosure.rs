//! The marker on text that an agent sends outside.

mod settings;

pub use settings::Settings;

/// The marker text unless the platform or a project sets another.
pub const DEFAULT_MARKER_TEXT: &str = "Generated with Elitea AI";

/// The size limit of a marker text.
pub const MAX_MARKER_BYTES: usize = 200;
