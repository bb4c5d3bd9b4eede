//! Whether a tool call may run, needs a person, or is denied.
