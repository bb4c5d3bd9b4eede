//! The most that one run may use.
