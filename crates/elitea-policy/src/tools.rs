//! What kind of thing each tool does.
