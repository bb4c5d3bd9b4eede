//! Checks on the text that goes to a model and comes back.
