//! Whether a pattern means the same in RE2 and here.
