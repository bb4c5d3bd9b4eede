//! The text in front of every system prompt.
