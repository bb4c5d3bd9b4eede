//! The marker on text that an agent sends outside.
